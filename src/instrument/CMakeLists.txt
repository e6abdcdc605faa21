wp_layer(instrument USES problem io)
