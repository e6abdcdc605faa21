wp_layer(sample USES problem)
