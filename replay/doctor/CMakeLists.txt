target_sources(replay PRIVATE
  diagnosis.cc diagnosis_document.cc diagnosis_text.cc examination.cc exchange.cc plugin_check.cc
  survey.cc survey_launch.cc survey_wire.cc)

if(COMMREPLAY_HAS_NCCL)
  target_sources(replay PRIVATE gpu_check.cc)
else()
  target_sources(replay PRIVATE gpu_check_without_headers.cc)
endif()
