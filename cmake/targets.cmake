# The same programs and libraries as in hipjit/BUILD.bazel, which gives the reasons for their flags.

# Sets the variable to the files below hipjit/ that match the patterns, in any subfolder.
function(hipjit_glob variable)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/hipjit/")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} "${files}" PARENT_SCOPE)
endfunction()

# Has a target compile the files of a few folders as one translation unit, for the reason that unity_library() in Bazel
# gives.
function(hipjit_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cc$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(REGEX REPLACE "^hipjit/(cache/remote|cache|compile/amd|compile|engine|api).*" "\\1" folder "${folder}")
    string(REGEX REPLACE "^hipjit/(admin|tune|warm|loaded)$" "features" folder "${folder}")
    string(REGEX REPLACE "^hipjit/(launch|driver|host).*" "devices" folder "${folder}")
    string(REGEX REPLACE "^hipjit/(base|code|artifact)$" "foundation" folder "${folder}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

hipjit_glob(observer_sources compile/deps/observer/observer.cc)
hipjit_glob(worker_sources worker/process/*.cc engine/worker_program/worker_main.cc)
hipjit_glob(interposer_sources interpose/interposer/*.cc)
hipjit_glob(run_sources interpose/*.cc)
hipjit_glob(mlir_sources mlir/*.cc)
hipjit_glob(library_sources *.cc)
list(REMOVE_ITEM library_sources ${observer_sources} ${worker_sources} ${run_sources} ${mlir_sources})
list(REMOVE_ITEM run_sources ${interposer_sources})
file(GLOB command_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tools/command/*.cc")

include_directories("${PROJECT_SOURCE_DIR}")
include_directories(SYSTEM ${hipjit_include_folders})
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
add_link_options(LINKER:--as-needed)

# For code that runs inside other people's programs. It defines functions of the C library, which LTO would confuse
# with the real ones.
function(hipjit_leave_uninstrumented target)
  target_compile_options(${target} PRIVATE -fno-sanitize=all -fno-lto)
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

add_library(hipjit_observer MODULE ${observer_sources})
hipjit_leave_uninstrumented(hipjit_observer)
target_compile_options(hipjit_observer PRIVATE -fno-exceptions -O2)
target_link_options(hipjit_observer PRIVATE -fno-sanitize=all -nodefaultlibs LINKER:-soname,hipjit-observer.so)
target_link_libraries(hipjit_observer PRIVATE -ldl -lc -lgcc)
hipjit_embed_target(observer_image hipjit_observer)
hipjit_embed_headers()

add_library(hipjit_interposer MODULE ${interposer_sources})
hipjit_compile_by_folder(hipjit_interposer)
hipjit_leave_uninstrumented(hipjit_interposer)
target_compile_options(hipjit_interposer PRIVATE -fno-exceptions)
target_link_options(hipjit_interposer PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc
                    LINKER:-z,defs,-z,now,--gc-sections,--exclude-libs,ALL)
target_link_libraries(hipjit_interposer PRIVATE -ldl)
hipjit_embed_target(interposer_image hipjit_interposer)

# The sources are compiled once. The worker takes those that it needs, and the library all of them and the worker.
add_library(hipjit_objects OBJECT ${library_sources})
hipjit_compile_by_folder(hipjit_objects)
target_precompile_headers(hipjit_objects PRIVATE <algorithm> <chrono> <functional> <future> <map> <memory> <string>)
set(objects $<TARGET_OBJECTS:hipjit_objects> $<TARGET_OBJECTS:hipjit_observer_image>
            $<TARGET_OBJECTS:hipjit_bundled_headers>)
add_library(hipjit_for_worker STATIC ${objects})

add_executable(hipjit_worker ${worker_sources} ${observer_sources})
hipjit_compile_by_folder(hipjit_worker)
hipjit_leave_uninstrumented(hipjit_worker)
set_target_properties(hipjit_worker PROPERTIES OUTPUT_NAME hipjit-worker)
target_link_options(hipjit_worker PRIVATE LINKER:--export-dynamic
                    "-Wl,--version-script=${PROJECT_SOURCE_DIR}/hipjit/worker/worker.lds")
target_link_libraries(hipjit_worker PRIVATE hipjit_for_worker ${hipjit_program_libraries})
hipjit_embed_target(worker_image hipjit_worker)
list(APPEND objects $<TARGET_OBJECTS:hipjit_worker_image>)

# Nothing refers to the function that registers the remote backends, so the linker is told to keep it.
add_library(hipjit_static STATIC ${objects})
set(hipjit_static_flags -Wl,--undefined=hipjit_register_remote_backends ${hipjit_libraries})
target_link_libraries(hipjit_static PRIVATE ${hipjit_static_flags})

if(HIPJIT_SHARED)
  set(hipjit_library hipjit_shared)
  set_target_properties(hipjit_static PROPERTIES EXPORT_NAME static)
  add_library(hipjit_shared SHARED ${objects})
  set_target_properties(hipjit_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
  target_link_options(hipjit_shared PRIVATE LINKER:-z,defs,-z,nodelete
                      "-Wl,--version-script=${PROJECT_SOURCE_DIR}/tools/install/exports.lds")
  target_link_libraries(hipjit_shared PRIVATE ${hipjit_libraries})
else()
  set(hipjit_library hipjit_static)
endif()
set_target_properties(${hipjit_library} PROPERTIES EXPORT_NAME hipjit)
set(hipjit_own_libraries ${hipjit_library} hipjit_static)
list(REMOVE_DUPLICATES hipjit_own_libraries)
foreach(library IN LISTS hipjit_own_libraries)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME hipjit LINKER_LANGUAGE CXX)
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
                             "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_compile_features(${library} INTERFACE $<BUILD_INTERFACE:cxx_std_20>)
endforeach()
add_library(hipjit::hipjit ALIAS ${hipjit_library})
add_library(hipjit::static ALIAS hipjit_static)

# For users of the C API, who need not compile as C++20.
add_library(hipjit_c INTERFACE)
target_link_libraries(hipjit_c INTERFACE $<LINK_ONLY:${hipjit_library}>)
target_include_directories(hipjit_c INTERFACE "${PROJECT_SOURCE_DIR}")
add_library(hipjit::c ALIAS hipjit_c)

add_executable(hipjit_command ${command_sources} ${run_sources} $<TARGET_OBJECTS:hipjit_interposer_image>)
hipjit_compile_by_folder(hipjit_command)
# It spends its time in the library. Its own code parses arguments and prints JSON, which is slow to optimise.
target_compile_options(hipjit_command PRIVATE $<$<CONFIG:Release>:-O1>)
add_executable(hipjit::command ALIAS hipjit_command)
set_target_properties(hipjit_command PROPERTIES OUTPUT_NAME hipjit EXPORT_NAME command)
target_link_libraries(hipjit_command PRIVATE hipjit_static ${hipjit_program_libraries})

add_library(hipjit_mlir SHARED ${mlir_sources})
hipjit_compile_by_folder(hipjit_mlir)
target_link_options(hipjit_mlir PRIVATE LINKER:-z,defs,-z,nodelete
                    "-Wl,--version-script=${PROJECT_SOURCE_DIR}/hipjit/mlir/exports.lds")
target_link_libraries(hipjit_mlir PRIVATE hipjit_static)

# A project that only uses hipjit builds these two when it depends on them.
if(NOT HIPJIT_INSTALL)
  set_target_properties(hipjit_command hipjit_mlir PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
