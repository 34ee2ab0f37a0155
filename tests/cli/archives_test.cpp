// Inputs from .npz and .safetensors files, and files that hold no raw numbers.
#include "cli/io/archive.hpp"
#include "kerf/graph.hpp"
#include "runtime/arguments/npy.hpp"
#include "shell.hpp"

namespace kerf::test {
using namespace std::string_literals;
namespace {

using Numbers = std::vector<double>;

/// Its folder has the files that files/README.md describes.
struct ShellWithFiles : Shell {
  ShellWithFiles() { std::filesystem::copy(KERF_CLI_TEST_FILES, *this / ""); }
};

}  // namespace

TEST_CASE_FIXTURE(ShellWithFiles, "the tensors of an archive go to the inputs of their names") {
  const Numbers sums{1, 3, 3, 7, 12};
  for (const std::string inputs : {"plain.npz", "'*:plain.npz'", "x:unnamed.npz,offsets:plain.npz",
                                   "compressed.npz", "tensors.safetensors"})
    CHECK(output_of("ragged.json --loadInputs=" + inputs) == sums);
  check_contains(read(".err"), "also has \"scales\", which no input is called");
  write_npy("whole.npy", {0, 5}, i32, {2});
  CHECK(output_of("ragged.json --loadInputs=offsets:whole.npy,plain.npz") == Numbers{1, 3, 6, 10, 15});
  ok("cp compressed.npz no-extension");
  CHECK(output_of("ragged.json --loadInputs=x:no-extension,offsets:no-extension") == sums);
}

TEST_CASE_FIXTURE(ShellWithFiles, "an archive that does not fit is refused") {
  const std::string run = "kerf run ragged.json --loadInputs=";
  fails(run + "unnamed.npz", 2, "has \"arr_0\", but the model's inputs are \"x\", \"offsets\"");
  fails(run + "absent.npz", 1, "absent.npz");
  fails("head -c 300 plain.npz >cut.npz; " + run + "cut.npz", 1, "\"cut.npz\": the archive is damaged");
  fails("head -c 30 tensors.safetensors >cut.safetensors; " + run + "x:cut.safetensors", 1, "cut short");
  fails(run + "plain.npz --exportOutput=plain.npz", 2, "would overwrite");
  fails("kerf run chain.json --loadRefOutputs=y:plain.npz", 1,
        "output \"y\": \"plain.npz\" has no tensor of that name");
}

TEST_CASE_FIXTURE(ShellWithFiles,
                  "no cut or changed byte of an archive gives anything but tensors or a FileError") {
  for (const std::string name : {"plain.npz", "compressed.npz", "tensors.safetensors"}) {
    const std::string whole = read(name);
    const auto read_x = [](const std::string& bytes) -> std::optional<Numbers> {
      try {
        const cli::Archive archive =
            cli::is_safetensors(bytes) ? cli::open_safetensors(bytes) : cli::open_npz(bytes);
        if (archive.contains("x")) return runtime::parse_npy(archive.at("x")()).to_vector<double>();
        return std::nullopt;
      } catch (const FileError&) {
        return std::nullopt;
      }
    };
    const Numbers x{1, 2, 3, 4, 5};
    REQUIRE(read_x(whole) == x);
    for (std::size_t at = 0; at < whole.size(); ++at) {
      CHECK(read_x(whole.substr(0, at)).value_or(x) == x);
      std::string changed = whole;
      changed[at] ^= '\xff';
      // Only a zip has checksums.
      CHECK((read_x(changed).value_or(x) == x || !cli::is_zip(whole)));
    }
  }
}

TEST_CASE_FIXTURE(ShellWithFiles, "16-bit integers are not taken for a 16-bit float") {
  Graph g;
  g.output("y", g.input("x", bf16, {g.dim("n")}));
  g.save(*this / "g.json");
  write_npy("signed.npy", {0x3f80}, i16, {1});
  for (const std::string file : {"bits.npy", "signed.npy"})
    fails("kerf run g.json --loadInputs=x:" + file, 1, "may be numbers or the bits of bf16");
  CHECK(output_of("g.json --loadInputs=tensors.safetensors") == Numbers{1, 2, 3, 4, 5});
  CHECK(output_of("ragged.json --loadInputs=x:bits.npy --shapes=offsets:2") == Numbers{0x3f80});
}

TEST_CASE("a file that plainly holds no raw numbers is refused, whatever it is called") {
  const Shell shell;
  for (const auto& [bytes, kind] :
       std::map<std::string, std::string>{{"\x80\4\x95\x09\0\0\0\0\0\0\0]\x94(K\1K\2e."s, "a pickle"},
                                          {"\x80\2]q\0(K\1K\2e."s, "a pickle"},
                                          {"\x1f\x8b\x08\0"s, "compressed by gzip"},
                                          {"\x89PNG\r\n\x1a\n", "a PNG image"},
                                          {"{\"x\": [1]}\r\n", "JSON"}}) {
    shell.write("data.bin", bytes);
    shell.fails("kerf run chain.json --loadInputs=x:data.bin", 1, "it is " + kind);
  }
  for (const std::string& text : {"a;b\r\n1;2\r\n\r\n"s, "width,height\n1.5,2.5"s,
                                  "\xff\xfe"
                                  "1\0,\0"
                                  "2\0\r\0\n\0"s}) {
    shell.write("data.bin", text);
    shell.fails("kerf run chain.json --loadInputs=x:data.bin", 1, "as text");
  }
  shell.write("data.bin", "\x80\4\0."s);
  CHECK(shell.output_of("chain.json --loadInputs=x:data.bin") == Numbers{1});
}

}  // namespace kerf::test
