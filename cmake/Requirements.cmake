# Names everything that is missing at once, with the command that installs it.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "wellposed needs GCC 12 or later, or Clang; name one in the environment variable CC")
endif()

set(missing "")
find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing pkgconf)
endif()

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
if(NOT RANDOM123_INCLUDE_DIR)
  list(APPEND missing librandom123-dev)
endif()

file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages.txt libraries REGEX "^build [^ ]+ [^ ]+$")
foreach(library IN LISTS libraries)
  string(REPLACE " " ";" words ${library})
  list(GET words 1 package)
  list(GET words 2 module)
  string(REPLACE ">=" " >= " module ${module})
  execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --exists ${module} RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    list(APPEND missing ${package})
  endif()
endforeach()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR
    "wellposed needs libraries that are missing or too old. On Debian 12, Ubuntu 24.04 or later, run\n"
    "  sudo apt-get install ${missing}\n"
    "Elsewhere, install the same libraries with their headers.")
endif()
