file(GLOB sources CONFIGURE_DEPENDS *.cc)
commreplay_test(os_test SOURCES ${sources})
