# bench/NAME.c is the program bench_NAME, and may use any layer.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)

# FFTW is only a peer to be timed against.
pkg_check_modules(fftw QUIET IMPORTED_TARGET fftw3f)
if(fftw_FOUND)
  set(fft_peers PkgConfig::fftw)
  set(sim_peers PkgConfig::fftw)
else()
  list(REMOVE_ITEM programs fft.c sim.c)
endif()

list(TRANSFORM layers REPLACE "^.*/([^/]+)/CMakeLists.txt$" "wp_\\1" OUTPUT_VARIABLE libraries)
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  add_executable(bench_${name} ${program})
  target_link_libraries(bench_${name} PRIVATE ${libraries} ${${name}_peers})
endforeach()
