commreplay_test(model_test SOURCES note_test.cc status_test.cc)
