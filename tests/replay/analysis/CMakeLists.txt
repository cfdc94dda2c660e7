commreplay_test(analysis_test SOURCES analysis_test.cc LIBRARIES replay)
add_subdirectory(comparison)
