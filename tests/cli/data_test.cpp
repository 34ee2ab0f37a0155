// Inputs, sizes and outputs.
#include <cmath>

#include "kerf/graph.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/views.hpp"
#include "runtime/arguments/npy.hpp"
#include "shell.hpp"

namespace kerf::test {
namespace {

using Numbers = std::vector<double>;

}  // namespace

TEST_CASE("inputs come from .npy and raw files, which also give the sizes") {
  const Shell shell;
  shell.write_npy("x.npy", {1, 2, 3, 4, 5}, f32, {5});
  shell.write_npy("offsets.npy", {0, 2, 5}, i32, {3});
  shell.write_raw("it's:x", {1, 2, 3, 4, 5}, f32);
  shell.write_raw("a,b", {0, 2, 5}, i32);
  const Numbers sums{1, 3, 3, 7, 12};
  CHECK(shell.output_of("ragged.json --loadInputs=x:x.npy,offsets:offsets.npy") == sums);
  CHECK(shell.output_of("ragged.json \"--loadInputs=x:it's:x, 'offsets':'a,b'\"") == sums);
  // Polygraphy adds the flag again for each inference.
  CHECK(shell.output_of("ragged.json --loadInputs=x:old,offsets:offsets.npy --loadInputs=x:x.npy") == sums);
}

TEST_CASE("a file of another dtype is converted only if its values survive") {
  const Shell shell;
  shell.write_npy("x.npy", {0.1, 2}, f64, {2});
  shell.write_npy("offsets.npy", {0, 1, 2}, i64, {3});
  CHECK(shell.output_of("ragged.json --loadInputs=x:x.npy,offsets:offsets.npy") == Numbers{0.1F, 2});
  check_contains(shell.read(".err"), "input \"offsets\" is converted from i64 to i32");
  shell.write_npy("wide.npy", {0, 3e9}, i64, {2});
  shell.write_npy("huge.npy", {1e300}, f64, {1});
  shell.fails("kerf run ragged.json --loadInputs=offsets:wide.npy", 1, "entry 1 is 3000000000");
  shell.fails("kerf run ragged.json --loadInputs=offsets:x.npy", 1, "entry 0 is 0.1");
  shell.fails("kerf run ragged.json --loadInputs=x:huge.npy", 1, "f32, cannot hold");
}

TEST_CASE("an input file that does not fit is refused") {
  const Shell shell;
  shell.write_raw("four", {1, 2, 3, 4}, f32);
  shell.write_npy("four.npy", {1, 2, 3, 4}, f32, {2, 2});
  shell.fails("kerf run scale.json --loadInputs=x:absent", 1, "absent");
  shell.fails("kerf run scale.json --loadInputs=x:four", 1, "it has 16 raw bytes");
  shell.fails("kerf run chain.json --loadInputs=x:four --shapes=x:2", 1, "f32 [2] takes 8");
  shell.fails("printf abc >odd; kerf run chain.json --loadInputs=x:odd", 1, "no whole number of f32");
  shell.fails("cp four raw.npy; kerf run chain.json --loadInputs=x:raw.npy", 1, "does not begin as a .npy");
  shell.fails("echo 1.5 2.5 >x.dat; kerf run chain.json --loadInputs=x:x.dat", 1, "numbers as text");
  shell.fails("echo 1,2 >x.csv; kerf run chain.json --loadInputs=x:x.csv", 1, "numpy.save");
  shell.fails("kerf run scale.json --loadInputs=x:four.npy", 2, "[2, 2], but the graph says [n, 3]");
  shell.fails("kerf run chain.json --loadInputs=x:four.npy", 2, "[2, 2], but the model says [n]");
  shell.fails("kerf run chain.json --loadInputs=x:four.npy --shapes=x:4", 2, "\"four.npy\" has [2, 2]");
}

TEST_CASE("--shapes and --set give sizes and scalars, which otherwise are 1") {
  const Shell shell;
  CHECK(shell.output_of("scale.json").size() == 3);
  check_contains(shell.read(".err"), "nothing gives the size of \"n\"");
  check_contains(shell.read(".err"), "nothing gives the scalar \"factor\"");
  CHECK(shell.output_of("scale.json --shapes=x:4x3").size() == 12);
  CHECK(shell.output_of("scale.json --shapes=x:0x3").empty());
  CHECK(shell.output_of("scale.json --set=n:5").size() == 15);
  shell.write_raw("x", {1, 2, 3}, f32);
  CHECK(shell.output_of("scale.json --loadInputs=x:x --set=factor:-0.5") == Numbers{-0.5, -1, -1.5});
  const std::string out = shell.ok("kerf run ragged.json $ONCE '--shapes=*:7,offsets:3'").out;
  check_contains(out, "Input \"x\": f32 [7], generated\nInput \"offsets\": i32 [3], generated");
  shell.fails("kerf run scale.json --shapes=x:4x3 --set=n:5", 2, "n = 5");
  shell.fails("kerf run scale.json --shapes=x:4x3,x:5x3", 2, "twice");
  shell.fails("kerf run scale.json --shapes=x:1000000000000x3", 1, "GB of host memory");
}

TEST_CASE("--exportOutput is valid JSON with every digit") {
  const Shell shell;
  Graph g;
  g.output("reals", g.constant<double>({0.1, -0.0, 5e-324, NAN, -INFINITY, 1}, {2, 3}));
  g.output("whole", g.constant<std::int64_t>({INT64_MIN + 1}, {}));
  g.save(shell / "g.json");
  const std::string out = shell.ok("kerf run g.json $ONCE --exportOutput=o.json --dumpOutput").out;
  CHECK(shell.read("o.json") == R"([
  {"name": "reals", "dimensions": "2x3", "values": [ 0.1, -0.0, 5e-324, "NaN", -1e999, 1.0 ]},
  {"name": "whole", "dimensions": "1", "values": [ -9223372036854775807 ]}
]
)");
  check_contains(out, shell.read("o.json"));
}

TEST_CASE("an export goes into the file that a caller already has open") {
  const Shell shell;
  const Ended ended = shell.ok(": >o; exec 3<o; kerf run chain.json $ONCE --exportOutput=o >log; cat <&3");
  CHECK(Json::parse(ended.out).array().at(0)["values"].array().at(0).real() == 1);
}

TEST_CASE("names stay text, and --saveOutputs stays inside its folder") {
  const Shell shell;
  const std::string odd = "a\"b\\N&lt;\n*/é";
  Graph g;
  const Value x = g.input("onnx::Cat_0", f32, {g.dim("n")});
  const std::vector<std::string> names{
      "y", "../up", "/root", "..%2Fup", odd, std::string(300, 'n'), std::string(301, 'n')};
  for (std::size_t i = 0; i < names.size(); ++i) g.output(names[i], x + i);
  g.save(shell / "g.json");
  shell.write_npy("x.npy", {10, 20}, f32, {2});
  shell.ok(
      "mkdir -p deep/out; echo mine >mine; ln -s ../../mine deep/out/y.npy; kerf run g.json $ONCE "
      "--loadInputs=onnx::Cat_0:x.npy --saveOutputs=deep/out --exportOutput=o.json --exportLayerInfo=l.json");
  CHECK(shell.read("mine") == "mine\n");
  CHECK(shell.ok("find deep -type f | wc -l; ls deep").out == "7\nout\n");
  CHECK(runtime::parse_npy(shell.read("deep/out/y.npy")).to_vector<double>() == Numbers{10, 20});
  CHECK(runtime::parse_npy(shell.read("deep/out/%2E.%2Fup.npy")).to_vector<double>() == Numbers{11, 21});
  CHECK(shell.json("o.json").array().at(4)["name"].string() == odd);
  CHECK(shell.json("l.json")["Bindings"].array().at(5).string() == odd);
  shell.ok("kerf explain g.json --dot=g.dot");
  check_contains(shell.read("g.dot"), R"(label="a\"b\\N&amp;lt;\n*/é\nf32 [n]")");
}

TEST_CASE("--check compares the kernels' results with the reference's") {
  const Shell shell;
  const std::string run = "kerf run ragged.json $ONCE --shapes=x:3000,offsets:9 --device=emulator --check";
  check_contains(shell.ok(run + " --streams=2").out, "Check passed: 1 output");
  // The reference adds in double, so no tolerance at all finds the rounding.
  shell.fails(run + " --rtol=0", 1, "output \"y\": ");
  shell.ok(run + " --rtol=0 --atol=0.001");
  // The mock driver runs no kernel.
  shell.fails("$GPU kerf run chain.json $ONCE --shapes=x:64 --check", 1, "differ from the reference");
}

TEST_CASE("an updated input is reported and checked with the value that one run gives it") {
  const Shell shell;
  Graph g;
  const Value x = g.input("x", f8e4m3, {3});
  g.update(x, cast(flip(x, 0) * 2, f8e4m3));
  g.save(shell / "update.json");
  shell.write_npy("x.npy", {1, 2, 3}, f32, {3});
  CHECK(shell.output_of("update.json --loadInputs=x:x.npy") == std::vector<double>{6, 4, 2});
  check_contains(
      shell.ok("kerf run update.json --loadInputs=x:x.npy --iterations=3 --duration=0 --check").out,
      "Check passed: 1 output");
}

TEST_CASE("--check with no GPU checks the kernels on the emulator") {
  const Shell shell;
  const std::string shapes = " $ONCE --shapes=x:3000,offsets:9 --check";
  shell.ok("kerf precompile ragged.json --shapes=x:3000,offsets:9 --arch=sm_90 --saveEngine=ragged.kerf");
  for (const std::string run :
       {"kerf run ragged.json", "kerf run ragged.json --device=cpu", "kerf run ragged.kerf"}) {
    check_contains(shell.ok(run + shapes).out, "of the kernels on emulator");
    shell.fails(run + shapes + " --rtol=0", 1, "differ from the reference");
  }
}

TEST_CASE("a size that no shape gives comes from --set or a bundle's profile, and otherwise is 1") {
  const Shell shell;
  Graph g;
  g.output("y", g.iota(g.dim("L"), f32) + g.input("x", f32, {}));
  g.dim("unused");
  g.save(shell / "g.json");
  shell.write_raw("x", {10}, f32);
  CHECK(shell.output_of("g.json --loadInputs=x:x --set=L:3 --check") == Numbers{10, 11, 12});
  CHECK(shell.output_of("g.json --loadInputs=x:x") == Numbers{10});
  shell.ok("kerf precompile g.json --set=L:2 --arch=sm_90 --saveEngine=g.kerf");
  CHECK(shell.output_of("g.kerf --loadInputs=x:x") == Numbers{10, 11});
  shell.fails("kerf run g.kerf --set=L:3", 2, "outside every profile");
}

TEST_CASE("raw i64 numbers are not taken for twice as many i32") {
  const Shell shell;
  shell.write_raw("x", {1, 10, 100, 1000}, f32);
  shell.write_raw("wide", {0, 2, 4}, i64);
  const std::string run = "kerf run ragged.json $ONCE --loadInputs=x:x,offsets:";
  shell.fails(run + "wide", 1, "look like 3 i64 numbers, but the input is i32");
  shell.fails(run + "wide --shapes=offsets:3", 1, "it may hold 64-bit elements");
  shell.write_raw("zeros", {0, 0, 0, 0}, i32);
  shell.ok(run + "zeros");

  // Where something else gives the length, numbers that only look like i64 are read as they are.
  Graph g;
  const Value mask = g.input("mask", i32, {g.dim("n")});
  g.output("y", mask * g.input("x", f32, {g.dim("n")}));
  g.save(shell / "g.json");
  shell.write_raw("mask", {1, 0, 1, 0}, i32);
  CHECK(shell.output_of("g.json --loadInputs=mask:mask,x:x") == Numbers{1, 0, 100, 0});
  CHECK(shell.output_of("g.json --loadInputs=mask:mask --shapes=mask:4").size() == 4);
  shell.fails("kerf run g.json --loadInputs=mask:wide,x:x", 1, "input \"mask\"");
}

TEST_CASE("bad data in a file fails the run, and generated inputs are drawn until they are valid") {
  const Shell shell;
  shell.write_npy("offsets.npy", {0, 4, 2}, i32, {3});
  for (const std::string device : {"cpu", "emulator"}) {
    shell.fails("kerf run ragged.json $ONCE --shapes=x:5 --loadInputs=offsets:offsets.npy --device=" + device,
                1, "bad offsets in input \"offsets\": entry 2 is 2");
  }
  Graph g;
  g.output("y", take(g.input("table", f32, {100}), g.input("index", i32, {50}) * 4, 0));
  g.save(shell / "scaled.json");
  check_contains(shell.ok("kerf run scaled.json $ONCE").err,
                 "input \"index\" is generated from a narrower range");
}

}  // namespace kerf::test
