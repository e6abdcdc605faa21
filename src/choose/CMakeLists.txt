wp_layer(choose USES sample optimise)
