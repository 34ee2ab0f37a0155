kerf_layer(codegen)
target_link_libraries(kerf_codegen PUBLIC kerf_dsl)

file(GLOB skeletons CONFIGURE_DEPENDS device/*.cuh families/*/*.cuh)
kerf_embed(kerf_codegen kerf::codegen::device_headers codegen/device_headers.hpp ${skeletons})
