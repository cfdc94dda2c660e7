target_sources(replay PRIVATE call_json.cc command_line.cc document_text.cc documents.cc
  environment_json.cc environment_text.cc
  inspection_text.cc prediction_document.cc prediction_text.cc result_document.cc result_text.cc
  sweep_document.cc sweep_text.cc table.cc)
set_source_files_properties(documents.cc TARGET_DIRECTORY replay PROPERTIES
  COMPILE_DEFINITIONS "COMMREPLAY_VERSION=\"${PROJECT_VERSION}\"")
add_subdirectory(comparison)
add_subdirectory(regress)
add_subdirectory(tune)
add_subdirectory(trials)
add_subdirectory(html)
add_subdirectory(exports)
