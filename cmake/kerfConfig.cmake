# find_package(kerf) gives the target kerf::kerf.
include("${CMAKE_CURRENT_LIST_DIR}/kerfTargets.cmake")
