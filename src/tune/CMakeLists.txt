wp_layer(tune USES optimise sample)
