# Installs the build, moves the prefix, and uses it through find_package.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
make_scratch()

set(prefix "${scratch}/moved prefix")
run(${CMAKE_COMMAND} --install ${BUILD_DIR} --prefix ${scratch}/prefix)
file(RENAME ${scratch}/prefix ${prefix})
consume_package(${prefix})

# A host often holds an LLVM or fmt of its own, which ours must neither replace nor call.
file(GLOB libraries ${prefix}/${LIBDIR}/*.so)
output_of(symbols ${NM} --dynamic --demangle ${libraries})
string(REGEX MATCHALL "[^\n]*(llvm::|LLVM|fmt::)[^\n]*\n" leaked "${symbols}")
if(leaked)
  message(FATAL_ERROR "the libraries have dynamic symbols of their dependencies:\n" ${leaked})
endif()

# The library in the build folder would serve as well, so ask which one is found.
function(check_loads_installed_library program)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR library
       PRE_INCLUDE_REGEXES "^libkerf[.]" PRE_EXCLUDE_REGEXES ".")
  string(REGEX MATCH "^0[.][0-9]+|^[0-9]+" abi ${VERSION})
  cmake_path(NORMAL_PATH library)
  if(NOT library STREQUAL "${prefix}/${LIBDIR}/libkerf.so.${abi}")
    message(FATAL_ERROR "${program} loads ${library}, not libkerf.so.${abi} of its prefix")
  endif()
endfunction()

check_loads_installed_library(${scratch}/build/c_consumer)
if(PROGRAMS)
  check_loads_installed_library(${prefix}/${BINDIR}/kerf-example-demo)
  run(${prefix}/${BINDIR}/kerf-example-demo --help)
  run(${prefix}/${BINDIR}/kerf-bench --help)
  run(${prefix}/${BINDIR}/kerf explain totals.json)
endif()
file(REMOVE_RECURSE ${scratch})
