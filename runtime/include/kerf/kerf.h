/* kerf for C, and for any language that can call C: load a bundle or a graph file, and run it on DLTensors.
 * No exception leaves these functions, and threads may share a program. */
#pragma once
/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#include <stddef.h>
#include <stdint.h>

#include "kerf/dltensor.h"
#include "kerf/version.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
  KERF_SUCCESS = 0,
  KERF_GRAPH_ERROR = 1,
  KERF_ARGUMENT_ERROR = 2,
  KERF_FILE_ERROR = 3,
  KERF_COMPILE_ERROR = 4,
  KERF_DEVICE_ERROR = 5,
  KERF_INTERNAL_ERROR = 6,
  /* The host's memory. The GPU's is a device error. */
  KERF_OUT_OF_MEMORY = 7
} kerf_status;

/* The message of this thread's last call that failed, or "". The next such call overwrites it. */
const char* kerf_last_error(void);

/* kerf prints nothing. Its warnings go to this handler, from any thread. Null removes it. */
kerf_status kerf_set_warning_handler(void (*handler)(const char* message, void* user_data), void* user_data);

typedef struct kerf_program kerf_program;

/* Loads a bundle, or compiles a graph file, for "cuda", "cuda:N", "cpu" or "emulator".
 * On failure *program is null. */
kerf_status kerf_load(const char* path, const char* device, kerf_program** program);
/* The same for a bundle in memory, which is not read after the call. */
kerf_status kerf_load_bytes(const void* bundle, size_t size, const char* device, kerf_program** program);
/* Takes null too. */
void kerf_free(kerf_program* program);

typedef struct {
  const char* name;
  DLDataType dtype;
  int32_t ndim;
  /* -1 for a size that may differ from run to run. */
  const int64_t* shape;
} kerf_port;

/* Each gives the number of ports and, unless `ports` is null, an array that lasts as long as the program. */
size_t kerf_inputs(const kerf_program* program, const kerf_port** ports);
size_t kerf_scalars(const kerf_program* program, const kerf_port** ports);
size_t kerf_outputs(const kerf_program* program, const kerf_port** ports);

/* A scalar, or a named size that no shape gives, is a tensor of rank 0 on the CPU, read during the call. */
typedef struct {
  const char* name;
  const DLTensor* tensor;
} kerf_arg;

/* These two need only the inputs' types and shapes; `data` may be null. `ndim` is the room in `shape`. */
kerf_status kerf_output_shape(const kerf_program* program, const kerf_arg* inputs, size_t count,
                              const char* output, int64_t* shape, int32_t ndim);
kerf_status kerf_workspace_bytes(const kerf_program* program, const kerf_arg* inputs, size_t count,
                                 size_t* bytes);
/* Enough for any sizes within a bundle's profiles. */
kerf_status kerf_max_workspace_bytes(const kerf_program* program, size_t* bytes);

/* Only enqueues on `stream`, a cudaStream_t or CUstream. The workspace is aligned to 256 bytes, may hold
 * garbage, and serves one run in flight. */
kerf_status kerf_run(const kerf_program* program, const kerf_arg* inputs_and_outputs, size_t count,
                     void* stream, void* workspace, size_t workspace_bytes);

/* Bad data, such as an index outside its axis, is a KERF_ARGUMENT_ERROR. On a GPU it comes, once, from the
 * program's first run after the kernel that found it, or from this, which waits for the stream. */
kerf_status kerf_synchronize(const kerf_program* program, void* stream);

/* A run that is given one of these reports bad data there and nowhere else. It must outlive the run. */
typedef struct kerf_faults kerf_faults;
kerf_status kerf_create_faults(const char* device, kerf_faults** faults);
/* Takes null too. */
void kerf_free_faults(kerf_faults* faults);
/* As kerf_run. `faults` may be null. */
kerf_status kerf_run_reporting(const kerf_program* program, const kerf_arg* inputs_and_outputs, size_t count,
                               void* stream, void* workspace, size_t workspace_bytes,
                               const kerf_faults* faults);
/* What finished runs have noted since the last call, with its message in kerf_last_error. It does not wait.
 */
kerf_status kerf_take_faults(kerf_faults* faults);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */
