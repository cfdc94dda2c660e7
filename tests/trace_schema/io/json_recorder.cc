#include "tests/trace_schema/io/json_recorder.h"

#include <memory>
#include <utility>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

class RecordingBatch : public JsonBatch {
 public:
  explicit RecordingBatch(JsonRecording& recording) : recording_(recording) {}

  absl::Status Add(JsonView element) override {
    if (element.AsBool() == false) return InputError("the batch refuses false");
    elements_.push_back(Spell(element));
    return absl::OkStatus();
  }

  absl::Status Commit() override {
    for (std::string& element : elements_) recording_.elements.push_back(std::move(element));
    return absl::OkStatus();
  }

 private:
  JsonRecording& recording_;
  std::vector<std::string> elements_;
};

class RecordingVisitor : public JsonVisitor {
 public:
  explicit RecordingVisitor(JsonRecording& recording) : recording_(recording) {}

  Handling OnKey(std::string_view key) override {
    if (key.empty() || key.starts_with("nodes")) return Handling::kStream;
    return key == "skip" ? Handling::kSkip : Handling::kWhole;
  }

  absl::Status OnValue(std::string_view key, JsonView value) override {
    recording_.values.push_back(std::string(key) + "=" + Spell(value));
    return absl::OkStatus();
  }

  std::unique_ptr<JsonBatch> NewBatch() override {
    return std::make_unique<RecordingBatch>(recording_);
  }

 private:
  JsonRecording& recording_;
};

}  // namespace

std::string Spell(JsonView value) {
  if (value.is_null()) return "null";
  if (const auto truth = value.AsBool()) return *truth ? "true" : "false";
  if (const auto text = value.AsString()) return "<" + std::string(*text) + ">";
  if (const auto number = value.AsInt()) return std::to_string(*number);
  if (const auto number = value.AsUint()) return std::to_string(*number);
  if (const auto number = value.AsDouble()) return fmt::format("{}", *number);
  std::string items;
  value.ForEachElement([&](JsonView item) { items += " " + Spell(item); });
  value.ForEachField([&](std::string_view key, JsonView item) {
    items += " " + std::string(key) + ":" + Spell(item);
  });
  items.erase(0, 1);
  return value.is_array() ? "[" + items + "]" : "{" + items + "}";
}

JsonRecording RecordJson(ByteSource& source, const JsonStreamOptions& options) {
  JsonRecording recording;
  RecordingVisitor visitor(recording);
  Notes notes;
  recording.status = StreamJson(source, options, visitor, notes);
  for (const Note& note : notes) recording.notes += note.message + "\n";
  return recording;
}

JsonRecording RecordJson(std::string_view text, const JsonStreamOptions& options) {
  MemorySource source(text);
  return RecordJson(source, options);
}

}  // namespace commreplay
