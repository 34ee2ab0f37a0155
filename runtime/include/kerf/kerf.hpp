// All of kerf. It includes no CUDA, LLVM or fmt header.
#pragma once
#include "kerf/bundle.hpp"
#include "kerf/diagnostics.hpp"
#include "kerf/grad.hpp"
#include "kerf/graph.hpp"
#include "kerf/indexing.hpp"
#include "kerf/pointwise.hpp"
#include "kerf/program.hpp"
#include "kerf/reductions.hpp"
#include "kerf/scans.hpp"
#include "kerf/sorting.hpp"
#include "kerf/views.hpp"
