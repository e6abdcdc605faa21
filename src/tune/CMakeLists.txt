wp_layer(tune USES approximate io)
