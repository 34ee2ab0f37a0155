#include "shell.hpp"

#include <sys/wait.h>

#include <cstdlib>

#include "kerf/graph.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/reductions.hpp"
#include "kerf/scans.hpp"
#include "runtime/arguments/npy.hpp"
#include "support/disk.hpp"

namespace kerf::test {
namespace {

constexpr const char* prelude = R"(
cd "$FOLDER" && exec >.out 2>.err </dev/null
PATH=${COMMAND%/*}:$PATH
ONCE='--warmUp=0 --duration=0 --iterations=1'
with_mock() { LD_LIBRARY_PATH=$MOCK "$@"; }
GPU=with_mock
export CUDA_VISIBLE_DEVICES=
)";

}  // namespace

Shell::Shell() {
  Graph scale;
  const Value rows = scale.input("x", f32, {scale.dim("n"), 3});
  scale.output("y", rows * scale.scalar("factor", f32));
  scale.save(*this / "scale.json");

  Graph ragged;
  const Value elements = ragged.input("x", f32, {ragged.dim("n")});
  const Value offsets = ragged.input("offsets", i32, {ragged.dim("count") + 1});
  ragged.output("y", cumsum(elements, Segments::from_offsets(offsets)));
  ragged.save(*this / "ragged.json");

  Graph chain;
  const Value powers = exp(chain.input("x", f32, {chain.dim("n")}));
  chain.output("y", powers / sum(powers, 0));
  chain.save(*this / "chain.json");
}

Ended Shell::sh(const std::string& line) const {
  // Paths travel in variables, so that the shell reads nothing into them.
  setenv("FOLDER", folder_.path().c_str(), 1);
  setenv("COMMAND", KERF_COMMAND, 1);
  setenv("MOCK", KERF_MOCK_DRIVER_DIR, 1);
  // NOLINTNEXTLINE(bugprone-command-processor): these tests are lines of a shell.
  const int status = std::system((prelude + line).c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".err")};
}

Ended Shell::ok(const std::string& line, Where where) const {
  Ended ended = sh(line);
  if (ended.status != 0) ADD_FAIL_AT(where.file, where.line, line, " gave ", ended.status, ":\n", ended.err);
  return ended;
}

void Shell::fails(const std::string& line, int status, const std::string& text, Where where) const {
  const Ended ended = sh(line);
  INFO(line, "\n", ended.err);
  CHECK(ended.status == status);
  CHECK(occurrences(ended.err, "kerf: error: ") == 1);
  check_contains(ended.err, text, where);
}

std::string Shell::read(const std::string& name) const { return load_file(*this / name); }
void Shell::write(const std::string& name, std::string_view bytes) const {
  replace_file(*this / name, bytes);
}

void Shell::write_npy(const std::string& name, const std::vector<double>& values, DType dtype,
                      const Sizes& shape) const {
  write(name, runtime::to_npy(Tensor::from(values, dtype, shape, Device::cpu())));
}

void Shell::write_raw(const std::string& name, const std::vector<double>& values, DType dtype) const {
  const Tensor tensor = Tensor::from(values, dtype, {std::ssize(values)}, Device::cpu());
  write(name, {static_cast<const char*>(tensor.data()), values.size() * size_of(dtype)});
}

std::vector<double> Shell::output_of(const std::string& arguments, Where where) const {
  ok("kerf run $ONCE --exportOutput=.values " + arguments, where);
  const Json outputs = json(".values");
  std::vector<double> values;
  for (const Json& value : outputs.array().at(0)["values"].array()) values.push_back(value.real());
  return values;
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace kerf::test
