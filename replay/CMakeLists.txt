add_library(replay STATIC)
add_library(commreplay::replay ALIAS replay)
target_link_libraries(replay
  PUBLIC trace_schema
  PRIVATE tomlplusplus::tomlplusplus PkgConfig::elf ${CMAKE_DL_LIBS} rt)

set(layer_library replay)
foreach(layer os plan coordinator backends engine launch)
  add_subdirectory(${layer})
endforeach()
set(precompiled_headers result_headers)
foreach(layer result analysis simulate sweep experiment report doctor)
  add_subdirectory(${layer})
endforeach()
