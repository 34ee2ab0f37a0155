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
file(REMOVE_RECURSE ${scratch})
