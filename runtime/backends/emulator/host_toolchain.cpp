// Compiles generated source for the emulator.
#include <fmt/core.h>
#include <llvm/Support/Program.h>

#include "runtime/backends/emulator/emulator.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace kerf::runtime {
namespace {

std::string find_compiler() {
  const std::string name = environment("KERF_CXX").value_or("c++");
  const auto path = llvm::sys::findProgramByName(name);
  if (!path)
    throw CompileError(
        fmt::format("the emulator needs a C++ compiler, and {} was not found; install g++, or set KERF_CXX",
                    quote(name)));
  return *path;
}

/// Runs the compiler with no shell between, and gives what it printed.
std::string run_compiler(const std::vector<std::string>& arguments, const TemporaryFolder& folder) {
  const std::string compiler = find_compiler();
  const std::string log = folder.path() / "log";
  std::vector<llvm::StringRef> words{compiler};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::string failure;
  const int status = llvm::sys::ExecuteAndWait(
      compiler, words, {}, {llvm::StringRef(), llvm::StringRef(log), llvm::StringRef(log)}, 0, 0, &failure);
  std::string printed = read_file(log).value_or("");
  if (status != 0) throw CompileError(fmt::format("emulator: {} failed: {}\n{}", compiler, failure, printed));
  return printed;
}

std::vector<std::string> compiler_flags() {
  // As on the GPU, indices of elements that do not exist may wrap, and nothing is fused. Inputs are small
  // here, so optimising would take longer than it saves.
  std::vector<std::string> flags{"-std=c++20",
                                 "-O0",
                                 "-shared",
                                 "-fPIC",
                                 "-fvisibility=hidden",
                                 "-fno-exceptions",
                                 "-fno-strict-aliasing",
                                 "-fwrapv",
                                 "-ffp-contract=off",
                                 "-pipe",
                                 "-w"};
  if (std::string_view(KERF_SANITIZE).empty()) {
    // A kernel names all that it needs, since the host may have loaded none of it. That excludes the C++
    // library, which is slow to link.
    flags.insert(flags.end(), {"-nostdlib", "-lm", "-lc", "-lgcc", "-Wl,--no-undefined"});
  } else {
    flags.insert(flags.end(), {"-fsanitize=" KERF_SANITIZE, "-fno-sanitize=pointer-overflow",
                               "-fno-sanitize-recover=all"});
  }
  return flags;
}

class HostToolchain final : public Toolchain {
  std::string identity() const override {
    static const std::string text = [] {
      const TemporaryFolder folder;
      std::string all = run_compiler({"-dumpmachine"}, folder) + run_compiler({"--version"}, folder) +
                        join(compiler_flags(), " ");
      for (const auto& header : emulator_headers()) all += header.text;
      return all;
    }();
    return text;
  }

  std::string compile(const std::string& source) const override {
    const TemporaryFolder folder;
    for (const auto headers : {codegen::device_headers(), emulator_headers()}) {
      for (const auto& [name, text] : headers) publish_file(folder.path() / name, text);
    }
    const std::string input = folder.path() / "kernel.cpp";
    const std::string output = folder.path() / "kernel.so";
    publish_file(input, source);
    // The source must come before the libraries.
    std::vector<std::string> arguments = compiler_flags();
    arguments.insert(arguments.begin(), {"-I", folder.path(), input, "-o", output});
    try {
      run_compiler(arguments, folder);
    } catch (const CompileError& error) {
      throw CompileError(error.what() + source);
    }
    return read_file(output).value_or("");
  }
};

}  // namespace

std::unique_ptr<Toolchain> host_toolchain() { return std::make_unique<HostToolchain>(); }

}  // namespace kerf::runtime
