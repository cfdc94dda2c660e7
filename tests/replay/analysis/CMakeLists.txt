commreplay_test(analysis_test SOURCES analysis_test.cc)
add_subdirectory(comparison)
