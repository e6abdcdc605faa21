pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# tests/LAYER/test_NAME.c is a program that links that layer, and the other C files of its folder.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(program IN LISTS programs)
  get_filename_component(layer ${program} DIRECTORY)
  get_filename_component(name ${program} NAME_WE)
  string(REPLACE "test_" "test_${layer}_" target ${name})
  file(GLOB helpers CONFIGURE_DEPENDS ${layer}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  add_executable(${target} ${program} ${helpers})
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE wp_${layer} PkgConfig::cmocka)
  add_test(NAME ${target} COMMAND ${target})
endforeach()

# The examples fail if they miss the truth. Here they also meet the sanitizers.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/c/*.c)
foreach(example IN LISTS examples)
  get_filename_component(name ${example} NAME_WE)
  add_executable(example_${name} ${example})
  target_link_libraries(example_${name} PRIVATE wp_run)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()
