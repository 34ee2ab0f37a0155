// Tensors as NumPy prints them.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>

#include "dsl/ir/scalar.hpp"
#include "kerf/printing.hpp"

namespace kerf {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t most_elements_shown = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;
constexpr int most_decimals = 8;

/// With the fewest decimals that tell it from its neighbours in the dtype, but no more than `most`.
std::string shortest_text(double x, DType type, bool is_scientific, int most) {
  std::string text;
  for (int decimals = 0; decimals <= most; ++decimals) {
    text = is_scientific ? fmt::format("{:#.{}e}", x, decimals) : fmt::format("{:#.{}f}", x, decimals);
    double read = 0;
    std::from_chars(text.data(), text.data() + text.size(), read);
    if (dsl::convert(dsl::Scalar::of_real(read), f64, type).real() == x) break;
  }
  const std::size_t end = std::min(text.find('e'), text.size());
  const std::size_t last = text.find_last_not_of('0', end - 1);
  return text.erase(last + 1, end - last - 1);
}

std::string special_text(double x) { return std::isnan(x) ? "nan" : x < 0 ? "-inf" : "inf"; }

/// In one notation, and padded at the end so that their points line up.
Texts float_texts(const std::vector<double>& values, DType type) {
  double least = HUGE_VAL;
  double most = 0;
  for (const double x : values) {
    if (!std::isfinite(x) || x == 0) continue;
    least = std::min(least, std::abs(x));
    most = std::max(most, std::abs(x));
  }
  const bool is_scientific = most > 0 && (most >= 1e8 || least < 1e-4 || most / least > 1000);
  const auto decimals_of = [](const std::string& text) {
    return std::min(text.find('e'), text.size()) - text.find('.') - 1;
  };
  Texts texts;
  std::size_t decimals = 0;
  for (const double x : values) {
    texts.push_back(std::isfinite(x) ? shortest_text(x, type, is_scientific, most_decimals)
                                     : special_text(x));
    if (std::isfinite(x)) decimals = std::max(decimals, decimals_of(texts.back()));
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    const std::size_t own = decimals_of(texts[i]);
    texts[i].insert(texts[i].find('.') + 1 + own, decimals - own, is_scientific ? '0' : ' ');
  }
  return texts;
}

std::string lone_float_text(double x, DType type) {
  if (!std::isfinite(x)) return special_text(x);
  const bool is_scientific = x != 0 && (std::abs(x) >= 1e16 || std::abs(x) < 1e-4);
  std::string text = shortest_text(x, type, is_scientific, 21);
  if (const std::size_t point = text.find(".e"); point != std::string::npos) text.erase(point, 1);
  return text.ends_with('.') ? text + '0' : text;
}

class TensorPrinter {
 public:
  explicit TensorPrinter(const Tensor& tensor)
      : type_(tensor.dtype()),
        shape_(tensor.shape()),
        is_shortened_(tensor.size() > most_elements_shown),
        bytes_(tensor.size() * size_of(type_)) {
    tensor.to_host(bytes_.data(), type_);
  }

  std::string text() {
    if (bytes_.empty()) return "[]";
    collect(0, 0);
    format_elements();
    if (shape_.empty()) return texts_[0];
    std::size_t width = type_ == boolean ? 5 : 0;
    for (const std::string& text : texts_) width = std::max(width, text.size());
    for (std::string& text : texts_) text.insert(0, width - text.size(), ' ');
    write(0);
    return out_;
  }

 private:
  /// The indices to show along an axis, with -1 for those left out.
  Sizes shown(std::size_t axis) const {
    const std::int64_t size = shape_[axis];
    Sizes indices;
    for (std::int64_t i = 0; i < size; ++i) {
      const bool skips = is_shortened_ && i == edge_items && size > 2 * edge_items;
      indices.push_back(skips ? -1 : i);
      if (skips) i = size - edge_items - 1;
    }
    return indices;
  }

  void collect(std::size_t axis, std::int64_t outer) {
    if (axis == shape_.size()) return elements_.push_back(dsl::load(&bytes_[outer * size_of(type_)], type_));
    for (const std::int64_t i : shown(axis)) {
      if (i >= 0) collect(axis + 1, outer * shape_[axis] + i);
    }
  }

  void format_elements() {
    std::vector<double> reals;
    for (const dsl::Scalar x : elements_) {
      if (is_float(type_)) {
        reals.push_back(x.real());
      } else {
        texts_.push_back(type_ != boolean ? std::to_string(x.integer()) : x.integer() ? "True" : "False");
      }
    }
    if (is_float(type_))
      texts_ = shape_.empty() ? Texts{lone_float_text(reals[0], type_)} : float_texts(reals, type_);
  }

  void write(std::size_t axis) {
    const std::size_t inner_axes = shape_.size() - axis - 1;
    const std::string indent(axis + 1, ' ');
    out_ += '[';
    for (bool is_first = true; const std::int64_t i : shown(axis)) {
      if (inner_axes > 0) {
        if (!is_first) out_ += std::string(inner_axes, '\n') + indent;
        i < 0 ? void(out_ += "...") : write(axis + 1);
      } else {
        const std::string word = i < 0 ? "..." : texts_[next_++];
        const std::size_t column = out_.size() - (out_.rfind('\n') + 1);
        const bool wraps = column + 1 + word.size() + shape_.size() > line_width;
        if (!is_first && wraps) out_.erase(out_.find_last_not_of(' ') + 1);
        if (!is_first) out_ += wraps ? "\n" + indent : " ";
        out_ += word;
      }
      is_first = false;
    }
    out_ += ']';
  }

  DType type_;
  Sizes shape_;
  bool is_shortened_;
  std::vector<std::byte> bytes_;
  /// Those that are shown, in order.
  std::vector<dsl::Scalar> elements_;
  Texts texts_;
  std::size_t next_ = 0;
  std::string out_;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << TensorPrinter(tensor).text();
}

std::ostream& operator<<(std::ostream& out, DType type) { return out << to_string(type); }

std::ostream& operator<<(std::ostream& out, const Status& status) {
  return out << (status ? "success" : status.message());
}

}  // namespace kerf
