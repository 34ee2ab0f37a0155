# find_package(kerf) gives the target kerf::kerf, and kerf::onnx if that was built.
include("${CMAKE_CURRENT_LIST_DIR}/kerfTargets.cmake")
