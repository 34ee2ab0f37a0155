// Libraries that are opened at run time, so that kerf itself starts on any machine.
#pragma once
#include <string>
#include <vector>

namespace kerf {

class SharedLibrary {
 public:
  /// Opens the first candidate that opens. Its symbols stay out of the process's global scope.
  explicit SharedLibrary(const std::vector<std::string>& candidates);
  ~SharedLibrary();
  SharedLibrary(const SharedLibrary&) = delete;
  SharedLibrary& operator=(const SharedLibrary&) = delete;

  explicit operator bool() const { return handle_ != nullptr; }
  /// Why each candidate did not open, one to a line.
  const std::string& failures() const { return failures_; }
  std::string path() const;

  /// Null if it is not there.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

 private:
  void* address(const char* name) const;

  void* handle_ = nullptr;
  std::string failures_;
};

}  // namespace kerf
