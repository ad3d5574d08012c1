# Runs `metagen` to write `${stem}.cpp`, with the flags that will compile it. A script for cmake -P.

cmake_minimum_required(VERSION 3.20...3.31)
include("${stem}.cmake")
set(draft "${stem}.draft.cpp")

separate_arguments(flags UNIX_COMMAND "${flags} ${flags_${configuration}}")

# CMake compiles with the latest standard that anything asks for. Where the compiler's default will
# do it gives no flag, so that one among the user's own decides.
list(FILTER features INCLUDE REGEX "^cxx_std_")
list(TRANSFORM features REPLACE "^cxx_std_" "")
if(standard)
  list(APPEND features ${standard})
else()
  list(APPEND features ${default_standard})
endif()
list(TRANSFORM features REPLACE "^98$" 03)
list(SORT features)
list(GET features -1 latest)
if(extensions STREQUAL "" OR extensions)
  set(dialect "-std=gnu++${latest}")
else()
  set(dialect "-std=c++${latest}")
endif()
if(standard OR latest GREATER default_standard)
  list(APPEND flags ${dialect})
else()
  list(PREPEND flags ${dialect})
endif()

foreach(option IN LISTS options)
  if(option MATCHES "^SHELL:(.*)")
    separate_arguments(option UNIX_COMMAND "${CMAKE_MATCH_1}")
  endif()
  list(APPEND flags ${option})
endforeach()

foreach(name includes definitions link_folders precompiled sysroot)
  list(REMOVE_ITEM ${name} "")
  list(REMOVE_DUPLICATES ${name})
endforeach()
list(TRANSFORM includes PREPEND -I)
list(TRANSFORM definitions PREPEND -D)
list(TRANSFORM link_folders PREPEND -L)
list(TRANSFORM precompiled REPLACE "^[<\"](.*)[>\"]$" "\\1")
list(TRANSFORM precompiled PREPEND -include)
list(TRANSFORM sysroot PREPEND --sysroot=)

# Each library, with all that it links in turn.
set(seen "")
while(NOT libraries STREQUAL "")
  list(POP_FRONT libraries library)
  if(library STREQUAL "" OR library IN_LIST seen)
    continue()
  endif()
  list(APPEND seen "${library}")
  if(DEFINED "files_of_${library}")
    list(APPEND libraries ${files_of_${library}} ${links_of_${library}})
  elseif(IS_ABSOLUTE "${library}")
    list(APPEND arguments "--library=${library}")
  elseif(library MATCHES "^-[lL]")
    list(APPEND arguments "${library}")
  elseif(library MATCHES "^[A-Za-z0-9_][A-Za-z0-9_.+-]*$")
    list(APPEND arguments "-l${library}")
  elseif(library MATCHES "^[^-].*,")
    # The members of a $<LINK_LIBRARY> or a $<LINK_GROUP>.
    string(REPLACE "," ";" members "${library}")
    list(APPEND libraries ${members})
  endif()
endwhile()

set(ENV{CXX} "${compiler}")
execute_process(
  COMMAND "${metagen}" -o "${draft}" --depfile "${stem}.d"
    ${definitions} ${includes} ${sysroot} ${flags} ${precompiled} ${link_folders} ${arguments}
  RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "metagen failed")
endif()

file(APPEND "${draft}"
  "\n// Named on the link line, so that this file is not left out of a static library.\n"
  "extern \"C\" const char ${anchor};\nconst char ${anchor} = 0;\n")
execute_process(COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${draft}" "${stem}.cpp"
  COMMAND_ERROR_IS_FATAL ANY)
