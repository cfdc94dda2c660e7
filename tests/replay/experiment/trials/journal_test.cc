#include "replay/result/experiment/journal.h"

#include <sys/resource.h>

#include <csignal>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "nlohmann/json.hpp"
#include "replay/experiment/trials/resume.h"
#include "replay/result/experiment/regression.h"
#include "replay/result/experiment/tuning.h"
#include "tests/support/files.h"

namespace commreplay {
namespace {

using ::testing::HasSubstr;

std::string Released(const std::string& name) {
  return Contents(SourcePath("tests/fixtures/released") / name);
}

// A heading and two trials.
std::string Fixture() {
  const std::string all = Released("regress/trials.jsonl");
  size_t end = 0;
  for (int line = 0; line < 3; ++line) end = all.find('\n', end) + 1;
  return all.substr(0, end);
}

absl::StatusOr<std::unique_ptr<Journal>> OpenWith(const ScratchDirectory& folder,
                                                  std::string_view contents) {
  folder.Write(kJournalName, contents);
  return Journal::Open(folder.path(), /*read=*/true);
}

// Keys may be added, but none may be lost or changed.
void ExpectOnlyAdditions(std::string_view before, std::string_view after) {
  for (const nlohmann::json& change :
       nlohmann::json::diff(nlohmann::json::parse(before), nlohmann::json::parse(after))) {
    EXPECT_EQ(change.at("op"), "add") << change;
  }
}

TEST(ReleasedFiles, DocumentsOpenWhole) {
  for (const std::string name :
       {"compare/result.json", "regress/result.json", "tune/result.json"}) {
    CR_ASSERT_OK_AND_ASSIGN(const auto stored,
                            StoredDocument::Read(SourcePath("tests/fixtures/released") / name));
    using Any = std::variant<CompareResult, Regression, Tuning>;
    CR_ASSERT_OK_AND_ASSIGN(const Any document, stored.Decode<Any>(""));
    ExpectOnlyAdditions(
        Released(name),
        std::visit([](const auto& each) { return EncodeDocument(each); }, document));
  }
}

TEST(ReleasedFiles, JournalsOpenWhole) {
  for (const char* name : {"regress/trials.jsonl", "tune/trials.jsonl"}) {
    const ScratchDirectory from;
    const ScratchDirectory to;
    CR_ASSERT_OK_AND_ASSIGN(const auto journal, OpenWith(from, Released(name)));
    CR_ASSERT_OK_AND_ASSIGN(const auto copy, Journal::Open(to.path(), /*read=*/true));
    CR_ASSERT_OK(copy->Begin(journal->heading().value_or(JournalHeading{})));
    for (const StoredTrial& stored : journal->earlier()) CR_ASSERT_OK(copy->Add(stored));
    const std::vector<std::string> before = absl::StrSplit(Released(name), '\n', absl::SkipEmpty());
    const std::vector<std::string> after =
        absl::StrSplit(Contents(to.path() / kJournalName), '\n', absl::SkipEmpty());
    ASSERT_EQ(after.size(), before.size());
    for (size_t line = 0; line < before.size(); ++line)
      ExpectOnlyAdditions(before[line], after[line]);
  }
}

TEST(ReleasedFiles, SettingsAndMocksAreLearntFromTheirText) {
  const ScratchDirectory folder;
  const std::string old = absl::StrReplaceAll(
      Fixture(),
      {{R"("OMPI_MCA_pml":"ob1")",
        R"json("A":"1 (no effect)","B":"1 | (unset)","CPU groups' library":"x","test doubles":"yes")json"}});
  CR_ASSERT_OK_AND_ASSIGN(const auto journal, OpenWith(folder, old));
  // What is learnt is stored, and then read as it stands.
  CR_ASSERT_OK_AND_ASSIGN(const Trial trial,
                          DecodeValue<Trial>(absl::StrReplaceAll(
                              EncodeValue(journal->earlier()[0].trial), {{" (no effect)", ""}})));
  const Measurement measurement = trial.measurement.value_or(Measurement{});
  EXPECT_TRUE(measurement.on_mocks);
  EXPECT_EQ(measurement.settings.at("A"), SettingOutcome::kIgnored);
  EXPECT_EQ(measurement.settings.at("B"), SettingOutcome::kRanksDiffer);
  EXPECT_EQ(measurement.settings.at("OMPI_MCA_btl"), SettingOutcome::kEffective);
  EXPECT_FALSE(measurement.settings.contains("hosts") ||
               measurement.settings.contains("CPU groups' library"));
}

TEST(Journal, DropsALastLineThatWasCutShort) {
  for (const std::string tail : {R"({"stage":"comp)", "\1\1\1\"libraries\":{}}\n"}) {
    const ScratchDirectory folder;
    CR_ASSERT_OK_AND_ASSIGN(auto journal, OpenWith(folder, Fixture() + tail));
    ASSERT_EQ(journal->earlier().size(), 2);
    CR_ASSERT_OK(journal->Add(journal->earlier()[0]));
    journal.reset();
    CR_ASSERT_OK_AND_ASSIGN(journal, Journal::Open(folder.path(), /*read=*/true));
    EXPECT_EQ(journal->earlier().size(), 3);
  }
}

TEST(Journal, WritesOverTheTrialsThatItForgot) {
  const ScratchDirectory folder;
  CR_ASSERT_OK_AND_ASSIGN(auto journal, OpenWith(folder, Fixture()));
  journal->KeepFirst(1);
  ASSERT_EQ(journal->earlier().size(), 1);
  EXPECT_EQ(Contents(folder.path() / kJournalName), Fixture());
  CR_ASSERT_OK(journal->Add(journal->earlier()[0]));
  journal.reset();
  CR_ASSERT_OK_AND_ASSIGN(journal, Journal::Open(folder.path(), /*read=*/true));
  ASSERT_EQ(journal->earlier().size(), 2);
  EXPECT_TRUE(journal->earlier()[1].trial.measurement);
}

TEST(TrialsThatStand, AreAllButLastFailuresOfWhatHadWorked) {
  // A capital is a measured trial of that variant, a small letter a failure, and ! wrong data.
  const auto standing = [](std::string_view history) {
    std::vector<StoredTrial> stored;
    for (const char letter : history) {
      Trial& trial = stored.emplace_back().trial;
      trial.variant = static_cast<char>(std::toupper(letter));
      trial.wrong_data = letter == '!';
      if (std::isupper(letter)) trial.measurement.emplace();
    }
    return history.substr(0, TrialsThatStand(stored));
  };
  EXPECT_EQ(standing(""), "");
  EXPECT_EQ(standing("ABbAcab"), "ABbA");
  EXPECT_EQ(standing("AbAb"), "AbAb");
  EXPECT_EQ(standing("Aa!a"), "Aa!");
  EXPECT_EQ(standing("A!!"), "A!!");
}

TEST(Journal, RefusesDamageAndOtherFormatsAndLeavesThemAlone) {
  const ScratchDirectory folder;
  std::string damaged = Fixture();
  damaged.replace(damaged.find("\"steps\""), 3, "???");
  EXPECT_THAT(Message(OpenWith(folder, damaged).status()), HasSubstr("trials.jsonl:2: "));
  EXPECT_EQ(Contents(folder.path() / kJournalName), damaged);
  EXPECT_THAT(Message(OpenWith(folder, "{\"format_version\":2}\n").status()),
              HasSubstr("in format 2"));
}

TEST(Journal, HasOneOwnerAtATime) {
  const ScratchDirectory folder;
  CR_ASSERT_OK_AND_ASSIGN(const auto first, OpenWith(folder, Fixture()));
  EXPECT_THAT(Message(Journal::Open(folder.path(), /*read=*/false).status()),
              HasSubstr("another experiment is running"));
}

TEST(Journal, AWriteThatDoesNotFitIsAnErrorAndLosesNothing) {
  const ScratchDirectory folder;
  CR_ASSERT_OK_AND_ASSIGN(auto journal, OpenWith(folder, Fixture()));
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight = {Fixture().size() + 10, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const absl::Status added = journal->Add(journal->earlier()[0]);
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(Message(added), HasSubstr("trials.jsonl: File too large"));
  journal.reset();
  CR_ASSERT_OK_AND_ASSIGN(journal, Journal::Open(folder.path(), /*read=*/true));
  EXPECT_EQ(journal->earlier().size(), 2);
}

}  // namespace
}  // namespace commreplay
