file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB page_files CONFIGURE_DEPENDS page/*)
set(template ${CMAKE_CURRENT_BINARY_DIR}/template.c)
add_custom_command(OUTPUT ${template}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/page -DOUTPUT=${template}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${page_files} VERBATIM)
wp_layer(report SOURCES ${sources} ${template} USES instrument)
