add_executable(commreplay)
commreplay_layer_files(sources)
list(FILTER sources INCLUDE REGEX "\\.cc$")
set(precompiled_headers result_headers)
commreplay_compile_together(commreplay SOURCES ${sources} APART commands UNTIMED)
target_link_libraries(commreplay PRIVATE replay CLI11::CLI11)

set(man_folder "${PROJECT_BINARY_DIR}/share/man/man1")
set(completion_folder "${PROJECT_BINARY_DIR}/share/bash-completion/completions")
add_custom_command(TARGET commreplay POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${man_folder}" "${completion_folder}"
  COMMAND commreplay --internal-man-page > "${man_folder}/commreplay.1"
  COMMAND commreplay --internal-completion > "${completion_folder}/commreplay")

# As in an installed tree, for sample:NAME.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/commreplay")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/sample_traces"
  "${PROJECT_BINARY_DIR}/share/commreplay/sample_traces" SYMBOLIC)
