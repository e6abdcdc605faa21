pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)
wp_layer(problem USES krylov operator law LIBRARIES PkgConfig::jansson)
