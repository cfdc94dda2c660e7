commreplay_test(model_test SOURCES member_list_test.cc note_test.cc packed_list_test.cc status_test.cc)
