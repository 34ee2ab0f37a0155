# Unpacks CPack's tarball, and uses it through pkg-config.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
need(pkg-config)
make_scratch()

run(${CMAKE_CPACK_COMMAND} --config ${BUILD_DIR}/CPackConfig.cmake -G TGZ -B packages)
file(GLOB tarball ${scratch}/packages/kerf-${VERSION}-*.tar.gz)
file(ARCHIVE_EXTRACT INPUT ${tarball} DESTINATION ${scratch}/unpacked)
file(GLOB prefix ${scratch}/unpacked/*)

set(ENV{PKG_CONFIG_PATH} ${prefix}/${LIBDIR}/pkgconfig)
set(ENV{LD_LIBRARY_PATH} ${prefix}/${LIBDIR})
output_of(flags pkg-config --cflags --libs "kerf = ${VERSION}")
separate_arguments(flags UNIX_COMMAND "${flags}")
run(${COMPILER} -std=c++20 consumer/main.cpp -o cxx_consumer ${sanitize} ${flags})
run(${COMPILER} -x c -std=c99 -pedantic -Wall -Wextra -Werror consumer/main.c -o c_consumer ${sanitize} ${flags})
run(./cxx_consumer totals.json)
run(./c_consumer totals.json)

# A host that is built without exceptions can include the headers, and use try_run.
run(${COMPILER} -std=c++20 -fno-exceptions -fsyntax-only -x c++ ${prefix}/include/kerf/kerf.hpp -w ${flags})

# A host that has no DLPack header gets the one in the package. Only the compiler's own headers are in sight here.
output_of(builtin_headers ${COMPILER} -print-file-name=include)
run(${COMPILER} -x c -ffreestanding -nostdinc -isystem ${builtin_headers} -fsyntax-only ${prefix}/include/kerf/kerf.h
    -w ${flags})

execute_process(COMMAND ${COMPILER} -std=c++17 -fsyntax-only -Wfatal-errors ${scratch}/consumer/main.cpp ${flags}
                ERROR_VARIABLE first_error)
if(NOT first_error MATCHES "compile with -std=c[+][+]20")
  message(FATAL_ERROR "a compiler that is not in C++20 mode should be told so first, but got:\n${first_error}")
endif()
file(REMOVE_RECURSE ${scratch})
