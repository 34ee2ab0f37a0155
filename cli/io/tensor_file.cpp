#include "cli/io/tensor_file.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <utility>

#include "cli/io/console.hpp"
#include "cli/io/sniffing.hpp"
#include "dsl/ir/scalar.hpp"
#include "runtime/arguments/npy.hpp"
#include "runtime/arguments/strides.hpp"
#include "support/text.hpp"

namespace kerf::cli {
using runtime::shape_text;
namespace {

constexpr std::string_view known_formats =
    "kerf reads .npy, .npz, .safetensors, ONNX tensors (.pb) and raw bytes; save it with numpy.save";

bool survives(dsl::Scalar before, DType from, dsl::Scalar after, DType to) {
  if (is_float(from) && is_float(to)) return std::isfinite(before.real()) == std::isfinite(after.real());
  const auto exact = [](dsl::Scalar x, DType dtype) {
    return is_float(dtype) ? static_cast<long double>(x.real()) : static_cast<long double>(x.integer());
  };
  return exact(before, from) == exact(after, to);
}

}  // namespace

bool has_extension(const std::filesystem::path& path, std::initializer_list<std::string_view> extensions) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::count(extensions, extension) > 0;
}

TensorFile::TensorFile(std::string subject, std::filesystem::path path, std::optional<Tensor> tensor)
    : subject_(std::move(subject)),
      path_(std::move(path)),
      typed_(std::move(tensor)),
      has_16_bit_integers_(typed_ && typed_->dtype() == i16) {}

TensorFile::TensorFile(std::string subject, std::filesystem::path path, std::string bytes)
    : TensorFile(std::move(subject), std::move(path), std::nullopt) {
  if (runtime::is_npy(bytes) || has_extension(path_, {".npy"})) {
    parse_npy(bytes);
    return;
  }
  if (const std::string_view kind = foreign_kind(bytes); !kind.empty())
    refuse(fmt::format("it is {}; {}", kind, known_formats));
  if (has_extension(path_,
                    {".pt", ".pth", ".pkl", ".pickle", ".json", ".csv", ".tsv", ".txt", ".gz", ".zip"}))
    refuse(known_formats);
  raw_ = std::move(bytes);
}

TensorFile TensorFile::from_npy(std::string subject, std::filesystem::path path, std::string_view bytes) {
  TensorFile file(std::move(subject), std::move(path), std::nullopt);
  file.parse_npy(bytes);
  return file;
}

void TensorFile::parse_npy(std::string_view bytes) {
  try {
    typed_ = runtime::parse_npy(bytes);
  } catch (const FileError& error) {
    refuse(error.what());
  }
  const std::string_view header = bytes.substr(0, bytes.find('}', bytes.find("descr")));
  has_16_bit_integers_ = typed_->dtype() == i16 || header.find("u2") != std::string_view::npos;
}

std::optional<Sizes> TensorFile::shape() const {
  return typed_ ? std::optional(typed_->shape()) : std::nullopt;
}

std::int64_t TensorFile::count(DType dtype) const {
  if (typed_) return static_cast<std::int64_t>(typed_->size());
  refuse_text(dtype);
  if (raw_.size() % size_of(dtype) != 0)
    refuse(
        fmt::format("its {} are no whole number of {}", counted(raw_.size(), "raw byte"), to_string(dtype)));
  return static_cast<std::int64_t>(raw_.size() / size_of(dtype));
}

bool TensorFile::looks_wider_than(DType dtype) const {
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

void TensorFile::refuse_as_wider() const {
  refuse(fmt::format(
      "its raw bytes look like {} i64 numbers, but the input is i32; save it as i32 or with numpy.save, or "
      "confirm with --shapes that it holds {} i32 numbers",
      count(i64), count(i32)));
}

Tensor TensorFile::read(DType dtype, const Sizes& shape) const {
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
        "it has {}, but {} {} takes {}; {}raw bytes must have the tensor's dtype, and --shapes gives their "
        "shape",
        counted(raw_.size(), "raw byte"), to_string(dtype), shape_text(shape), elements * size_of(dtype),
        fits_other_dtype ? fmt::format("it may hold {}-bit elements, but ", 8 * raw_.size() / elements)
                         : ""));
  }
  // Going by way of u8 makes each boolean 0 or 1.
  return Tensor::from_host(raw_.data(), elements, dtype == boolean ? u8 : dtype, dtype, shape, Device::cpu());
}

Tensor TensorFile::converted(DType to) const {
  if (has_16_bit_integers_ && dsl::is_half(to)) {
    refuse(fmt::format(
        "it holds 16-bit integers, which may be numbers or the bits of {0}; save it as float32, or write the "
        "bits as a raw file with numpy's tofile",
        to_string(to)));
  }
  const DType from = typed_->dtype();
  const auto* const source = static_cast<const std::byte*>(typed_->data());
  const Tensor result = Tensor::empty(to, typed_->shape(), Device::cpu());
  dsl::convert_elements(source, from, result.data(), to, result.size());
  const auto* const target = static_cast<const std::byte*>(result.data());
  for (std::size_t i = 0, elements = result.size(); i < elements; ++i) {
    const dsl::Scalar value = dsl::load(source + i * size_of(from), from);
    if (survives(value, from, dsl::load(target + i * size_of(to), to), to)) continue;
    refuse(fmt::format("its entry {} is {}, which the tensor's dtype, {}, cannot hold", i,
                       is_float(from) ? fmt::format("{}", value.real()) : std::to_string(value.integer()),
                       to_string(to)));
  }
  note("{} is converted from {} to {}", subject_, to_string(from), to_string(to));
  return result;
}

void TensorFile::refuse_text(DType dtype) const {
  // For an input of bytes, text may well be what is meant.
  if (size_of(dtype) > 1 && is_text(raw_)) refuse(fmt::format("it holds numbers as text; {}", known_formats));
}

void TensorFile::refuse(std::string_view why) const {
  throw FileError(fmt::format("{} from {}: {}", subject_, quote(path_.string()), why));
}

}  // namespace kerf::cli
