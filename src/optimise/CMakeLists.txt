wp_layer(optimise USES problem)
