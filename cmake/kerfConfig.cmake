# find_package(kerf) gives the targets kerf::kerf, kerf::command and, if that was built, kerf::onnx, and the
# function kerf_add_bundle.
include("${CMAKE_CURRENT_LIST_DIR}/kerfTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/kerfAddBundle.cmake")
