wp_layer(krylov USES backend)
