wp_layer(base LIBRARIES m)
