add_executable(wellposed_cli main.c help.c progress.c)
target_link_libraries(wellposed_cli PRIVATE wp_run)
set_target_properties(wellposed_cli PROPERTIES OUTPUT_NAME wellposed RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(wp_manual manual.c)
target_link_libraries(wp_manual PRIVATE wp_run)
set_target_properties(wp_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_custom_command(TARGET wp_manual POST_BUILD COMMAND wp_manual man > ${PROJECT_BINARY_DIR}/wellposed.1
  BYPRODUCTS ${PROJECT_BINARY_DIR}/wellposed.1)
