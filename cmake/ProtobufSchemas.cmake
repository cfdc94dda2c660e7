# Recent releases need their own package file, which Debian 12's lacks.
set(protobuf_search_mode CONFIG)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  set(protobuf_search_mode MODULE)
  find_package(Protobuf MODULE REQUIRED)
endif()

# Compiles a schema of the current layer into `target`. Its header is then included by its path
# from the project's root, with .pb.h for .proto.
function(commreplay_add_schema target schema)
  set(generated "${PROJECT_BINARY_DIR}/generated/${target}")
  file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/${schema}")
  string(REGEX REPLACE "\\.proto$" ".pb" stem "${generated}/${path}")
  file(MAKE_DIRECTORY "${generated}")
  add_custom_command(OUTPUT "${stem}.cc" "${stem}.h"
    COMMAND protobuf::protoc "--cpp_out=lite:${generated}" "${path}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    DEPENDS "${schema}")
  get_filename_component(name "${schema}" NAME_WE)
  add_custom_target(${name}_schema DEPENDS "${stem}.cc" "${stem}.h")
  add_dependencies(${target} ${name}_schema)
  target_sources(${target} PRIVATE "${stem}.cc")
  set_source_files_properties("${stem}.cc" PROPERTIES COMPILE_OPTIONS -w)
  target_include_directories(${target} SYSTEM PUBLIC "${generated}")
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf-lite)
endfunction()
