#include "codegen/emit/arguments.hpp"

#include <algorithm>
#include <numeric>

#include "dsl/symbolic/bounds.hpp"

namespace kerf::codegen {
using namespace dsl;
namespace {

/// A user's name as part of an identifier. Nothing else of it reaches the source.
std::string identifier(std::string_view name) {
  std::string result;
  for (const char c : name.substr(0, 32)) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (plain || !result.ends_with('_')) result += plain ? c : '_';
  }
  return result;
}

Dim slot_symbol(int slot) { return size_symbol(slot, "slot", {-Interval::unbounded, Interval::unbounded}); }

}  // namespace

std::string_view type_name(DType type) { return info(type).source_name; }
std::string_view memory_type_name(DType type) { return type_name(type == boolean ? u8 : type); }

std::string_view index_type(const Dim& x) {
  const Interval range = range_of(x);
  return range.low > INT32_MIN && range.high <= INT32_MAX ? "i32" : "i64";
}

std::string Arguments::field(const std::string& type, std::string_view name, const Dim& value) {
  const auto [entry, added] = names_[type].try_emplace(value);
  if (added) {
    std::string unique = identifier(name);
    while (const int earlier = uses_of_name_[unique]++) unique += fmt::format("_{}", earlier);
    entry->second = "args." + unique;
    fields_.push_back({fmt::format("{} {};", type, unique), value});
  }
  return entry->second;
}

Dim Arguments::address_of(int buffer) const { return slot_symbol(context.memory[buffer].slot); }

std::string Arguments::pointer(int index) {
  const Buffer& buffer = context.memory[index];
  const bool is_read_only = !buffer.is_written();
  const char* role = is_read_only ? "in_" : buffer.is_callers() ? "out_" : "work_";
  return field(fmt::format("{}{}*", is_read_only ? "const " : "", memory_type_name(buffer.dtype)),
               role + buffer.name, address_of(index));
}

std::string Arguments::fault_record(int buffer) {
  const std::string record = field("FaultRecord*", "faults", address_of(buffer));
  return record + ", " + field("i64", "run_tag", slot_symbol(context.memory[buffer].slot + 1));
}

std::string Arguments::scalar(std::int64_t number) {
  const auto& [name, node] = context.graph.scalars[number];
  const auto slot = std::ssize(context.graph.declarations.size_names) + number;
  return field(fmt::format("alignas(8) {}", type_name(compute_type(node->dtype))), "scalar_" + name,
               slot_symbol(static_cast<int>(slot)));
}

std::string Arguments::size(const Dim& x) {
  if (x.constant()) return to_string(x);
  const std::string name = identifier(to_string(x));
  return field(index_type(x) == "i32" ? "alignas(8) i32" : "i64",
               "size_" + name.substr(0, name.find_last_not_of('_') + 1), x);
}

std::string Arguments::reciprocal(const Dim& x) {
  return field("u64", "reciprocal",
               from_atom({.kind = AtomKind::quotient,
                          .left = std::int64_t{1} << 62,
                          .right = x,
                          .range = {0, Interval::unbounded}}));
}

std::string Arguments::column(int index, int which) {
  const Buffer& buffer = context.memory[index];
  const std::string start = which == 0 ? "" : " + " + size(addressing.stride(index, 1) * which);
  return fmt::format("Column<{}>{{{}{}, {}, {}, {}}}", memory_type_name(buffer.dtype), pointer(index), start,
                     size(addressing.stride(index, 0)), size(buffer.shape[0]), buffer.is_written());
}

std::string Arguments::rows(int index) {
  const int last = static_cast<int>(context.memory[index].shape.size()) - 1;
  const std::string data = pointer(index);
  const std::string apart = size(last == 0 ? 0 : addressing.stride(index, 0));
  return fmt::format("{{{}, {}, {}}}", data, apart, size(addressing.stride(index, last)));
}

int Arguments::table_entry(const Dim& x) {
  const auto [entry, added] = entries_.try_emplace(x, static_cast<int>(table_.size()));
  if (added) table_.push_back(x);
  return entry->second;
}

std::int64_t Arguments::access_width(const std::vector<int>& buffers, const Dim& offset, std::int64_t count) {
  std::int64_t width = count;
  for (const int buffer : buffers) width = std::gcd(width, addressing.alignment(buffer, offset));
  for (const int buffer : buffers) {
    alignments_[buffer] = std::max(alignments_[buffer], width * bytes_of(context.memory[buffer].dtype));
  }
  return width;
}

void Arguments::declare(Code& code) const {
  const auto block = code.open("struct Args", "};");
  for (const Field& entry : fields_) code.add(entry.declaration);
  if (!table_.empty()) code.line("i64 table[{}];", table_.size());
}

std::vector<Dim> Arguments::parameters() const {
  std::vector<Dim> values;
  values.reserve(fields_.size() + table_.size());
  for (const Field& entry : fields_) values.push_back(entry.value);
  values.insert(values.end(), table_.begin(), table_.end());
  return values;
}

}  // namespace kerf::codegen
