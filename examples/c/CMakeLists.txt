# A project of its own, built against the installed library.
cmake_minimum_required(VERSION 3.22)
project(wellposed_examples LANGUAGES C)

find_package(wellposed REQUIRED)

foreach(name deconv operator)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE wellposed::wellposed m)
endforeach()
