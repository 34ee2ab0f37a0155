#include "runtime/bundle/plan_json.hpp"

#include <algorithm>
#include <charconv>

#include "dsl/file/names.hpp"
#include "dsl/file/size_json.hpp"
#include "dsl/ops/build.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
using namespace codegen;
namespace {

constexpr std::array<std::string_view, 5> kind_words{"input", "output", "constant", "workspace", "faults"};
constexpr int max_threads = 1024;

// ---- writing ----

std::string slot_name(const dsl::Atom& atom) { return "#" + std::to_string(atom.slot); }
Json to_json(const Dim& size) { return dsl::size_to_json(size, slot_name); }

Json buffer_to_json(const Buffer& buffer) {
  return Json::Object{{"kind", kind_words.at(static_cast<std::size_t>(buffer.kind))},
                      {"index", buffer.index},
                      {"name", buffer.name},
                      {"dtype", to_string(buffer.dtype)},
                      {"shape", Json::array_of(buffer.shape, to_json)},
                      {"slot", buffer.slot},
                      {"offset", to_json(buffer.workspace_offset)}};
}

Json variant_to_json(const Variant& variant) {
  return Json::Object{{"blocks", to_json(variant.blocks)},
                      {"parameters", Json::array_of(variant.parameters, to_json)},
                      {"source", variant.source}};
}

/// The numbers of a graph's calls. A cached plan serves graphs whose calls stand on other lines.
class CallNumbers {
 public:
  explicit CallNumbers(const dsl::GraphData& graph) {
    const dsl::Calls calls(graph);
    for (const dsl::OriginRef& call : calls.all()) numbers_.emplace(call.get(), numbers_.size());
  }

  Json to_json(const std::vector<dsl::OriginRef>& calls) const {
    Json::Array numbers;
    for (const dsl::OriginRef& call : calls) {
      if (const auto found = numbers_.find(call.get()); found != numbers_.end())
        numbers.emplace_back(found->second);
    }
    return numbers;
  }

 private:
  std::unordered_map<const dsl::Origin*, std::size_t> numbers_;
};

Json kernel_to_json(const Kernel& kernel, const CallNumbers& calls) {
  const auto requirement = [](const Requirement& r) {
    return Json::Object{{"buffer", r.buffer}, {"alignment", r.alignment}};
  };
  const auto group = [](const GroupSummary& g) {
    return Json::Object{{"family", g.family}, {"ops", g.ops}, {"layout", g.layout}, {"pieces", g.pieces}};
  };
  return Json::Object{{"name", kernel.name},
                      {"threads", kernel.threads},
                      {"fast", variant_to_json(kernel.fast)},
                      {"general", variant_to_json(kernel.general)},
                      {"requirements", Json::array_of(kernel.requirements, requirement)},
                      {"groups", Json::array_of(kernel.groups, group)},
                      {"reads", Json::array_of(kernel.reads)},
                      {"writes", Json::array_of(kernel.writes)},
                      {"bytes_read", to_json(kernel.bytes_read)},
                      {"bytes_written", to_json(kernel.bytes_written)},
                      {"alternative", kernel.alternative},
                      {"boundary", kernel.boundary},
                      {"cure", kernel.cure},
                      {"ops", calls.to_json(kernel.ops)},
                      {"checked_ops", calls.to_json(kernel.checked_ops)}};
}

Json alternative_to_json(const Alternative& alternative) {
  return Json::Object{{"conditions", Json::array_of(alternative.conditions, to_json)},
                      {"description", alternative.description},
                      {"workspace_bytes", to_json(alternative.workspace_bytes)}};
}

Json plan_to_json(const Plan& plan, const CallNumbers& calls) {
  const auto kernel = [&](const Kernel& one) { return kernel_to_json(one, calls); };
  const auto [normalised, cancelled, merged, moved] = plan.counts;
  return Json::Object{{"slots", plan.slot_count},
                      {"alternatives", Json::array_of(plan.alternatives, alternative_to_json)},
                      {"buffers", Json::array_of(plan.buffers, buffer_to_json)},
                      {"kernels", Json::array_of(plan.kernels, kernel)},
                      {"least_bytes", to_json(plan.least_bytes)},
                      {"counts", Json::Array{normalised, cancelled, merged, moved}}};
}

// ---- reading ----

class PlanReader {
 public:
  explicit PlanReader(const dsl::GraphData& graph) : graph_(graph), calls_(graph) {}

  Plan read(const Json& json) {
    const auto numbers = std::ssize(size_names()) + std::ssize(graph_.scalars);
    plan_.slot_count = static_cast<int>(
        json["slots"].integer(numbers, numbers + std::ssize(json["buffers"].array()) * (dsl::max_rank + 1)));
    for (const Json& item : json["alternatives"].array()) {
      plan_.alternatives.push_back({of_sizes_.sizes(item["conditions"]), item["description"].string(),
                                    of_sizes_.size(item["workspace_bytes"])});
    }
    if (plan_.alternatives.empty()) throw FileError("a plan needs at least one alternative");
    plan_.least_bytes = of_sizes_.size(json["least_bytes"]);
    for (const Json& item : json["buffers"].array()) plan_.buffers.push_back(buffer(item));
    for (const Json& item : json["kernels"].array()) plan_.kernels.push_back(kernel(item));
    const Json::Array& counts = json["counts"].array();
    if (counts.size() != 4) throw FileError("a plan needs four counts");
    plan_.counts = {counts[0].index(INT64_MAX), counts[1].index(INT64_MAX), counts[2].index(INT64_MAX),
                    counts[3].index(INT64_MAX)};
    return std::move(plan_);
  }

 private:
  const std::vector<std::string>& size_names() const { return graph_.declarations.size_names; }

  Dim symbol(const std::string& name, std::size_t slot_count) const {
    std::size_t slot = slot_count;
    if (name.starts_with('#')) std::from_chars(name.data() + 1, name.data() + name.size(), slot);
    if (slot >= slot_count) throw FileError(fmt::format("{} is no slot of the plan", quote(name)));
    return dsl::size_symbol(static_cast<int>(slot), slot < size_names().size() ? size_names()[slot] : name);
  }

  void check_source(const Buffer& buffer) const {
    const auto index = static_cast<std::size_t>(buffer.index);
    bool holds = true;
    if (buffer.is_callers()) {
      const auto& ports = buffer.kind == BufferKind::input ? graph_.inputs : graph_.outputs;
      holds = index < ports.size() && ports[index].node->dtype == buffer.dtype &&
              ports[index].node->shape.size() == buffer.shape.size();
    } else if (buffer.kind == BufferKind::constant) {
      const auto& constants = graph_.declarations.constants;
      holds = index < constants.size() &&
              std::ranges::all_of(
                  buffer.shape, [](const Dim& size) { return size.constant() >= 0; }) &&
              dsl::product(buffer.shape) * size_of(buffer.dtype) == constants[index]->size();
    }
    if (!holds)
      throw FileError(fmt::format("the plan's buffer {} is not one of the graph's", quote(buffer.name)));
  }

  Buffer buffer(const Json& json) const {
    Buffer result{static_cast<BufferKind>(dsl::find_word(json["kind"], kind_words, "kind of buffer")),
                  static_cast<int>(json["index"].integer(-1, INT32_MAX)),
                  json["name"].string(),
                  dsl::dtype_from_json(json["dtype"]),
                  of_sizes_.sizes(json["shape"]),
                  0,
                  of_sizes_.size(json["offset"])};
    const auto strides = result.is_callers()                 ? std::ssize(result.shape)
                         : result.kind == BufferKind::faults ? 1
                                                             : 0;
    result.slot = static_cast<int>(json["slot"].integer(0, plan_.slot_count - 1 - strides));
    check_source(result);
    return result;
  }

  std::vector<int> buffer_indices(const Json& json) const {
    std::vector<int> indices;
    for (const Json& item : json.array())
      indices.push_back(static_cast<int>(item.index(plan_.buffers.size())));
    return indices;
  }

  Variant variant(const Json& json, const dsl::SizeReader& for_blocks) const {
    return {json["source"].string(), for_blocks.size(json["blocks"]), of_slots_.sizes(json["parameters"])};
  }

  std::vector<dsl::OriginRef> calls(const Json& json) const {
    std::vector<dsl::OriginRef> origins;
    for (const Json& item : json.array()) origins.push_back(calls_.all()[item.index(calls_.all().size())]);
    return origins;
  }

  Kernel kernel(const Json& json) const {
    Kernel result{json["name"].string(),
                  static_cast<int>(json["threads"].integer(1, max_threads)),
                  variant(json["fast"], of_sizes_),
                  variant(json["general"], of_slots_),
                  {},
                  {},
                  buffer_indices(json["reads"]),
                  buffer_indices(json["writes"]),
                  of_sizes_.size(json["bytes_read"]),
                  of_sizes_.size(json["bytes_written"]),
                  json["boundary"].string()};
    result.alternative = static_cast<int>(json["alternative"].index(plan_.alternatives.size()));
    result.cure = json["cure"].string();
    result.ops = calls(json["ops"]);
    result.checked_ops = calls(json["checked_ops"]);
    for (const Json& item : json["requirements"].array()) {
      const std::size_t buffer = item["buffer"].index(plan_.buffers.size());
      if (!plan_.buffers[buffer].is_callers())
        throw FileError("a kernel asks the layout of a buffer that is not the caller's");
      result.requirements.push_back({static_cast<int>(buffer), item["alignment"].integer(1)});
    }
    for (const Json& item : json["groups"].array())
      result.groups.push_back({item["family"].string(), item["ops"].string(), item["layout"].string(),
                               item["pieces"].index(INT64_MAX)});
    return result;
  }

  const dsl::GraphData& graph_;
  dsl::Calls calls_;
  Plan plan_;
  /// What is evaluated before a run has addresses may use only the named sizes.
  dsl::SizeReader of_sizes_{[this](const std::string& name) { return symbol(name, size_names().size()); },
                            false};
  dsl::SizeReader of_slots_{[this](const std::string& name) { return symbol(name, plan_.slot_count); },
                            false};
};

}  // namespace

Json plans_to_json(const Plans& plans, const dsl::GraphData& graph) {
  const CallNumbers calls(graph);
  return Json::array_of(plans, [&](const Plan& plan) { return plan_to_json(plan, calls); });
}

Plans plans_from_json(const Json& json, const dsl::GraphData& graph) {
  Plans plans;
  for (const Json& plan : json.array()) plans.push_back(PlanReader(graph).read(plan));
  return plans;
}

}  // namespace kerf::runtime
