wp_layer(operator USES backend)
