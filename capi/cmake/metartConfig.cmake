# What find_package(metart) reads, in PREFIX/lib/cmake/metart.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(metart_FOUND FALSE)
  set(metart_NOT_FOUND_MESSAGE "metart needs CMake 3.20 or later")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/metartTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/metartReflect.cmake")
_metart_import("${CMAKE_CURRENT_LIST_DIR}/../../..")
