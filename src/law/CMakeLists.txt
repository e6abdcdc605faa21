wp_layer(law USES backend)
