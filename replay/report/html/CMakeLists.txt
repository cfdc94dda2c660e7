file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS assets/*.html assets/*.css assets/*.js)
set(embed "${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake")
set(page "${CMAKE_CURRENT_BINARY_DIR}/page_template.cc")
add_custom_command(OUTPUT "${page}"
  COMMAND "${CMAKE_COMMAND}" "-DASSETS=${CMAKE_CURRENT_SOURCE_DIR}/assets" "-DOUTPUT=${page}"
          -P "${embed}"
  DEPENDS ${assets} "${embed}"
  VERBATIM)
add_custom_target(report_page DEPENDS "${page}")
add_dependencies(replay report_page)
target_sources(replay PRIVATE ${sources} "${page}")
