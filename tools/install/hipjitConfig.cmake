# Gives the library hipjit::hipjit and the command hipjit::command, wherever the prefix has been moved.
if(NOT TARGET hipjit::hipjit)
  get_filename_component(_hipjit_prefix "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
  get_filename_component(_hipjit_prefix "${_hipjit_prefix}/../../../.." ABSOLUTE)

  add_library(hipjit::hipjit SHARED IMPORTED)
  set_target_properties(hipjit::hipjit PROPERTIES
    IMPORTED_LOCATION "${_hipjit_prefix}/lib/libhipjit.so.@VERSION@"
    IMPORTED_SONAME libhipjit.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_hipjit_prefix}/include")
  # A project in C alone knows no C++ features.
  if(CMAKE_CXX_COMPILER_LOADED)
    set_target_properties(hipjit::hipjit PROPERTIES INTERFACE_COMPILE_FEATURES cxx_std_20)
  endif()

  add_executable(hipjit::command IMPORTED)
  set_target_properties(hipjit::command PROPERTIES IMPORTED_LOCATION "${_hipjit_prefix}/bin/hipjit")
  unset(_hipjit_prefix)
endif()
