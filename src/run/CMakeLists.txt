# The top layer uses all the others.
file(GLOB layers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ../*/CMakeLists.txt)
list(TRANSFORM layers REPLACE "/.*" "")
list(REMOVE_ITEM layers run)
wp_layer(run USES ${layers})
target_compile_definitions(wp_run PRIVATE WP_VERSION="${PROJECT_VERSION}")
