add_library(shapes STATIC square.cpp)
add_library(my::shapes ALIAS shapes)
target_include_directories(shapes PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>")
