kerf_layer(support)
