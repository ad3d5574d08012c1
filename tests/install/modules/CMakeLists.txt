# Modules over libraries that a project reaches in roundabout ways.
cmake_minimum_required(VERSION 3.20)
project(modules CXX)
find_package(metart REQUIRED)
string(APPEND CMAKE_CXX_FLAGS " -std=c++20")

# The order is wrong on purpose: `app` names a library that `shapes` has yet to add.
add_subdirectory(app)
add_subdirectory(shapes)

metart_add_module(shapes HEADERS square.h LIBRARIES shapes)

# A binary that the project does not build, behind an imported target.
add_library(vendor::archive STATIC IMPORTED)
set_target_properties(vendor::archive PROPERTIES IMPORTED_LOCATION "${PROJECT_SOURCE_DIR}/libvendor.a")
add_library(vendor::vendor INTERFACE IMPORTED)
set_target_properties(vendor::vendor PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/vendor"
  INTERFACE_LINK_LIBRARIES "$<$<NOT:$<PLATFORM_ID:Windows>>:vendor::archive;m>;$<$<PLATFORM_ID:Windows>:ws2_32>")

metart_add_module(both
  HEADERS "$<TARGET_PROPERTY:shapes,SOURCE_DIR>/include/square.h" meter.h
  LIBRARIES "$<$<BOOL:ON>:my::shapes>" optimized vendor::vendor debug vendor::vendor
  CONFIG "$<TARGET_PROPERTY:both,SOURCE_DIR>/class.cfg")
target_precompile_headers(both PRIVATE <cstdint>)
target_compile_options(both PRIVATE "SHELL:--param ssp-buffer-size=4")
