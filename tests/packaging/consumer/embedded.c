/* Loads the bundle that is embedded in it. */
#include <kerf/kerf.h>

#include "from_file_bundle.h"

int main(void) {
  kerf_program* program = NULL;
  if (kerf_load_bytes(from_file_bundle_data, from_file_bundle_size, "cpu", &program) != KERF_SUCCESS)
    return 1;
  const size_t inputs = kerf_inputs(program, NULL);
  kerf_free(program);
  return inputs == 1 ? 0 : 1;
}
