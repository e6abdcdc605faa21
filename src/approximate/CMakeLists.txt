wp_layer(approximate USES optimise sample)
