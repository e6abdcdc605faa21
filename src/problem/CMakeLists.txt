wp_layer(problem USES krylov operator law)
