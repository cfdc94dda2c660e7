# A layer is a folder of the program, with the subfolders that have no CMakeLists.txt of their own.
# It is compiled without the project's root on its include path. It sees links to its own headers
# and to those of the layers that it uses, so an include against the flow does not compile.

set(layer_headers "${PROJECT_BINARY_DIR}/layers")
file(REMOVE_RECURSE "${layer_headers}")

# What every layer may use.
add_library(common_libraries INTERFACE)
target_link_libraries(common_libraries INTERFACE ${common_libraries})

# Much of a unit's time goes on parsing headers. The first set serves any layer, and the second
# those that use the layer `result`. A layer takes the set that `precompiled_headers` names.
set(model_headers
  <algorithm> <array> <chrono> <cmath> <filesystem> <fstream> <functional> <map> <memory> <mutex>
  <optional> <ranges> <set> <span> <string> <thread> <vector> <fmt/format.h> <fmt/ranges.h>
  <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/functional/function_ref.h> <absl/strings/match.h> <absl/strings/str_split.h>
  <trace_schema/model/rank_record.h> <trace_schema/model/status.h> <trace_schema/model/workload.h>)
set(result_headers ${model_headers} <trace_schema/link/checked_job.h> <replay/plan/planner.h>
  <replay/result/run_result.h>)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cc" CONTENT "")
foreach(headers model_headers result_headers)
  add_library(${headers} OBJECT "${PROJECT_BINARY_DIR}/empty.cc")
  target_link_libraries(${headers} PRIVATE common_libraries)
  target_include_directories(${headers} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_precompile_headers(${headers} PRIVATE ${${headers}})
endforeach()
set(precompiled_headers model_headers)

# Sets `result` to the sources and headers of the current layer, from the project's root.
function(commreplay_layer_files result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" *.cc *.h)
  file(GLOB_RECURSE others RELATIVE "${PROJECT_SOURCE_DIR}" */CMakeLists.txt)
  file(RELATIVE_PATH own "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_LIST_FILE}")
  list(REMOVE_ITEM others "${own}")
  foreach(other IN LISTS others)
    get_filename_component(folder "${other}" DIRECTORY)
    list(FILTER files EXCLUDE REGEX "^${folder}/")
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# commreplay_compile_together(TARGET SOURCES source... [APART folder...] [UNTIMED])
# Adds the sources to the target as one unit, since most of the time goes on the templates that they
# share. So their private names must differ. A subfolder that is APART is a unit of its own, which
# keeps each near half a minute. UNTIMED code, which runs neither in an iteration nor while traces
# are read, is optimised less and so compiles a quarter sooner.
function(commreplay_compile_together target)
  cmake_parse_arguments(arg "UNTIMED" "" "SOURCES;APART" ${ARGN})
  # From GCC 13 on, a header that was precompiled at -O2 does not serve at -O1.
  if(arg_UNTIMED AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13 AND NOT COMMREPLAY_SANITIZE)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  file(RELATIVE_PATH layer "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  foreach(source IN LISTS arg_SOURCES)
    set(group ${target})
    foreach(folder IN LISTS arg_APART)
      if(source MATCHES "^${layer}/${folder}/")
        set(group ${target}_${folder})
      endif()
    endforeach()
    set_source_files_properties("${PROJECT_SOURCE_DIR}/${source}" PROPERTIES UNITY_GROUP ${group})
    target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/${source}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${COMMREPLAY_UNITY} UNITY_BUILD_MODE GROUP)
  target_precompile_headers(${target} REUSE_FROM ${precompiled_headers})
endfunction()

# commreplay_layer(NAME [USES layer...] [PRIVATE target...] [ONLY regex] [EXCEPT regex]
#                  [APART folder...] [UNTIMED])
# Makes the current folder a layer of the library that `layer_library` names. The layers above it
# see what it USES too, but not the PRIVATE layers and libraries. The patterns select sources.
function(commreplay_layer name)
  cmake_parse_arguments(arg "UNTIMED" "ONLY;EXCEPT" "USES;PRIVATE;APART" ${ARGN})
  commreplay_layer_files(files)
  add_library(${name} OBJECT)
  set(sources "")
  foreach(file IN LISTS files)
    if(file MATCHES "\\.h$")
      get_filename_component(folder "${layer_headers}/${name}/${file}" DIRECTORY)
      file(MAKE_DIRECTORY "${folder}")
      file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${file}" "${layer_headers}/${name}/${file}" SYMBOLIC)
    elseif(file MATCHES "${arg_ONLY}" AND NOT (arg_EXCEPT AND file MATCHES "${arg_EXCEPT}"))
      list(APPEND sources "${file}")
    endif()
  endforeach()
  if(arg_UNTIMED)
    set(untimed UNTIMED)
  endif()
  commreplay_compile_together(${name} SOURCES ${sources} APART ${arg_APART} ${untimed})
  target_include_directories(${name} PUBLIC "${layer_headers}/${name}")
  target_link_libraries(${name} PUBLIC common_libraries ${arg_USES} PRIVATE ${arg_PRIVATE})
  target_sources(${layer_library} PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()
