#include "cli/io/input_file.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <utility>

#include "cli/commands/memory.hpp"
#include "cli/io/console.hpp"
#include "cli/onnx.hpp"
#include "dsl/ir/scalar.hpp"
#include "runtime/arguments/npy.hpp"
#include "runtime/arguments/strides.hpp"
#include "support/disk.hpp"
#include "support/text.hpp"

namespace kerf::cli {
using runtime::shape_text;
namespace {

constexpr std::string_view known_formats =
    "kerf reads .npy, ONNX tensors (.pb) and raw bytes; save it with numpy.save";

bool has_extension(const std::filesystem::path& path, std::initializer_list<std::string_view> extensions) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::count(extensions, extension) > 0;
}

bool is_list_of_numbers(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  return bytes.find_first_not_of("0123456789+-.eE,;[] \t\r\n") == std::string_view::npos &&
         bytes.find_first_of("0123456789") != std::string_view::npos && bytes.size() >= 4;
}

bool survives(dsl::Scalar before, DType from, dsl::Scalar after, DType to) {
  if (is_float(from) && is_float(to)) return std::isfinite(before.real()) == std::isfinite(after.real());
  const auto exact = [](dsl::Scalar x, DType dtype) {
    return is_float(dtype) ? static_cast<long double>(x.real()) : static_cast<long double>(x.integer());
  };
  return exact(before, from) == exact(after, to);
}

}  // namespace

InputFile::InputFile(std::string input, std::filesystem::path path)
    : input_(std::move(input)), path_(std::move(path)) {
  const auto subject = [&] { return "input " + quote(input_); };
  if (has_extension(path_, {".pb", ".onnx"})) {
    typed_ = reading(subject, [&] { return open_onnx_tensor(path_); });
    return;
  }
  // Taken as raw bytes, these would give nonsense and no error.
  if (has_extension(path_,
                    {".npz", ".pt", ".pth", ".safetensors", ".json", ".csv", ".tsv", ".txt", ".gz", ".zip"}))
    refuse(known_formats);
  std::string bytes = reading(subject, [&] { return load_file(path_, host_memory_bytes()); });
  if (!runtime::is_npy(bytes) && !has_extension(path_, {".npy"})) {
    raw_ = std::move(bytes);
    return;
  }
  try {
    typed_ = runtime::parse_npy(bytes);
  } catch (const FileError& error) {
    refuse(error.what());
  }
}

std::optional<Sizes> InputFile::shape() const {
  return typed_ ? std::optional(typed_->shape()) : std::nullopt;
}

std::int64_t InputFile::count(DType dtype) const {
  if (typed_) return static_cast<std::int64_t>(typed_->size());
  refuse_text(dtype);
  if (raw_.size() % size_of(dtype) != 0)
    refuse(
        fmt::format("its {} are no whole number of {}", counted(raw_.size(), "raw byte"), to_string(dtype)));
  return static_cast<std::int64_t>(raw_.size() / size_of(dtype));
}

bool InputFile::looks_wider_than(DType dtype) const {
  if (dtype != i32 || raw_.size() < 2 * size_of(i64) || raw_.size() % size_of(i64) != 0) return false;
  bool differs_as_i32 = false;
  for (std::size_t at = 0; at < raw_.size(); at += size_of(i64)) {
    const std::int64_t wide = dsl::load(&raw_[at], i64).integer();
    if (!std::in_range<std::int32_t>(wide)) return false;
    // Both halves of 0 and of -1 are the number itself.
    differs_as_i32 |= wide != 0 && wide != -1;
  }
  return differs_as_i32;
}

void InputFile::refuse_as_wider() const {
  refuse(fmt::format(
      "its raw bytes look like {} i64 numbers, but the input is i32; save it as i32 or with numpy.save, or "
      "confirm with --shapes that it holds {} i32 numbers",
      count(i64), count(i32)));
}

Tensor InputFile::read(DType dtype, const Sizes& shape) const {
  if (typed_) {
    if (typed_->shape() != shape)
      refuse(
          fmt::format("its shape is {}, but {} is needed", shape_text(typed_->shape()), shape_text(shape)));
    return typed_->dtype() == dtype ? *typed_ : converted(dtype);
  }
  refuse_text(dtype);
  const std::size_t elements = runtime::element_count(shape);
  if (raw_.size() != elements * size_of(dtype)) {
    const bool fits_other_dtype = elements > 0 && raw_.size() % elements == 0 &&
                                  std::has_single_bit(raw_.size() / elements) && raw_.size() / elements <= 8;
    refuse(fmt::format(
        "it has {}, but {} {} takes {}; {}raw bytes must have the input's dtype, and --shapes gives their "
        "shape",
        counted(raw_.size(), "raw byte"), to_string(dtype), shape_text(shape), elements * size_of(dtype),
        fits_other_dtype ? fmt::format("it may hold {}-bit elements, but ", 8 * raw_.size() / elements)
                         : ""));
  }
  // Going by way of u8 makes each boolean 0 or 1.
  return Tensor::from_host(raw_.data(), elements, dtype == boolean ? u8 : dtype, dtype, shape, Device::cpu());
}

Tensor InputFile::converted(DType to) const {
  const DType from = typed_->dtype();
  const auto* const source = static_cast<const std::byte*>(typed_->data());
  const Tensor result = Tensor::from_host(source, typed_->size(), from, to, typed_->shape(), Device::cpu());
  const auto* const target = static_cast<const std::byte*>(result.data());
  for (std::size_t i = 0, elements = result.size(); i < elements; ++i) {
    const dsl::Scalar value = dsl::load(source + i * size_of(from), from);
    if (survives(value, from, dsl::load(target + i * size_of(to), to), to)) continue;
    refuse(fmt::format("its entry {} is {}, which the input's dtype, {}, cannot hold", i,
                       is_float(from) ? fmt::format("{}", value.real()) : std::to_string(value.integer()),
                       to_string(to)));
  }
  note("input {} is converted from {} to {}", quote(input_), to_string(from), to_string(to));
  return result;
}

void InputFile::refuse_text(DType dtype) const {
  // For an input of bytes, text may well be what is meant.
  if (size_of(dtype) > 1 && is_list_of_numbers(raw_))
    refuse(fmt::format("it holds numbers as text; {}", known_formats));
}

void InputFile::refuse(std::string_view why) const {
  throw FileError(fmt::format("input {} from {}: {}", quote(input_), quote(path_.string()), why));
}

}  // namespace kerf::cli
