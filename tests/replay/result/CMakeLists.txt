commreplay_test(codec_test SOURCES codec_test.cc secrets_test.cc)
