#include "harness/process.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>

namespace kerf::test {
namespace {

std::vector<std::string> changed_environment(const std::vector<std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry; ++entry) entries.emplace_back(*entry);
  for (const std::string& change : changes) {
    const std::string prefix = change.substr(0, change.find('=')) + '=';
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    if (change.starts_with(prefix)) entries.push_back(change);
  }
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

std::string read_to_end(int file) {
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(file, block.data(), block.size())) > 0;)
    text.append(block.data(), count);
  close(file);
  return text;
}

}  // namespace

std::filesystem::path in_repository(const std::filesystem::path& relative) {
  return std::filesystem::exists(KERF_REPOSITORY) ? KERF_REPOSITORY / relative : relative;
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "kerf-tests-XXXXXX";
  if (!mkdtemp(name.data())) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Child::Child(const std::string& test_case, const std::vector<std::string>& environment_changes) {
  std::vector<std::string> arguments{"kerf-tests", "--no-skip", "--no-colors", "--test-case=" + test_case};
  std::vector<std::string> environment = changed_environment(environment_changes);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot create a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const int error = posix_spawn(&id_, "/proc/self/exe", &actions, nullptr, null_terminated(arguments).data(),
                                null_terminated(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  output_ = ends[0];
  if (error != 0) throw std::runtime_error("cannot start the test program again");
}

bool Child::passes() const {
  const std::string output = read_to_end(output_);
  int status = 0;
  waitpid(id_, &status, 0);
  const bool passed = status == 0 && output.find(" 1 passed") < output.find("assertions:");
  if (!passed) MESSAGE("the child process wrote:\n", output);
  return passed;
}

void Child::kill() const {
  ::kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
  close(output_);
}

}  // namespace kerf::test
