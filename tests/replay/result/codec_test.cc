#include "replay/result/codec.h"

#include <limits>

#include "nlohmann/json.hpp"
#include "replay/result/prediction.h"
#include "replay/result/run_result.h"
#include "tests/support/files.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

using ::testing::HasSubstr;

struct Specimen {
  int8_t small = 0;
  std::optional<double> figure;
  std::string text;
  Kind kind = Kind::kBarrier;
  std::vector<LateRank> list;
  std::map<std::string, Bytes> sizes;
  int32_t added_later = 7;
};

void MapFields(Codec& json, Specimen& specimen) {
  json("small", specimen.small);
  json("figure", specimen.figure);
  json.NullIfEmpty("text", specimen.text);
  json("kind", specimen.kind);
  json("list", specimen.list);
  json("sizes", specimen.sizes);
  json.IfPresent("added_later", specimen.added_later);
  json.Derived("twice", 2 * specimen.small);
}

constexpr std::string_view kSpecimen =
    R"({"small":-3,"figure":2.0,"text":"a\"\u00e9\n","kind":"send",)"
    R"("list":[{"rank":1,"times_last":2,"wait_caused_us":0.1}],"sizes":{"a":8},)"
    R"("added_later":1,"twice":-6})";

absl::StatusOr<Specimen> Patched(std::string_view patch) {
  nlohmann::json json = nlohmann::json::parse(kSpecimen);
  json.merge_patch(nlohmann::json::parse(patch));
  return DecodeValue<Specimen>(json.dump());
}

TEST(Codec, WritesWhatItRead) {
  CR_ASSERT_OK_AND_ASSIGN(const Specimen specimen, DecodeValue<Specimen>(kSpecimen));
  EXPECT_EQ(specimen.text, "a\"é\n");
  EXPECT_EQ(EncodeValue(specimen), kSpecimen);
}

TEST(Codec, ReadsTheFilesOfEarlierAndLaterReleases) {
  CR_ASSERT_OK_AND_ASSIGN(const Specimen specimen,
                          Patched(R"({"added_later": null, "unknown": [1], "twice": "x"})"));
  EXPECT_EQ(specimen.added_later, 7);
}

TEST(Codec, NamesThePlaceOfAFault) {
  for (const auto& [patch, place] :
       std::map<std::string, std::string>{{R"({"small": 128})", "small"},
                                          {R"({"small": 0.5})", "small"},
                                          {R"({"figure": null})", "figure"},
                                          {R"({"kind": "allreduce"})", "kind"},
                                          {R"({"list": {}})", "list"},
                                          {R"({"list": [{"rank": 0}]})", "list[0].times_last"},
                                          {R"({"sizes": {"b": "8"}})", "sizes.b"}}) {
    const absl::Status status = Patched(patch).status();
    EXPECT_TRUE(IsInputError(status)) << patch;
    EXPECT_THAT(Message(status), HasSubstr('"' + place + '"'));
  }
}

TEST(Codec, WritesOnlyValidJson) {
  const nlohmann::json json = nlohmann::json::parse(
      EncodeValue(Specimen{.figure = std::numeric_limits<double>::infinity(), .text = "\xff"}));
  EXPECT_TRUE(json.at("figure").is_null());
  EXPECT_EQ(json.at("text"), "\uFFFD");
}

TEST(Codec, KeepsTheCodeAndSubjectOfANote) {
  const Note note = MakeNote(NoteCode::kSettingIneffective, "any words", "A_VARIABLE");
  EXPECT_EQ(DecodeValue<Note>(EncodeValue(note)).value(), note);
}

// Those of the experiments are in journal_test.cc.
TEST(ReleasedFiles, ResultsLoseNoKeyOrValue) {
  for (const char* name : {"replay", "replay-again", "predict", "bench"}) {
    const std::string path = SourcePath("tests/fixtures/released") / name / "result.json";
    CR_ASSERT_OK_AND_ASSIGN(const StoredDocument stored, StoredDocument::Read(path));
    using Any = std::variant<Result, Prediction, SweepResult>;
    CR_ASSERT_OK_AND_ASSIGN(const Any document, stored.Decode<Any>(""));
    const std::string again =
        std::visit([](const auto& each) { return EncodeDocument(each); }, document);
    for (const nlohmann::json& change : nlohmann::json::diff(nlohmann::json::parse(Contents(path)),
                                                             nlohmann::json::parse(again))) {
      // Keys may be added, but no elements of lists.
      EXPECT_EQ(change.at("op"), "add") << name << change;
      EXPECT_FALSE(change.at("path").get<std::string>().ends_with("/-")) << name << change;
    }
  }
}

}  // namespace
}  // namespace commreplay
