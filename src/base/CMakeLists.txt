find_package(Threads REQUIRED)
wp_layer(base LIBRARIES m Threads::Threads)
