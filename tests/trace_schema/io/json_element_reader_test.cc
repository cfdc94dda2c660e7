#include "trace_schema/io/json/element_reader.h"

#include <random>
#include <string>
#include <vector>

#include "fmt/ranges.h"
#include "tests/support/files.h"
#include "tests/trace_schema/io/json_recorder.h"
#include "trace_schema/io/io_limits.h"

namespace commreplay {
namespace {

constexpr std::string_view kEvent = R"({"ph": "X", "ts": 10.25,
  "a key that is longer than one step of a shape": [[1,-20,"cuda:0"],[],{}, true, false, null],
  "args": {"": "", "eps": 1e-05}})";

TEST(JsonElementReaderTest, ReadsAKnownShapeWithOtherValues) {
  JsonElementReader reader;
  ReadElements(reader, fmt::format("[{}]", kEvent));
  EXPECT_EQ(reader.matched_bytes(), 0);
  const std::string_view alike = R"({"ph": "a text that is longer than one block", "ts": 7,
  "a key that is longer than one step of a shape": [[-0.5,0,""],[],{}, true, false, null],
  "args": {"": "}]", "eps": 9223372036854775808}})";
  const std::string array = fmt::format("[ {} ,\r\n{}\t]", alike, kEvent);
  EXPECT_EQ(ReadElements(reader, array), ParseElements(array).value());
  EXPECT_EQ(reader.matched_bytes(), alike.size() + kEvent.size());
}

TEST(JsonElementReaderTest, AgreesWithTheParserOnEveryChangeOfOneByte) {
  JsonElementReader reader;
  const std::string array = fmt::format("[{},{{}}]", kEvent);
  ReadElements(reader, array);
  for (size_t at = 0; at < array.size(); ++at) {
    std::vector<std::string> changed = {array.substr(0, at), std::string(array).erase(at, 1)};
    for (const char byte : std::string_view("\"\\,:]}{ \n0-.e\xC3\0", 15)) {
      changed.push_back(std::string(array).replace(at, 1, 1, byte));
      changed.push_back(std::string(array).insert(at, 1, byte));
    }
    for (const std::string& text : changed)
      ASSERT_EQ(ReadElements(reader, text), ParseElements(text)) << text;
  }
}

TEST(JsonElementReaderTest, AgreesWithTheParserOnUnusualValues) {
  JsonElementReader reader;
  ReadElements(reader, R"([{"n": 1}, {"n": ""}])");
  for (const std::string_view value : {"-0",
                                       "-0.0",
                                       "00",
                                       "01",
                                       "-",
                                       "1.",
                                       ".5",
                                       "+1",
                                       "1e5",
                                       "1E+05",
                                       "1e-99",
                                       "1e+999",
                                       "1e+",
                                       "0.1e+01",
                                       "99999999",
                                       "100000000",
                                       "9007199254740993",
                                       "9007199254740.993",
                                       "1712195495509859.440",
                                       "9223372036854775807",
                                       "9999999999999999999",
                                       "18446744073709551615",
                                       "18446744073709551616",
                                       "-999999999999999999",
                                       "-9223372036854775808",
                                       "-9223372036854775809",
                                       "0.12345678901234567890123",
                                       "NaN",
                                       R"("\u00e9\"")",
                                       "\"\xC3\xA9\"",
                                       "\"\xFF\"",
                                       "\"\t\""}) {
    const std::string array = fmt::format(R"([{{"n": {0}}}, 3, {{"n": {0}}}])", value);
    EXPECT_EQ(ReadElements(reader, array), ParseElements(array)) << value;
  }
}

TEST(JsonElementReaderTest, ConvertsNumbersOfEveryLengthAsTheParserDoes) {
  std::mt19937 random(1);
  const auto digits = [&](int count) {
    std::string text(count, 0);
    for (char& digit : text) digit = static_cast<char>('0' + random() % 10);
    return text;
  };
  std::string array = R"([{"n": 0})";
  for (int whole = 0; whole < 18; ++whole) {
    for (int decimals = 0; decimals <= 20; ++decimals) {
      array += fmt::format(R"(,{{"n": {}{}{}{}{}}})", random() % 2 ? "-" : "", 1 + random() % 9,
                           digits(whole), decimals > 0 ? "." : "", digits(decimals));
    }
  }
  for (int thousandths = 0; thousandths < 1000; ++thousandths) {
    array += fmt::format(R"(,{{"n": 9107199254740.{0:03}}},{{"n": 1712195495509859.{0:03}}})",
                         thousandths);
  }
  array += "]";
  JsonElementReader reader;
  EXPECT_EQ(ReadElements(reader, array), ParseElements(array).value());
  EXPECT_GT(reader.matched_bytes(), array.size() * 9 / 10);
}

TEST(JsonElementReaderTest, KeepsTheParsersLimitOnDepth) {
  JsonElementReader reader;
  for (int depth = kMaxJsonDepth - 3; depth < kMaxJsonDepth + 3; ++depth) {
    const std::string array =
        fmt::format(R"([{{"a": {}0{}}}])", std::string(depth, '['), std::string(depth, ']'));
    EXPECT_EQ(ReadElements(reader, array).has_value(), ParseElements(array).has_value()) << depth;
  }
}

// More shapes than the table holds, and more misses than the reader allows itself.
TEST(JsonElementReaderTest, ReadsAFileWhoseShapesNeverRepeat) {
  JsonElementReader reader;
  for (int id = 0; id < 3000;) {
    std::string array = "[";
    const int first = id;
    for (; id < first + 100; ++id) {
      array += fmt::format(R"({{"{}": 0, "{}": 0, "{}": [{}], "id": {}}},)", id % 20, id / 20 % 20,
                           id / 400, fmt::join(std::vector(200, 7), ","), id);
    }
    array.back() = ']';
    const size_t size = array.size();
    array.append(JsonParser::kPadding, ' ');
    int next = first;
    ASSERT_TRUE(reader.Read({array.data(), size}, [&](JsonView element) {
      EXPECT_EQ(element.Find("id").AsInt(), next++);
    }));
    EXPECT_EQ(next, id);
  }
}

}  // namespace
}  // namespace commreplay
