# metart_reflect() and metart_add_module(). docs/install.md describes them.

# A function keeps the policies of the place that defines it, whatever its caller asks for.
cmake_policy(VERSION 3.20...3.31)

include("${CMAKE_CURRENT_LIST_DIR}/metartLibraries.cmake")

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
  # A module is often named after its library.
  set(target ${name})
  if(TARGET ${name} OR name IN_LIST arg_LIBRARIES)
    set(target ${name}_module)
  endif()
  add_library(${target} MODULE)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  target_compile_features(${target} PRIVATE cxx_std_17)
  _metart_add_meta_objects(metart_add_module ${target})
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
  set(stem "${folder}/${target}Init${count}")

  set(arguments "")
  set(inputs "")
  _metart_add_headers(${headers})
  if(config)
    _metart_absolute(config)
    list(APPEND arguments "$<$<BOOL:${config}>:--config=${config}>")
    list(APPEND inputs "${config}")
  endif()
  list(APPEND arguments ${options})
  _metart_normalise_libraries(libraries)
  _metart_link(${target} "${libraries}")
  _metart_list_targets(${target} "${libraries}")
  list(APPEND inputs ${library_files})

  # A linker leaves out a library's objects unless something asks for one of their symbols.
  string(MAKE_C_IDENTIFIER "metart_keep_${PROJECT_NAME}_${target}_${count}" anchor)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "-Wl,--undefined=${anchor}")
  elseif(type STREQUAL "SHARED_LIBRARY")
    target_link_options(${target} INTERFACE "LINKER:--no-as-needed")
  endif()
  _metart_write_settings()

  # The draft is written by every run, and the source only if its text changes. So a library that
  # is rebuilt costs no compilation of the meta objects.
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/metartGenerate.cmake")
  add_custom_command(OUTPUT "${stem}.draft.cpp" BYPRODUCTS "${stem}.cpp"
    COMMAND "${CMAKE_COMMAND}" "-Dmetagen=$<TARGET_FILE:metart::metagen>" "-Dstem=${stem}"
      -P "${script}"
    DEPENDS "$<TARGET_FILE:metart::metagen>" "${script}" "${stem}.cmake" ${inputs}
    DEPFILE "${stem}.d"
    COMMENT "Generating meta objects for ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE "${stem}.cpp" "${stem}.draft.cpp")
  foreach(configuration "" ${CMAKE_CONFIGURATION_TYPES})
    string(REPLACE "$<CONFIG>" "${configuration}" file "${stem}")
    set_source_files_properties("${file}.cpp" "${file}.draft.cpp" TARGET_DIRECTORY ${target}
      PROPERTIES GENERATED TRUE SKIP_UNITY_BUILD_INCLUSION TRUE SKIP_AUTOGEN TRUE)
    set_source_files_properties("${file}.draft.cpp" TARGET_DIRECTORY ${target}
      PROPERTIES HEADER_FILE_ONLY TRUE)
  endforeach()

  # A custom command has a rule only in the folder that adds it.
  get_target_property(home ${target} BINARY_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    add_custom_target(${target}_metagen${count} DEPENDS "${stem}.draft.cpp")
    add_dependencies(${target} ${target}_metagen${count})
  endif()
endfunction()

# Fills in metartSettings.cmake.in from the variables of _metart_add_rule().
function(_metart_write_settings)
  # -DNDEBUG may change a layout.
  set(configuration_flags "")
  foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${configuration}" upper)
    string(APPEND configuration_flags "set(flags_${upper} [==[${CMAKE_CXX_FLAGS_${upper}}]==])\n")
  endforeach()
  set(current_folders "")
  if(CMAKE_INCLUDE_CURRENT_DIR)
    set(current_folders "$<TARGET_PROPERTY:BINARY_DIR>;$<TARGET_PROPERTY:SOURCE_DIR>")
  endif()

  # Only file(GENERATE) can read flags that depend on $<COMPILE_LANGUAGE>.
  file(READ "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/metartSettings.cmake.in" settings)
  string(CONFIGURE "${settings}" settings @ONLY)
  file(GENERATE OUTPUT "${stem}.cmake" CONTENT "${settings}"
    CONDITION "$<COMPILE_LANGUAGE:CXX>" TARGET ${target})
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
