# Runs `metagen` to write `source`, with the flags that will compile it. A script for cmake -P.

cmake_minimum_required(VERSION 3.20...3.31)
include("${source}.cmake")

# CMake compiles with the latest standard that anything asks for.
if(NOT standard)
  set(standard ${default_standard})
endif()
list(FILTER features INCLUDE REGEX "^cxx_std_")
list(TRANSFORM features REPLACE "^cxx_std_" "")
list(APPEND features ${standard})
list(REMOVE_ITEM features 98)
list(SORT features)
list(GET features -1 standard)
if(extensions STREQUAL "" OR extensions)
  set(dialect "-std=gnu++${standard}")
else()
  set(dialect "-std=c++${standard}")
endif()

foreach(name includes definitions link_folders)
  list(REMOVE_ITEM ${name} "")
  list(REMOVE_DUPLICATES ${name})
endforeach()
list(TRANSFORM includes PREPEND -I)
list(TRANSFORM definitions PREPEND -D)
list(TRANSFORM link_folders PREPEND -L)

separate_arguments(flags UNIX_COMMAND "${flags} ${flags_${configuration}}")
list(APPEND flags ${dialect})
foreach(option IN LISTS options)
  if(option MATCHES "^SHELL:(.*)")
    separate_arguments(option UNIX_COMMAND "${CMAKE_MATCH_1}")
  endif()
  list(APPEND flags ${option})
endforeach()

set(ENV{CXX} "${compiler}")
execute_process(
  COMMAND "${metagen}" -o "${source}" --depfile "${source}.d"
    ${definitions} ${includes} ${flags} ${link_folders} ${arguments}
  RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "metagen failed")
endif()

file(APPEND "${source}"
  "\n// Named on the link line, so that this file is not left out of a static library.\n"
  "extern \"C\" const char ${anchor};\nconst char ${anchor} = 0;\n")
