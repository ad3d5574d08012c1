# cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(bstree_sample LANGUAGES CXX)

find_package(metart 0.1 REQUIRED)

# The third party's library.
add_library(bstree_library STATIC bstree.cpp)

# A program with the meta objects linked in.
add_executable(words main.cpp)
metart_reflect(words HEADERS bstree.h LIBRARIES bstree_library)

# bstree.so, for metart::load(), runclass and Python.
metart_add_module(bstree HEADERS bstree.h LIBRARIES bstree_library)
