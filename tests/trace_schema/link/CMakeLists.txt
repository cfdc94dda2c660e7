commreplay_test(link_test SOURCES checks_test.cc graph_test.cc groups_test.cc)
