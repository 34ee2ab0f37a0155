kerf_layer(dsl)
target_link_libraries(kerf_dsl PUBLIC kerf_support)
