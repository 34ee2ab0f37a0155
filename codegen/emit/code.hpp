// Indented lines of source.
#pragma once
#include <fmt/core.h>

#include <functional>
#include <string>

namespace kerf::codegen {

class Code {
 public:
  /// Closes its brace when it goes out of scope.
  class [[nodiscard]] Block {
   public:
    Block(Code* code, std::string closer) : code_(code), closer_(std::move(closer)) {}
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() {
      if (!code_) return;
      --code_->depth_;
      code_->add(closer_);
    }

   private:
    Code* code_;
    std::string closer_;
  };

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add(fmt::format(format, std::forward<Args>(args)...));
  }

  void add(const std::string& text) {
    text_ += text.empty() ? "\n" : std::string(2 * depth_, ' ') + text + '\n';
  }

  /// With an empty head it opens nothing.
  Block open(const std::string& head, std::string closer = "}") {
    if (head.empty()) return {nullptr, {}};
    add(head + " {");
    ++depth_;
    return {this, std::move(closer)};
  }
  Block open_if(const std::string& condition) {
    return open(condition.empty() ? "" : "if (" + condition + ")");
  }
  /// An `if` and its `else`, whose condition may be empty. If the statement before makes the same choice, the
  /// two become one, so that their loads fly together. No branch may change what the conditions read.
  void choose(const std::string& condition, const std::function<void()>& emit_first,
              const std::string& other_condition, const std::function<void()>& emit_other);
  /// An unrolled loop, or nothing if it would run once.
  Block open_loop(std::string_view index, int count) {
    // Much of a channel loop's body is the same for all channels, which is what defeats KERF_FOR.
    const bool is_channels = index == "c";
    return open(count > 1 ? fmt::format("KERF_{}({}, {})", is_channels ? "EACH" : "FOR", index, count) : "",
                is_channels ? "};" : "}");
  }

  /// A name that no other call gives.
  std::string fresh(std::string_view stem) { return fmt::format("{}{}", stem, names_++); }

  const std::string& text() const { return text_; }

 private:
  struct Choice {
    std::string condition;
    std::string other_condition;
    std::string first;
    std::string other;
    /// Where it stands in the text.
    std::size_t start = 0;
    std::size_t end = 0;
  };
  std::string body_of(const std::function<void()>& emit);

  std::string text_;
  Choice last_choice_;
  std::size_t depth_ = 0;
  int names_ = 0;
};

}  // namespace kerf::codegen
