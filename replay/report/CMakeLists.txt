commreplay_layer(report USES analysis APART html UNTIMED)
commreplay_add_schema(report export/perfetto.proto)

file(GLOB_RECURSE assets CONFIGURE_DEPENDS html/assets/*)
set(embed "${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake")
set(page "${CMAKE_CURRENT_BINARY_DIR}/page_template.cc")
add_custom_command(OUTPUT "${page}"
  COMMAND "${CMAKE_COMMAND}" "-DASSETS=${CMAKE_CURRENT_SOURCE_DIR}/html/assets" "-DOUTPUT=${page}"
          -P "${embed}"
  DEPENDS ${assets} "${embed}"
  VERBATIM)
target_sources(report PRIVATE "${page}")
