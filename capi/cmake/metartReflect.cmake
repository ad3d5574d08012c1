# metart_reflect() and metart_add_module(). docs/install.md describes them.

# A function keeps the policies of the place that defines it, whatever its caller asks for.
cmake_policy(VERSION 3.20...3.31)

# metart_reflect(<target> HEADERS <header>... [LIBRARIES <library>...] [CONFIG <file>]
#                [OPTIONS <metagen option>...] [STATIC_RUNTIME])
function(metart_reflect target)
  cmake_parse_arguments(PARSE_ARGV 1 arg STATIC_RUNTIME CONFIG "HEADERS;LIBRARIES;OPTIONS")
  _metart_add_meta_objects(metart_reflect ${target})
  if(arg_STATIC_RUNTIME)
    _metart_link(${target} metart::static)
  else()
    _metart_link(${target} metart::metart)
  endif()
endfunction()

# metart_add_module(<name> HEADERS <header>... [LIBRARIES <library>...] [CONFIG <file>]
#                   [OPTIONS <metagen option>...])
function(metart_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" CONFIG "HEADERS;LIBRARIES;OPTIONS")
  add_library(${name} MODULE)
  set_target_properties(${name} PROPERTIES PREFIX "")
  target_compile_features(${name} PRIVATE cxx_std_17)
  _metart_add_meta_objects(metart_add_module ${name})
endfunction()

# Acts on the caller's arg_* variables at the end of this folder, when its flags and targets are
# all known.
function(_metart_add_meta_objects caller target)
  _metart_check_arguments(${caller} ${target})
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _metart_add_rule ${target}
    [==[${arg_HEADERS}]==] [==[${arg_LIBRARIES}]==] [==[${arg_CONFIG}]==] [==[${arg_OPTIONS}]==])")
endfunction()

function(_metart_add_rule target headers libraries config options)
  # One target may be given several sets of headers.
  set_property(TARGET ${target} APPEND PROPERTY METART_CALLS x)
  get_target_property(calls ${target} METART_CALLS)
  list(LENGTH calls count)
  string(REGEX REPLACE "^1$" "" count ${count})
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/metart")
  get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(is_multi_config)
    string(APPEND folder "/$<CONFIG>")
  endif()
  set(source "${folder}/${target}Init${count}.cpp")

  set(arguments "")
  set(inputs "")
  _metart_add_headers(${headers})
  if(config)
    get_filename_component(config "${config}" ABSOLUTE)
    list(APPEND arguments --config "${config}")
    list(APPEND inputs "${config}")
  endif()
  _metart_add_libraries(${target} ${libraries})
  list(APPEND arguments ${options})

  # A linker leaves out a library's objects unless something asks for one of their symbols.
  string(MAKE_C_IDENTIFIER "metart_keep_${PROJECT_NAME}_${target}_${count}" anchor)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "-Wl,--undefined=${anchor}")
  elseif(type STREQUAL "SHARED_LIBRARY")
    target_link_options(${target} INTERFACE "LINKER:--no-as-needed")
  endif()

  # Only file(GENERATE) can read flags that depend on $<COMPILE_LANGUAGE>.
  file(READ "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/metartSettings.cmake.in" settings)
  _metart_configuration_flags(configuration_flags)
  string(CONFIGURE "${settings}" settings @ONLY)
  file(GENERATE OUTPUT "${source}.cmake" CONTENT "${settings}"
    CONDITION "$<COMPILE_LANGUAGE:CXX>" TARGET ${target})

  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/metartGenerate.cmake")
  add_custom_command(OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-Dmetagen=$<TARGET_FILE:metart::metagen>" "-Dsource=${source}"
      -P "${script}"
    DEPENDS "$<TARGET_FILE:metart::metagen>" "${script}" "${source}.cmake" ${inputs}
    DEPFILE "${source}.d"
    COMMENT "Generating meta objects for ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE "${source}")
  foreach(configuration "" ${CMAKE_CONFIGURATION_TYPES})
    string(REPLACE "$<CONFIG>" "${configuration}" file "${source}")
    set_source_files_properties("${file}" TARGET_DIRECTORY ${target} PROPERTIES
      GENERATED TRUE SKIP_UNITY_BUILD_INCLUSION TRUE SKIP_AUTOGEN TRUE)
  endforeach()

  # A custom command has a rule only in the folder that adds it.
  get_target_property(home ${target} BINARY_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    add_custom_target(${target}_metagen${count} DEPENDS "${source}")
    add_dependencies(${target} ${target}_metagen${count})
  endif()
endfunction()

function(_metart_check_arguments caller target)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "${caller}: there is no target `${target}`: "
      "call add_executable() or add_library() first")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    list(GET arg_UNPARSED_ARGUMENTS 0 word)
    message(FATAL_ERROR "${caller}: `${word}` follows none of HEADERS, LIBRARIES, CONFIG and OPTIONS")
  elseif(NOT arg_HEADERS)
    message(FATAL_ERROR "${caller}: name at least one header after HEADERS")
  elseif(target IN_LIST arg_LIBRARIES)
    message(FATAL_ERROR "${caller}: `${target}` cannot be among its own LIBRARIES: leave it out")
  elseif(NOT CMAKE_CXX_COMPILER_LOADED)
    message(FATAL_ERROR "${caller}: meta objects are C++: add CXX to the languages of project()")
  endif()
  get_target_property(type ${target} TYPE)
  get_target_property(is_imported ${target} IMPORTED)
  if(is_imported OR type MATCHES "INTERFACE_LIBRARY|UTILITY")
    message(FATAL_ERROR "${caller}: `${target}` compiles nothing, so it cannot hold meta objects: "
      "name your own program or library first, and `${target}` after LIBRARIES")
  endif()
endfunction()

# Adds headers to the caller's `arguments` and `inputs`. metagen looks up one that is no file here.
function(_metart_add_headers)
  foreach(header IN LISTS ARGN)
    get_filename_component(path "${header}" ABSOLUTE)
    if(IS_ABSOLUTE "${header}" OR EXISTS "${path}")
      set(header "${path}")
      list(APPEND inputs "${path}")
    endif()
    list(APPEND arguments "${header}")
  endforeach()
  set(arguments "${arguments}" PARENT_SCOPE)
  set(inputs "${inputs}" PARENT_SCOPE)
endfunction()

# Links libraries to a target, and adds them to the caller's `arguments` and `inputs`, with all
# that they link in turn.
function(_metart_add_libraries target)
  set(pending "")
  foreach(library IN LISTS ARGN)
    if(NOT TARGET "${library}" AND library MATCHES "^[^-$].*\\.(a|o|so[.0-9]*)$")
      get_filename_component(library "${library}" ABSOLUTE)
    endif()
    _metart_link(${target} "${library}")
    list(APPEND pending "${library}")
  endforeach()

  set(seen "")
  while(pending)
    list(POP_FRONT pending library)
    string(REGEX REPLACE "^\\$<(LINK_ONLY|BUILD_INTERFACE):(.*)>$" "\\2" library "${library}")
    if(library IN_LIST seen)
      continue()
    endif()
    list(APPEND seen "${library}")

    if(TARGET "${library}")
      get_target_property(type ${library} TYPE)
      if(type STREQUAL "OBJECT_LIBRARY")
        list(APPEND arguments "--library=$<JOIN:$<TARGET_OBJECTS:${library}>,;--library=>")
        list(APPEND inputs ${library} "$<TARGET_OBJECTS:${library}>")
      elseif(NOT type STREQUAL "INTERFACE_LIBRARY")
        list(APPEND arguments "--library=$<TARGET_FILE:${library}>")
        list(APPEND inputs "$<TARGET_FILE:${library}>")
      endif()
      get_property(linked TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND pending ${linked})
    elseif(IS_ABSOLUTE "${library}")
      list(APPEND arguments "--library=${library}")
      list(APPEND inputs "${library}")
    elseif(library MATCHES "^-[lL]")
      list(APPEND arguments "${library}")
    elseif(library MATCHES "^[A-Za-z0-9_][A-Za-z0-9_.+-]*$")
      list(APPEND arguments "-l${library}")
    endif()
  endwhile()
  set(arguments "${arguments}" PARENT_SCOPE)
  set(inputs "${inputs}" PARENT_SCOPE)
endfunction()

# Links publicly. target_link_libraries() would bind the user to one of its two signatures.
function(_metart_link target library)
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${library}")
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${library}")
endfunction()

# An expression for CMAKE_CXX_FLAGS_<CONFIG>, where -DNDEBUG may change a layout.
function(_metart_configuration_flags result)
  set(code "")
  foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${configuration}" upper)
    string(APPEND code "set(flags_${upper} [==[${CMAKE_CXX_FLAGS_${upper}}]==])\n")
  endforeach()
  set(${result} "${code}" PARENT_SCOPE)
endfunction()
