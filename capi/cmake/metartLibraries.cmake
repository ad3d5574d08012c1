# What LIBRARIES stands for. Generator expressions decide that only once the build is generated, so
# this lists each target that may be among them, and metartGenerate.cmake follows the links.

# Makes the path in a variable absolute, unless a generator expression begins it.
function(_metart_absolute variable)
  if(NOT ${variable} MATCHES "^\\$<")
    get_filename_component(path "${${variable}}" ABSOLUTE)
    set(${variable} "${path}" PARENT_SCOPE)
  endif()
endfunction()

# Rewrites the list in a variable as the property LINK_LIBRARIES takes it.
function(_metart_normalise_libraries variable)
  set(result "")
  foreach(library IN LISTS ${variable})
    if(NOT TARGET "${library}" AND library MATCHES "^[^-].*\\.(a|o|so[.0-9]*)$")
      _metart_absolute(library)
    endif()
    list(APPEND result "${library}")
  endforeach()
  # Find modules still give these keywords.
  string(REGEX REPLACE "(^|;)debug;([^;]+)" "\\1$<$<CONFIG:Debug>:\\2>" result "${result}")
  string(REGEX REPLACE "(^|;)optimized;([^;]+)" "\\1$<$<NOT:$<CONFIG:Debug>>:\\2>" result "${result}")
  list(REMOVE_ITEM result general)
  set(${variable} "${result}" PARENT_SCOPE)
endfunction()

# Links publicly. target_link_libraries() would bind the user to one of its two signatures.
function(_metart_link target libraries)
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
endfunction()

# Takes the expressions that only a link line may hold out of the list in a variable.
function(_metart_plain_links variable)
  string(REGEX REPLACE "\\$<(LINK_ONLY:|LINK_LIBRARY:[^,]*,|LINK_GROUP:[^,]*,)" "$<1:" links "${${variable}}")
  string(REGEX REPLACE "\\$<LINK_(LANGUAGE|LANG_AND_ID):" "$<COMPILE_\\1:" links "${links}")
  set(${variable} "${links}" PARENT_SCOPE)
endfunction()

# The words of a link list, outside its paths, that could name a target.
function(_metart_names_in links result)
  string(REGEX REPLACE "/[^;>]*" "" links "${links}")
  string(REGEX MATCHALL "[A-Za-z0-9_][A-Za-z0-9_.+-]*(::[A-Za-z0-9_.+-]+)*" names "${links}")
  set(${result} "${names}" PARENT_SCOPE)
endfunction()

# Sets three variables of the caller:
#   libraries_named   `libraries`, fit to be evaluated
#   library_table     code that sets files_of_T and links_of_T for each target T that they may lead to
#   library_files     what must be built before metagen runs
function(_metart_list_targets target libraries)
  _metart_plain_links(libraries)
  _metart_names_in("${libraries}" pending)
  get_target_property(own_type ${target} TYPE)
  set(seen ${target})
  set(table "set(files_of_${target} \"\")\n")
  set(all_files "")
  while(NOT pending STREQUAL "")
    list(POP_FRONT pending name)
    if(name IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${name})

    if(TARGET ${name})
      get_target_property(type ${name} TYPE)
      get_property(links TARGET ${name} PROPERTY INTERFACE_LINK_LIBRARIES)
    elseif(name IN_LIST libraries)
      # A folder that comes later may yet add it.
      set(type LATER_LIBRARY)
      set(links "")
    else()
      continue()
    endif()
    if(NOT type MATCHES "_LIBRARY$")
      continue()
    endif()

    _metart_files_of(${name} files)
    _metart_plain_links(links)
    string(APPEND table "$<$<TARGET_EXISTS:${name}>:"
      "set(files_of_${name} [==[${files}]==])\nset(links_of_${name} [==[${links}]==])\n>")
    _metart_names_in("${links}" names)
    list(APPEND pending ${names})

    # The depfile names the files of imported targets, and only those that are in use.
    set(is_imported FALSE)
    if(TARGET ${name})
      get_target_property(is_imported ${name} IMPORTED)
    endif()
    if(NOT is_imported)
      list(APPEND all_files "${files}")
      if(type STREQUAL "OBJECT_LIBRARY")
        list(APPEND all_files ${name})
      endif()
      if(own_type MATCHES "MODULE|SHARED" AND type MATCHES "STATIC|OBJECT")
        _metart_position_independent(${name})
      endif()
    endif()
  endwhile()
  set(libraries_named "${libraries}" PARENT_SCOPE)
  set(library_table "${table}" PARENT_SCOPE)
  set(library_files "${all_files}" PARENT_SCOPE)
endfunction()

# An expression for the files that hold a library's code. It is empty for a name that is no target.
function(_metart_files_of name result)
  set(type "$<TARGET_PROPERTY:${name},TYPE>")
  set(objects "$<$<STREQUAL:${type},OBJECT_LIBRARY>:$<TARGET_OBJECTS:${name}>>")
  set(has_file "$<NOT:$<OR:$<STREQUAL:${type},OBJECT_LIBRARY>,$<STREQUAL:${type},INTERFACE_LIBRARY>>>")
  set(${result} "$<$<TARGET_EXISTS:${name}>:${objects}$<${has_file}:$<TARGET_FILE:${name}>>>" PARENT_SCOPE)
endfunction()

# Code that goes into a module must be position-independent. A project's own choice stands.
function(_metart_position_independent library)
  get_target_property(real ${library} ALIASED_TARGET)
  if(real)
    set(library ${real})
  endif()
  get_property(is_chosen TARGET ${library} PROPERTY POSITION_INDEPENDENT_CODE SET)
  if(NOT is_chosen)
    set_property(TARGET ${library} PROPERTY POSITION_INDEPENDENT_CODE ON)
  endif()
endfunction()
