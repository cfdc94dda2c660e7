#include "trace_schema/io/json/stream.h"

#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "tests/support/files.h"
#include "tests/trace_schema/io/json_recorder.h"
#include "trace_schema/io/json/windows.h"

namespace commreplay {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Nodes with lists of objects, and text that looks like a boundary, inside them.
std::string Nodes(int count) {
  std::string text = "[\n";
  for (int id = 0; id < count; ++id) {
    text += fmt::format(
        R"({}{{"id": {}, "name": "a}},{{", "text": "}},{{\"id\":0\\", "attrs": [{{"n": 1}},{{"n": 2}}]}})",
        id == 0 ? "" : ",\n", id);
  }
  return text + "\n]";
}

std::vector<std::string> SpelledElements(std::string_view array) {
  std::vector<std::string> elements;
  const JsonDocument document = *JsonDocument::Parse(array);
  document.root().ForEachElement([&](JsonView element) { elements.push_back(Spell(element)); });
  return elements;
}

TEST(JsonStreamTest, HandlesEachKeyAsAsked) {
  const JsonRecording recording = RecordJson(
      R"({"a": {"b": [1]}, "skip": [{"x": 1}], "nodes": [1, "two", {}], "nodes2": 3, "\u007a": 0})");
  CR_ASSERT_OK(recording.status);
  EXPECT_THAT(recording.values, ElementsAre("a={b:[1]}", "z=0"));
  EXPECT_THAT(recording.elements, ElementsAre("1", "<two>", "{}"));
  EXPECT_THAT(recording.notes, IsEmpty());
}

TEST(JsonStreamTest, WindowsThreadsAndLayoutChangeNothing) {
  const std::vector<std::string> expected = SpelledElements(Nodes(120));
  const std::string text = R"({"nodes": )" + Nodes(120) + R"(, "after": [{"a": 1}, {"a": 2}]})";
  for (const std::string& layout :
       {text, absl::StrReplaceAll(text, {{"\n", ""}, {": ", ":"}, {", ", ","}}),
        absl::StrReplaceAll(text, {{"\n", "\r\n"}, {", ", "\r\n\t,\r\n\t"}})}) {
    for (const size_t window : {1, 7, 100, 333, 5000, 1 << 20}) {
      for (const int threads : {1, 3}) {
        SCOPED_TRACE(fmt::format("window {}, {} threads", window, threads));
        const JsonRecording got = RecordJson(layout, {.threads = threads, .window_bytes = window});
        CR_ASSERT_OK(got.status);
        EXPECT_EQ(got.elements, expected);
        EXPECT_THAT(got.values, ElementsAre("after=[{a:1} {a:2}]"));
        EXPECT_THAT(got.notes, IsEmpty());
      }
    }
  }
}

TEST(JsonStreamTest, WindowsPastAnArraysEndDoNotReachItsBatches) {
  const std::string text =
      fmt::format(R"({{"nodes": {}, "skip": {}, "nodes2": {}}})", Nodes(5), Nodes(60), Nodes(7));
  const JsonRecording recording = RecordJson(text, {.threads = 4, .window_bytes = 300});
  CR_ASSERT_OK(recording.status);
  EXPECT_EQ(recording.elements.size(), 12);
}

TEST(JsonStreamTest, GuessesTheOutermostBoundary) {
  const std::string text = Nodes(200);
  const size_t last_comma = text.rfind(",\n");
  for (size_t end = last_comma + 4; end <= text.size(); ++end) {
    EXPECT_EQ(GuessLastBoundary(std::string_view(text).substr(0, end)), last_comma) << end;
  }
  EXPECT_EQ(GuessLastBoundary("[1, 2, 3"), std::nullopt);
}

TEST(JsonStreamTest, ReturnsABatchsErrorEvenWhenSalvaging) {
  std::string text = Nodes(50);
  text.insert(text.find(R"({"id": 30)"), "false, ");
  const JsonRecording got = RecordJson(text, {.threads = 2, .salvage = true, .window_bytes = 300});
  EXPECT_EQ(Message(got.status), "the batch refuses false");
  EXPECT_LE(got.elements.size(), 30);
}

TEST(JsonStreamTest, EveryCutIsAnErrorAndSalvageKeepsTheWholeElements) {
  const std::vector<std::string> all = SpelledElements(Nodes(4));
  const std::string text = R"({"pid": 12, "nodes": )" + Nodes(4) + R"(, "finish_ts": 345})";
  size_t whole = 0;
  for (size_t size = 0; size < text.size(); ++size) {
    SCOPED_TRACE(size);
    const std::string_view cut = std::string_view(text).substr(0, size);
    if (cut.ends_with("}]}")) ++whole;
    const std::string place = fmt::format("cut short at byte {},", size);
    EXPECT_THAT(Message(RecordJson(cut).status), AllOf(HasSubstr(place), HasSubstr("--salvage")));

    const JsonRecording salvaged = RecordJson(cut, {.salvage = true, .window_bytes = 120});
    CR_ASSERT_OK(salvaged.status);
    EXPECT_EQ(salvaged.elements, std::vector(all.begin(), all.begin() + whole));
    EXPECT_THAT(salvaged.notes, HasSubstr(place));
    EXPECT_THAT(salvaged.values, ::testing::Each("pid=12"));
  }
  EXPECT_EQ(whole, 4);
}

TEST(JsonStreamTest, ASecondTraceIsNamedAsTheCause) {
  const std::string start = R"({"schema": "1.0.1", "nodes": [{"id": 1},)";
  const std::string whole = start + R"({"id": 2}]})";
  EXPECT_THAT(Message(RecordJson(start + whole).status),
              HasSubstr(fmt::format("a second trace starts at byte {}", start.size())));
  EXPECT_THAT(Message(RecordJson(whole + whole).status),
              HasSubstr(fmt::format("a second trace starts at byte {}", whole.size())));
  EXPECT_THAT(RecordJson(start + whole, {.salvage = true}).elements, ElementsAre("{id:1}"));
}

TEST(JsonStreamTest, RefusesWhatIsNotADocument) {
  EXPECT_THAT(Message(RecordJson("  hello\x1b").status),
              HasSubstr("byte 2: expected an object or an array, found `hello\\x1"));
  EXPECT_THAT(Message(RecordJson("[1] x").status), HasSubstr("byte 4: expected the end"));
}

}  // namespace
}  // namespace commreplay
