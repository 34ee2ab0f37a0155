/* The version of these headers, for C and C++. The build reads it from here. */
#pragma once

/* NOLINTBEGIN(modernize-macro-to-enum): they are for #if */
#define KERF_VERSION_MAJOR 0
#define KERF_VERSION_MINOR 2
#define KERF_VERSION_PATCH 0
/* NOLINTEND(modernize-macro-to-enum) */
#define KERF_VERSION "0.2.0"
