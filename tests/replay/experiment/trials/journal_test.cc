#include "replay/report/trials/journal.h"

#include <sys/resource.h>

#include <csignal>

#include "tests/support/files.h"

namespace commreplay {
namespace {

using ::testing::HasSubstr;

std::string Fixture() { return ReadFile(SourcePath("tests/fixtures/trials-v1.jsonl")); }

absl::StatusOr<std::unique_ptr<Journal>> OpenWith(const ScratchDirectory& folder,
                                                  std::string_view contents) {
  folder.Write(kJournalName, contents);
  return Journal::Open(folder.path(), /*read=*/true);
}

TEST(Journal, ReadsVersion1AndWritesItAlike) {
  const ScratchDirectory from;
  const ScratchDirectory to;
  CR_ASSERT_OK_AND_ASSIGN(const auto journal, OpenWith(from, Fixture()));
  ASSERT_EQ(journal->earlier().size(), 2);
  const Measurement measurement = journal->earlier()[0].trial.measurement.value_or(Measurement{});
  EXPECT_EQ(measurement.step_us, 101.5);
  ASSERT_EQ(measurement.classes.size(), 2);
  EXPECT_EQ(measurement.classes[0].choices.at(0).protocol, "LL");
  EXPECT_EQ(measurement.classes[1].transfer_us, std::nullopt);
  EXPECT_EQ(journal->earlier()[1].trial.error, "the run is stuck");

  CR_ASSERT_OK_AND_ASSIGN(const auto copy, Journal::Open(to.path(), /*read=*/true));
  CR_ASSERT_OK(copy->Begin(journal->heading().value_or(JournalHeading{})));
  for (const StoredTrial& stored : journal->earlier()) CR_ASSERT_OK(copy->Add(stored));
  EXPECT_EQ(ReadFile(to.path() / kJournalName), Fixture());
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
  EXPECT_EQ(ReadFile(folder.path() / kJournalName), Fixture());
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
  EXPECT_EQ(ReadFile(folder.path() / kJournalName), damaged);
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
