// Whether a run's outputs are right. Each check says that it passed, or throws an Error that says what
// differs.
#pragma once
#include "cli/commands/context.hpp"
#include "cli/flags/run_options.hpp"
#include "cli/io/model.hpp"

namespace kerf::cli {

/// --check: the kernels against the reference device. After a run on that device, they run once on the
/// emulator.
void check_kernels(const Model&, const Options&, Job, const Contexts&, const Tolerance&);

/// The files of --loadRefOutputs, with the dtypes and shapes of these outputs.
NamedTensors read_references(const Model&, const NamedTensors& outputs);
void check_against_references(const NamedTensors& outputs, const NamedTensors& references, const RunOptions&);

}  // namespace kerf::cli
