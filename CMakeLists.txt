# Lets another CMake project build metart, through FetchContent or add_subdirectory(), and then
# use it as it would after find_package(metart).

cmake_minimum_required(VERSION 3.20...3.31)
project(metart LANGUAGES NONE)

option(METART_DEBUG "Build metart without optimisation, which is quicker" OFF)
set(METART_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds metart")

set(prefix "${PROJECT_BINARY_DIR}/prefix")
# An imported target's include folder must exist before anything is built.
file(MAKE_DIRECTORY "${prefix}/include")
include(capi/cmake/metartTargets.cmake)
include(capi/cmake/metartReflect.cmake)
_metart_import("${prefix}")

file(GLOB_RECURSE sources LIST_DIRECTORIES FALSE
  capi/* generator/src/* metart/src/* model/src/* remote/src/* runclass/src/* runclass/page/* support/src/* ustream/src/*)
file(GLOB_RECURSE headers RELATIVE "${PROJECT_SOURCE_DIR}/capi" capi/include/*)
set(products bin/metagen bin/runclass bin/ustream lib/libmetart.a lib/libmetart.so lib/libmetart_remote.so ${headers})
list(TRANSFORM products PREPEND "${prefix}/")
if(METART_DEBUG)
  set(profile --debug)
endif()

add_custom_command(OUTPUT installed.stamp
  COMMAND "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS "CARGO_TARGET_DIR=${METART_CARGO_TARGET_DIR}"
    "${PROJECT_SOURCE_DIR}/scripts/install" ${profile} "${prefix}"
  COMMAND "${CMAKE_COMMAND}" -E touch installed.stamp
  BYPRODUCTS ${products}
  DEPENDS Cargo.lock ${sources}
  COMMENT "Building metart with Cargo"
  USES_TERMINAL VERBATIM)
add_custom_target(metart_build ALL DEPENDS installed.stamp)
foreach(target metart static remote metagen runclass ustream)
  add_dependencies(metart::${target} metart_build)
endforeach()
