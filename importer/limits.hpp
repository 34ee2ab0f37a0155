// What the importer accepts. docs/onnx.md states these numbers.
#pragma once
#include <cstdint>

namespace kerf::importer {

inline constexpr std::int64_t first_opset = 7;
inline constexpr std::int64_t last_opset = 29;

/// Protobuf's own limit.
inline constexpr std::int64_t max_file_bytes = INT32_MAX;
inline constexpr std::int64_t max_nodes = 100'000;
/// Nodes, operands, attributes, tensors, sizes and all else that is an object of its own in memory.
inline constexpr std::int64_t max_entries = 2'000'000;
/// Of the bodies of a model's functions, counted for each call.
inline constexpr std::int64_t max_function_bytes = std::int64_t{256} << 20;
/// Of calls and branches within each other.
inline constexpr int max_nesting = 64;
inline constexpr std::int64_t max_named_sizes = 10'000;
inline constexpr std::int64_t max_size_name_bytes = 256;

inline constexpr std::int64_t max_elements = std::int64_t{1} << 40;
/// Of all external tensors together, which may share bytes of a file.
inline constexpr std::int64_t max_external_bytes = std::int64_t{8} << 30;
/// Of all sparse tensors together, once they are dense.
inline constexpr std::int64_t max_sparse_bytes = std::int64_t{64} << 20;

/// The elements that one result of Resize or GridSample is interpolated from, on one axis or in all.
inline constexpr std::int64_t max_taps = 1024;

/// Of one tensor on the way to a shape.
inline constexpr std::int64_t max_folded_elements = 65'536;
/// Of the whole model. An element costs 1, and more for each name in it.
inline constexpr std::int64_t max_folding_work = 4'000'000;
/// How many names and operations one size may be made of, and how many terms a tensor's element count.
inline constexpr std::int64_t max_size_weight = 256;

}  // namespace kerf::importer
