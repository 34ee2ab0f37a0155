/* Runs the graph file that main.cpp saved. */
#include <kerf/kerf.h>
#include <stdio.h>

static int fail(const char* message) {
  fprintf(stderr, "error: %s\n", message);
  return 1;
}

int main(int argc, char** argv) {
  int32_t x[] = {1, 2, 3, 4};
  int64_t totals[4] = {0};
  int64_t shape[] = {4};
  const DLTensor input = {x, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, shape, NULL, 0};
  const DLTensor output = {totals, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, shape, NULL, 0};
  const kerf_arg args[] = {{"x", &input}, {"totals", &output}};

  kerf_program* program = NULL;
  if (argc != 2) return fail("give the path of a graph file");
  if (kerf_load(argv[1], "cpu", &program) != KERF_SUCCESS) return fail(kerf_last_error());
  if (kerf_run(program, args, 1, NULL, NULL, 0) != KERF_ARGUMENT_ERROR)
    return fail("an output was not missed");
  if (kerf_run(program, args, 2, NULL, NULL, 0) != KERF_SUCCESS) return fail(kerf_last_error());
  kerf_free(program);
  return totals[1] == 3 && totals[3] == 10 ? 0 : fail("the totals are wrong");
}
