#include "trace_schema/io/json/view.h"

#include <limits>

#include "tests/support/files.h"
#include "tests/trace_schema/io/json_recorder.h"

namespace commreplay {
namespace {

TEST(JsonViewTest, StepsOverEveryKindOfValue) {
  CR_ASSERT_OK_AND_ASSIGN(const JsonDocument document, JsonDocument::Parse(R"(
      {"a": [1, -2, 2.5, 18446744073709551615, "x\u0000y", true, null, [], {}, [[3]]],
       "b": {"a": 0}, "": "last"})"));
  const JsonView root = document.root();
  EXPECT_EQ(root.size(), 3);
  EXPECT_EQ(root.Find("a").size(), 10);
  EXPECT_EQ(root.Find("a")[4].AsString(), std::string_view("x\0y", 3));
  EXPECT_EQ(root.Find("a")[9][0][0].AsInt(), 3);
  EXPECT_EQ(Spell(root.Find("b")), "{a:0}");
  EXPECT_EQ(root.Find("").AsString(), "last");
}

TEST(JsonViewTest, NumbersThatLookLikeTypeCodesAreNotTakenForThem) {
  // The top bytes of these are ']', '}' and '['.
  CR_ASSERT_OK_AND_ASSIGN(
      const JsonDocument document,
      JsonDocument::Parse("[6701356245527298048, 9007199254740992000, 6557241057451442176, 7]"));
  EXPECT_EQ(document.root()[3].AsInt(), 7);
}

TEST(JsonViewTest, WrongQuestionsGetEmptyAnswers) {
  CR_ASSERT_OK_AND_ASSIGN(const JsonDocument document, JsonDocument::Parse(R"({"a": ["1"]})"));
  const JsonView list = document.root().Find("a");
  EXPECT_FALSE(document.root()[0].exists());
  EXPECT_FALSE(list.Find("1").exists());
  EXPECT_FALSE(list[1].exists());
  EXPECT_FALSE(list[1][0].Find("x").is_null());
  EXPECT_EQ(list[0].AsInt(), std::nullopt);
  EXPECT_EQ(list[0].size(), 0);
  EXPECT_EQ(JsonView().AsString(), std::nullopt);
  JsonView().ForEachElement([](JsonView) { ADD_FAILURE(); });
}

TEST(JsonViewTest, IntegersAreWholeAndFit) {
  CR_ASSERT_OK_AND_ASSIGN(
      const JsonDocument document,
      JsonDocument::Parse("[4.0, 1e3, 4.5, 9223372036854775808, -9223372036854775808, 1e19, -1]"));
  const JsonView numbers = document.root();
  EXPECT_EQ(numbers[0].AsInt(), 4);
  EXPECT_EQ(numbers[1].AsInt(), 1000);
  EXPECT_EQ(numbers[2].AsInt(), std::nullopt);
  EXPECT_EQ(numbers[3].AsInt(), std::nullopt);
  EXPECT_EQ(numbers[3].AsUint(), uint64_t{1} << 63);
  EXPECT_EQ(numbers[3].AsDouble(), 0x1p63);
  EXPECT_EQ(numbers[4].AsInt(), std::numeric_limits<int64_t>::min());
  EXPECT_EQ(numbers[5].AsInt(), std::nullopt);
  EXPECT_EQ(numbers[6].AsUint(), std::nullopt);
}

TEST(JsonDocumentTest, IsStrict) {
  for (const char* text : {"", "[1,]", R"([{"pg_name": "0", "ra)", "[0, 1, ..., 31]"}) {
    EXPECT_TRUE(IsInputError(JsonDocument::Parse(text).status())) << text;
  }
}

}  // namespace
}  // namespace commreplay
