wp_layer(instrument USES problem optimise sample io)
