# Makes a sanitizer's build quick to compile: over half of its time would go on the same library
# headers. Included last, once every target exists.

set(library_headers
  <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <optional>
  <random> <set> <span> <string> <thread> <variant> <vector> <fmt/format.h> <fmt/ranges.h>
  <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <absl/status/statusor.h>
  <absl/strings/str_split.h>)

foreach(target IN ITEMS trace_schema replay commreplay)
  target_precompile_headers(${target} PRIVATE ${library_headers})
endforeach()

# The tests take this one over; see commreplay_test.
target_precompile_headers(test_support PRIVATE ${library_headers} <gmock/gmock.h> <gtest/gtest.h>)
