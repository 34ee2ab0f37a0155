// The parameters of one variant of a kernel, collected as its code asks for them.
#pragma once
#include <map>

#include "codegen/emit/code.hpp"
#include "codegen/ir/addressing.hpp"

namespace kerf::codegen {

/// The C++ type of a value, and of an element in memory.
std::string_view type_name(DType);
std::string_view memory_type_name(DType);
/// i32 if it holds every value of `x`, else i64.
std::string_view index_type(const Dim& x);

class Arguments {
 public:
  Arguments(const Context& plan, bool fast)
      : context(plan), addressing(plan, fast), is_spare(plan.request.is_spare) {}

  const Context& context;
  const Addressing addressing;
  /// Whether few runs give the kernel any work.
  bool is_spare;

  // Each gives the code that names it.
  std::string pointer(int buffer);
  std::string scalar(std::int64_t number);
  /// The address of the `FaultRecord` and the tag of the run, as two arguments.
  std::string fault_record(int buffer);
  /// A number that the host computes.
  std::string size(const Dim&);
  /// 2^62 over such a number, with which a kernel divides by it.
  std::string reciprocal(const Dim&);
  /// A `Column` over one column of a buffer of rank 1 or 2.
  std::string column(int buffer, int which = 0);
  /// The members of the `Rows` in a buffer of rank 1 or 2.
  std::string rows(int buffer);

  /// The place of a number in `args.table`, which code can index at run time.
  int table_entry(const Dim&);
  Dim address_of(int buffer) const;

  /// The width of the accesses, in elements, with which `count` neighbours from `offset` can be moved.
  /// The variant then requires that much alignment.
  std::int64_t access_width(const std::vector<int>& buffers, const Dim& offset, std::int64_t count);

  bool reports_faults() const { return names_.contains("FaultRecord*"); }
  void declare(Code&) const;
  std::vector<Dim> parameters() const;
  const std::map<int, std::int64_t>& alignments() const { return alignments_; }

 private:
  struct Field {
    std::string declaration;
    Dim value;
  };
  struct DimHash {
    std::size_t operator()(const Dim& x) const { return dsl::hash(x); }
  };
  std::string field(const std::string& type, std::string_view name, const Dim& value);

  std::vector<Field> fields_;
  /// By type, since a piece table may want an address as a number too.
  std::map<std::string, std::unordered_map<Dim, std::string, DimHash>> names_;
  std::map<std::string, int> uses_of_name_;
  std::vector<Dim> table_;
  std::unordered_map<Dim, int, DimHash> entries_;
  std::map<int, std::int64_t> alignments_;
};

}  // namespace kerf::codegen
