kerf_layer(dsl)
