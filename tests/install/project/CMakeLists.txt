# The awkward ways in which a project may use metart's CMake functions.
cmake_minimum_required(VERSION 3.10)
project(awkward LANGUAGES C CXX)
find_package(metart REQUIRED)
find_package(Threads REQUIRED)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXE_LINKER_FLAGS -Wl,--as-needed)

# Each of these flags changes a layout.
add_library(settings INTERFACE)
target_include_directories(settings INTERFACE include)
target_compile_definitions(settings INTERFACE "LABEL=\"two words\"" $<$<COMPILE_LANGUAGE:CXX>:WIDTH=3>)
target_compile_features(settings INTERFACE cxx_std_20)
target_compile_options(settings INTERFACE -Wall -Wextra -Werror -fshort-enums "SHELL:-D DEPTH=2")
target_link_libraries(settings INTERFACE Threads::Threads)

# Meta objects that nothing refers to, in a static library behind another.
add_library(meta STATIC empty.cpp)
metart_reflect(meta HEADERS gauge.h LIBRARIES gauge CONFIG class.cfg)
add_library(middle STATIC empty.cpp)
target_link_libraries(middle PRIVATE meta)

# The same, in a shared library that another folder fills.
add_library(shared_meta SHARED empty.cpp)
add_subdirectory(sub)

add_executable(main main.cpp)
target_link_libraries(main middle shared_meta)
metart_reflect(main HEADERS tinyxml2.h LIBRARIES tinyxml2 OPTIONS --only tinyxml2::XMLPrinter)

add_library(gauge STATIC gauge.cpp)
target_link_libraries(gauge PUBLIC settings)
