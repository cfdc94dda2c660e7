#include <random>
#include <string>
#include <vector>

#include "tests/support/files.h"
#include "tests/trace_schema/io/json_recorder.h"

namespace commreplay {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

struct Repair {
  std::string element;
  std::string spelled;
  std::string note;
};

TEST(JsonRepairTest, RepairsAnElementAndLeavesItsNeighbours) {
  const std::vector<Repair> repairs = {
      {R"({"n": "layer "a" b", "k": 1})", R"({n:<layer "a" b> k:1})", "2 unescaped quotes"},
      {R"({"n": "5" disk", "k": "v"})", R"({n:<5" disk> k:<v>})", "1 unescaped quote (at byte"},
      {R"({"n": ""pg""})", R"({n:<"pg">})", "unescaped quotes"},
      {R"x({"n": "f("a", "b")", "k": 1})x", R"({n:<f("a", "b")> k:1})", "4 unescaped quotes"},
      {R"({"n": "{"id": "x", "pid": 4}", "id": 1})", R"({n:<{"id": "x", "pid": 4}> id:1})", "6 un"},
      {R"({"n": ["x["k"]", "y"]})", R"({n:[<x["k"]> <y>]})", "unescaped quotes"},
      {R"({"n": "C:\dir\", "ctrl_deps": 1})", R"({n:<C:\dir\> ctrl_deps:1})", "2 unescaped backs"},
      {R"({"n": "\u12x"})", R"({n:<\u12x>})", "backslash"},
      {"{\"n\": \"a\tb\n\x01\"}", "{n:<a\tb\n\x01>}", "3 unescaped control characters"},
      {"{\"n\": \"\xC3\xA9\xFF\xC3\"}", "{n:<\u00e9\ufffd\ufffd>}", "2 invalid UTF-8 bytes"},
      {R"({"n": "\ud83d\ude00\ud83d!\udc00"})", "{n:<\U0001F600\ufffd!\ufffd>}", "2 lone"},
      {R"({"a": "x" "b": [1 2] "c": [{} {}]})", "{a:<x> b:[1 2] c:[{} {}]}", "4 missing commas"},
      {R"({, "a": [1, 2,],, "b": "x",})", "{a:[1 2] b:<x>}", "4 stray commas"},
      {R"({"a": , "b": })", "{a:null b:null}", "2 missing values"},
      {R"({"a": 1}})", "{a:1}", "1 stray closing brace"},
      {R"({"a": [NaN, -inf, Infinity, -nan, -1e999, 1e-999]})",
       "{a:[<nan> <-inf> <inf> <nan> <-inf> 0]}", "5 infinite or NaN numbers"},
      {R"({"a": [18446744073709551615, 100000000000000000000, -9223372036854775809]})",
       "{a:[18446744073709551615 1e+20 -9.223372036854776e+18]}", "2 oversized integers"},
  };
  for (const Repair& repair : repairs) {
    for (const size_t window : {5, 40, 1 << 20}) {
      SCOPED_TRACE(repair.element);
      const JsonRecording got =
          RecordJson(R"({"nodes": [{"id": "first"}, )" + repair.element + R"(, {"id": "last"}]})",
                     {.threads = 2, .window_bytes = window});
      CR_ASSERT_OK(got.status);
      EXPECT_THAT(got.elements, ElementsAre("{id:<first>}", repair.spelled, "{id:<last>}"));
      EXPECT_THAT(got.notes, HasSubstr(repair.note));
    }
  }
}

TEST(JsonRepairTest, RepairsCommasBetweenElementsAndKeys) {
  const JsonRecording got =
      RecordJson(R"({"a": 1 "nodes": [,{"id": 1} {"id": 2},, {"id": 3},], "b": "C:\x",})");
  CR_ASSERT_OK(got.status);
  EXPECT_THAT(got.elements, ElementsAre("{id:1}", "{id:2}", "{id:3}"));
  EXPECT_THAT(got.values, ElementsAre("a=1", "b=<C:\\x>"));
  EXPECT_THAT(got.notes, AllOf(HasSubstr("2 missing commas (the first at byte 8)"),
                               HasSubstr("4 stray commas")));
}

TEST(JsonRepairTest, RefusesToGuessAndSalvagesOnlyWhatIsWhole) {
  for (const std::string damaged :
       {R"({"id": 2, "in": {"a": 1}}, "attrs": []})", R"({"id": 2, "in": {"a": 1, "attrs": []})",
        R"({"id": 2x})", R"({"id": 02})", R"({"id": undefined})", R"({"id" 2})", R"({"id": [1})"}) {
    SCOPED_TRACE(damaged);
    const std::string text = R"({"nodes": [{"id": 1}, )" + damaged + R"(, {"id": 3}]})";
    EXPECT_THAT(Message(RecordJson(text).status),
                AllOf(HasSubstr("damaged at byte"), HasSubstr("--salvage")));
    const JsonRecording salvaged = RecordJson(text, {.salvage = true});
    CR_ASSERT_OK(salvaged.status);
    EXPECT_THAT(salvaged.elements, ElementsAre("{id:1}"));
    EXPECT_THAT(salvaged.notes, HasSubstr("salvaged"));
  }
}

std::string Node(int id, std::string_view name) {
  return fmt::format(
      R"({{"id": {}, "name": "{}", "ctrl_deps": 1, "in": {{"values": ["s", [7]]}}, "attrs": [{{"name": "x"}}]}})",
      id, name);
}

TEST(JsonRepairTest, ACutElementIsNeverMergedWithTheNext) {
  const std::string node = Node(1, "aten::add");
  for (const char* joint : {"", "\n", ",\n"}) {
    for (size_t size = 1; size < node.size(); ++size) {
      const std::string text = fmt::format(R"({{"nodes": [{}{}{}, {}], "finish_ts": 1}})",
                                           node.substr(0, size), joint, Node(2, "b"), Node(3, "c"));
      EXPECT_TRUE(IsInputError(RecordJson(text).status)) << text;
    }
  }
}

TEST(JsonRepairTest, RandomRawNamesNeverLoseOrMergeElements) {
  constexpr std::string_view kAlphabet = "\"\"\"\\{}[],: \nab";
  constexpr int kTrials = 3000;
  std::mt19937 random(1);
  int repaired = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string names[2];
    for (std::string& name : names) {
      for (int left = random() % 9; left > 0; --left)
        name += kAlphabet[random() % kAlphabet.size()];
    }
    const std::string text =
        fmt::format("[{}, {}, {}]", Node(0, names[0]), Node(1, names[1]), Node(2, "plain"));
    const JsonRecording got = RecordJson(text, {.window_bytes = 256});
    if (!got.status.ok()) continue;
    ++repaired;
    ASSERT_EQ(got.elements.size(), 3) << text;
    for (int id = 0; id < 3; ++id) {
      ASSERT_THAT(
          got.elements[id],
          AllOf(StartsWith(fmt::format("{{id:{} name:<", id)),
                ::testing::EndsWith(" ctrl_deps:1 in:{values:[<s> [7]]} attrs:[{name:<x>}]}")))
          << text;
    }
  }
  // The others hold text such as `"},` that reads as the end of the node.
  EXPECT_GT(repaired, kTrials * 9 / 10);
}

}  // namespace
}  // namespace commreplay
