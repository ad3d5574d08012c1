# The imported targets of an installed metart.

# Defines metart::metart, metart::static, metart::remote, and a target for each command.
function(_metart_import prefix)
  if(TARGET metart::metart)
    return()
  endif()
  get_filename_component(prefix "${prefix}" ABSOLUTE)

  add_library(metart::metart SHARED IMPORTED GLOBAL)
  set_target_properties(metart::metart PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libmetart.so"
    IMPORTED_SONAME libmetart.so)

  add_library(metart::static STATIC IMPORTED GLOBAL)
  set_target_properties(metart::static PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libmetart.a"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m")

  # It holds the runtime too, and has to come before any other copy, as a link option does.
  add_library(metart::remote SHARED IMPORTED GLOBAL)
  set_target_properties(metart::remote PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libmetart_remote.so"
    IMPORTED_SONAME libmetart_remote.so
    INTERFACE_LINK_OPTIONS
      "LINKER:--push-state,--no-as-needed;${prefix}/lib/libmetart_remote.so;LINKER:--pop-state")

  set_target_properties(metart::metart metart::static metart::remote PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17)

  foreach(command metagen runclass ustream)
    add_executable(metart::${command} IMPORTED GLOBAL)
    set_target_properties(metart::${command} PROPERTIES IMPORTED_LOCATION "${prefix}/bin/${command}")
  endforeach()
endfunction()
