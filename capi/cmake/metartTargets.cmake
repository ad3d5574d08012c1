# The imported targets of an installed metart.

# Defines metart::metart, metart::static, and a target for each command.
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

  set_target_properties(metart::metart metart::static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17)

  foreach(command metagen runclass ustream)
    add_executable(metart::${command} IMPORTED GLOBAL)
    set_target_properties(metart::${command} PROPERTIES IMPORTED_LOCATION "${prefix}/bin/${command}")
  endforeach()
endfunction()
