// The same segments in each form that describes them.
#pragma once
#include "harness/run.hpp"
#include "kerf/segments.hpp"

namespace kerf::test {

enum class Form : std::uint8_t { offsets, lengths, packed_info, sorted_ids, indices, flags };
inline constexpr std::array counted_forms{Form::offsets, Form::lengths, Form::packed_info, Form::sorted_ids};
inline constexpr std::array all_forms{Form::offsets,    Form::lengths, Form::packed_info,
                                      Form::sorted_ids, Form::indices, Form::flags};

std::string name_of(Form);
constexpr bool has_count(Form form) { return form < Form::indices; }

struct Span {
  std::int64_t start;
  std::int64_t length;
};

/// Segments among `size` elements.
struct Ragged {
  std::vector<Span> spans;
  std::int64_t size = 0;

  std::int64_t count() const { return std::ssize(spans); }
};

/// Segments of these lengths, end to end. Forms with no count leave out the empty ones.
Ragged tight(Form, const Integers& lengths);
/// The same with every gap that the form allows, and for packed_info in a shuffled order.
Ragged loose(Form, const Integers& lengths);
/// No elements, one segment, many short and empty ones, and a few of about `longest`; tight and loose.
std::vector<Ragged> assorted_segments(Form, std::int64_t longest);

/// Adds the input "segments", and the named size "count" if the form has one.
Segments declare_segments(Graph&, Form, const Dim& size, DType = i32);
/// The arguments for those.
Inputs describe(const Ragged&, Form, DType = i32);
HostTensor descriptor_of(const Ragged&, Form, DType = i32);
Segments segments_from(const Value& descriptor, Form, const Dim& count);

}  // namespace kerf::test
