// Checks that the result of StreamJson does not depend on where windows fall, that the scanner
// writes only what the parser accepts, and that well-formed JSON is read unchanged.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "tests/trace_schema/io/json_recorder.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

void Require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", property);
  std::abort();
}

bool Says(const JsonRecording& recording, std::string_view text) {
  return Message(recording.status).find(text) != std::string::npos;
}

void CheckStream(std::string_view text) {
  const JsonRecording scanned = RecordJson(text, {.salvage = true, .window_bytes = 1});
  Require(!Says(scanned, "invalid JSON"), "the scanner writes well-formed JSON");
  // What is left is a limit or a refused element, and what was committed before those varies.
  if (!scanned.status.ok()) return;

  for (const size_t window : {size_t{8} + text.size() % 64, text.size() + 1}) {
    const JsonRecording windowed = RecordJson(text, {.salvage = true, .window_bytes = window});
    // A header among the elements is well-formed, so only the scanner objects to it.
    if (scanned.notes.find("second trace") != std::string::npos) continue;
    Require(windowed == scanned, "windows change nothing");
  }

  const absl::StatusOr<JsonDocument> document = JsonDocument::Parse(text);
  if (!document.ok() || !document->root().is_array()) return;
  std::vector<std::string> elements;
  document->root().ForEachElement([&](JsonView element) { elements.push_back(Spell(element)); });
  Require(scanned.notes.empty() && scanned.elements == elements, "good JSON is unchanged");
}

}  // namespace
}  // namespace commreplay

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  commreplay::CheckStream(text);
  return 0;
}
