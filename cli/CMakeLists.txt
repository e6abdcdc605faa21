add_executable(wellposed_cli main.c help.c progress.c)
target_link_libraries(wellposed_cli PRIVATE wp_run)
set_target_properties(wellposed_cli PROPERTIES OUTPUT_NAME wellposed RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
