add_subdirectory(tuner_rules)
if(COMMREPLAY_HAS_NCCL)
  commreplay_layer(nccl_backend USES gpu tuner_rules PRIVATE gpu_headers EXCEPT without_headers)

  # The fixed part of the C program in a bug report.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS standalone/program.c.in)
  file(READ standalone/program.c.in program)
  file(CONFIGURE OUTPUT program_template.cc @ONLY CONTENT [[
#include <string_view>
namespace commreplay {
std::string_view ProgramTemplate();
std::string_view ProgramTemplate() { return R"program(@program@)program"; }
}
]])
  target_sources(nccl_backend PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/program_template.cc")
else()
  commreplay_layer(nccl_backend USES gpu tuner_rules ONLY "/settings/|nccl_type|without_headers")
endif()
