find_package(Threads REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)
wp_layer(base LIBRARIES m Threads::Threads PkgConfig::jansson)
