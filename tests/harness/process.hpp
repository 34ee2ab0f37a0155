// Scratch folders, and test cases that run in a process of their own.
#pragma once
#include <filesystem>
#include <string>
#include <vector>

namespace kerf::test {

/// A test program that was moved to another machine runs from the repository's root.
std::filesystem::path in_repository(const std::filesystem::path& relative);

/// A new empty folder that is removed with all it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// A scratch folder that is the current one for a scope.
class WorkingFolder {
 public:
  WorkingFolder() { std::filesystem::current_path(scratch_.path()); }
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  ~WorkingFolder() { std::filesystem::current_path(before_); }

 private:
  ScratchFolder scratch_;
  std::filesystem::path before_ = std::filesystem::current_path();
};

/// This test program, started again to run one test case, which is usually marked `doctest::skip()`.
class Child {
 public:
  /// Each change to the environment is "NAME=value", or "NAME" to remove it.
  Child(const std::string& test_case, const std::vector<std::string>& environment_changes);

  /// Waits. True if that one test case ran and passed.
  bool passes() const;
  void kill() const;

 private:
  int id_ = 0;
  int output_ = 0;
};

}  // namespace kerf::test
