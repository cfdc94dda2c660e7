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
