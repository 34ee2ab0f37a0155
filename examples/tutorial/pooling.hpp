#pragma once
#include <kerf/kerf.hpp>

/// Attention pooling over each user's items, and its gradient by the scores.
kerf::Graph pooling();
