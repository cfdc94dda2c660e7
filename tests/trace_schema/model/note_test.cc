#include "trace_schema/model/note.h"

#include <set>
#include <string>

#include "tests/support/notes.h"

namespace commreplay {
namespace {

using ::testing::ElementsAre;

constexpr NoteCode kAllCodes[] = {
#define CR_NOTE_CODE(enumerator, ...) NoteCode::enumerator,
    CR_NOTE_CODES(CR_NOTE_CODE)
#undef CR_NOTE_CODE
};

TEST(Notes, EveryCodeHasANameOfItsOwnAndIsReadBackFromIt) {
  std::set<std::string_view> names;
  for (const NoteCode code : kAllCodes) {
    EXPECT_TRUE(names.insert(Name(code)).second) << Name(code);
    const Note note = MakeNote(code, "has no effect", "NCCL_ALGO");
    EXPECT_EQ(StoredNote(note.kind, note.message, Name(code), note.subject), note);
  }
}

TEST(Notes, WarningsRankFirstWhateverTheirPlaceInTheTable) {
  EXPECT_THAT(
      Ranked({MakeNote(NoteCode::kFileSkipped, "a"), MakeNote(NoteCode::kReleasedWarning, "b"),
              MakeNote(NoteCode::kClocksAligned, "c"), MakeNote(NoteCode::kPartialResult, "d")}),
      ElementsAre(IsNote(NoteCode::kPartialResult), IsNote(NoteCode::kReleasedWarning),
                  IsNote(NoteCode::kClocksAligned), IsNote(NoteCode::kFileSkipped)));
}

TEST(Notes, TheCodeAloneDecidesWhatAVendorSees) {
  const Note open = MakeNote(NoteCode::kRanksInferred, "ranks 1/8 are in a.b");
  EXPECT_EQ(WithoutPrivateText(open), open);
  const Note kept = WithoutPrivateText(MakeNote(NoteCode::kFileSkipped, "secret", "secret"));
  EXPECT_EQ(kept.code, NoteCode::kFileSkipped);
  EXPECT_THAT(kept.message + kept.subject, testing::Not(testing::HasSubstr("secret")));
}

TEST(Notes, OneOfALaterReleaseKeepsItsTextAndStaysPrivate) {
  const Note note = StoredNote("timing", "secret", "not_invented_yet");
  EXPECT_EQ(note.message, "secret");
  EXPECT_NE(WithoutPrivateText(note).message, "secret");
  EXPECT_EQ(StoredNote("timing", "", "not_invented_yet", "", Severity::kWarning).severity(),
            Severity::kWarning);
}

TEST(Notes, ThoseOfTheFirstReleaseGetTheCodesThatTheProgramActsOn) {
  EXPECT_EQ(StoredNote("partial", "Only 3 of 10 iterations finished.", "").code,
            NoteCode::kPartialResult);
  const Note setting = StoredNote("setting", "NCCL_ALGO=Tree has no effect: one rank", "");
  EXPECT_EQ(setting.code, NoteCode::kSettingIneffective);
  EXPECT_EQ(setting.subject, "NCCL_ALGO");
  EXPECT_EQ(StoredNote("transformed", "Sizes are halved.", "").severity(), Severity::kWarning);
  EXPECT_EQ(StoredNote("not_replayed", "Calls of x are unknown.", "").severity(),
            Severity::kWarning);
  EXPECT_EQ(StoredNote("inferred", "There is no trace of ranks 1-7. Each is", "").code,
            NoteCode::kRanksInferred);
  EXPECT_EQ(StoredNote("assumed", "It has no effect.", "").code, NoteCode::kReleased);
}

}  // namespace
}  // namespace commreplay
