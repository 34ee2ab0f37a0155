// Help, spellings, wrong calls and files that are no model.
#include "cli/flags/flags.hpp"
#include "shell.hpp"

namespace kerf::test {

TEST_CASE("every command has help, with an example and its flags") {
  const Shell shell;
  const std::string overview = shell.ok("kerf --help").out;
  for (const cli::CommandInfo& command : cli::commands()) {
    const std::string name(command.name);
    check_contains(overview, "  " + name);
    const std::string help = shell.ok("kerf " + name + " --help").out;
    check_contains(help, "Example:\n  kerf " + name);
    CHECK(shell.ok("kerf help " + name).out == help);
    CHECK(occurrences(help, "  --warmUp=MS ") == (name == "run" ? 1 : 0));
  }
  CHECK(shell.ok("kerf --version").out == "kerf " KERF_VERSION "\n");
}

TEST_CASE("flags may be dashed, and take their value from the next word") {
  const Shell shell;
  const std::string out = shell
                              .ok("kerf run scale.json --warmup=0 --duration 0 --iterations=9 --iterations=4 "
                                  "--avg-runs=2 --no-tf32")
                              .out;
  check_contains(out, "Warmup completed 0 queries\nTiming trace has 4 queries");
  CHECK(occurrences(out, "Average on 2 runs") == 2);
}

TEST_CASE("a wrong call ends with status 2, and the nearest real name") {
  const Shell shell;
  shell.fails("kerf", 2, "name a command");
  shell.fails("kerf explian scale.json", 2, "did you mean \"explain\"?");
  shell.fails("kerf run", 2, "name a model");
  shell.fails("kerf run scale.json --onnx=chain.json", 2, "takes one model");
  shell.fails("kerf run scale.json --iteratons=3", 2, "did you mean \"--iterations\"?");
  shell.fails("kerf run scale.json --use-cude-graph", 2, "did you mean \"--use-cuda-graph\"?");
  shell.fails("kerf run scale.json --zzzzzzzz", 2, "`kerf run --help`");
  shell.fails("kerf run scale.json --dot=x", 2, "belongs to `kerf explain`");
  shell.fails("kerf run scale.json --check=1", 2, "takes no value");
  shell.fails("kerf run scale.json --shapes --check", 2, "needs a value");
  shell.fails("kerf run scale.json --rtol=1", 2, "needs --check");
  shell.fails("kerf run ragged.json --shapes=ofsets:3", 2, "did you mean \"offsets\"?");
  shell.fails("kerf run ragged.json --loadInputs=elements:f", 2, "it has \"x\", \"offsets\"");
  shell.fails("kerf run scale.json --set=facter:2", 2, "did you mean \"factor\"?");
  shell.fails("kerf cache prnue", 2, "did you mean \"prune\"?");
  for (const std::string flag :
       {"--streams=0", "--iterations=1.5", "--duration=-2", "--duration=nan", "--warmUp=1,5", "--avgRuns=0",
        "--percentile=101", "--device=gpu", "--shapes=x:2xx3", "--shapes=x:-1x3", "--set=factor:big",
        "--profilingVerbosity=all", "--minTiming=0"})
    shell.fails("kerf run scale.json " + flag, 2, flag.substr(0, flag.find('=')) + " needs ");
}

TEST_CASE(
    "flags that only permit are accepted with a note, and what kerf cannot do is refused with a reason") {
  const Shell shell;
  const std::vector<double> plain = shell.output_of("chain.json --shapes=x:5");
  for (const cli::FlagGroup& group : cli::flag_groups()) {
    for (const cli::Flag& flag : group.flags) {
      const std::string name = "--" + std::string(flag.name);
      const std::string arguments = "chain.json --shapes=x:5 " + name + (flag.value.empty() ? "" : "=1");
      if (group.treatment == cli::Treatment::refused)
        shell.fails("kerf run " + arguments, 2, std::string(flag.help));
      if (group.treatment != cli::Treatment::tolerated) continue;
      CHECK(shell.output_of(arguments) == plain);
      check_contains(shell.read(".err"), name + " changes nothing: ");
    }
  }
}

TEST_CASE("a file that is no model ends with status 1, and says what it is") {
  const Shell shell;
  shell.fails("kerf run absent.json", 1, "absent.json");
  shell.fails(": >empty; kerf run empty", 1, "is empty");
  shell.fails("echo hello >note; kerf run note", 1, "is no graph file, bundle or ONNX model");
  shell.fails("echo ftrt >plan; kerf --loadEngine=plan", 1, "is a TensorRT engine");
  shell.fails("echo version https://git-lfs.example >m.onnx; kerf run m.onnx", 1, "Git LFS pointer");
  shell.fails("head -c 90 scale.json >cut; kerf run cut", 1, "\"cut\"");
  shell.fails("kerf explain scale.json >/dev/full", 1, "cannot write");
}

TEST_CASE("a graph file with a byte-order mark, CRLF or other spacing, or in a pipe, reads the same") {
  const Shell shell;
  std::string saved = "\xef\xbb\xbf\r\n\t";
  for (const char c : shell.read("ragged.json")) saved += c == '\n' ? " \r\n\t" : std::string(1, c);
  shell.write("windows", saved);
  const std::string shapes = " --shapes=x:9,offsets:3";
  CHECK(shell.output_of("windows" + shapes) == shell.output_of("ragged.json" + shapes));
  CHECK(shell.ok("cat windows | kerf explain /dev/stdin").out == shell.ok("kerf explain ragged.json").out);
}

TEST_CASE("a destination is checked before the work, and is never a file that the command reads") {
  const Shell shell;
  const std::string model = shell.read("scale.json");
  shell.fails("kerf run scale.json --duration=-1 --exportTimes=absent/t.json", 1,
              "cannot write \"absent/t.json\"");
  shell.fails("kerf run scale.json --duration=-1 --saveOutputs=chain.json", 1, "cannot write \"chain.json\"");
  shell.fails("kerf run scale.json --saveEngine=./scale.json", 2, "which is the model");
  shell.fails("kerf run scale.json --exportTimes=a --exportOutput=a", 2, "that of --exportTimes");
  shell.fails("kerf run scale.json $ONCE --exportOutput=/dev/full", 1, "cannot write \"/dev/full\"");
  CHECK(shell.read("scale.json") == model);
}

TEST_CASE("--saveOutputs writes over no input, model or export") {
  const Shell shell;
  shell.write_npy("y.npy", {1, 2}, f32, {2});
  const std::string input = shell.read("y.npy");
  const std::string run = "kerf run chain.json $ONCE ";
  shell.fails(run + "--loadInputs=x:y.npy --saveOutputs=.", 2, "\"./y.npy\", which is input \"x\"");
  shell.fails("ln -s . here; ln -s y.npy x.npy; " + run + "--loadInputs=x:x.npy --saveOutputs=here", 2,
              "which is input");
  CHECK(shell.read("y.npy") == input);
  shell.fails("mkdir out; " + run + "--exportOutput=here/out/y.npy --saveOutputs=out", 2,
              "that of --exportOutput");
  shell.fails("cp chain.json out/y.npy; kerf run out/y.npy --saveOutputs=out", 2, "which is the model");
  shell.ok(run + "--loadInputs=x:y.npy --saveOutputs=out");
}

}  // namespace kerf::test
