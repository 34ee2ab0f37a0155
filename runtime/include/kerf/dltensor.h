/* DLPack's own header: the host's, or else the one that kerf was built with, which is installed beside this.
 * If your copy is not found as <dlpack/dlpack.h>, include it before any of kerf's. */
#pragma once

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#else
#include "kerf/third_party/dlpack.h"
#endif

/* The header names this code only from version 0.8 on. */
#if defined(DLPACK_VERSION) && DLPACK_VERSION < 80
enum { kDLBool = 6 }; /* NOLINT(readability-identifier-naming) */
#endif
