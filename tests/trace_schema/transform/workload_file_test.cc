#include "trace_schema/workload_file/workload_file.h"

#include "tests/support/files.h"
#include "tests/support/random_job.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/link/check/walk.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string Decompressed(const std::string& file) {
  const ScratchDirectory scratch;
  std::string contents(1 << 20, '\0');
  EXPECT_TRUE(ForEachStream({scratch.Write("job", file)}, [&](const InputStream& stream) {
                contents.resize(Fill(stream.bytes, contents).size);
                return absl::OkStatus();
              }).ok());
  return contents;
}

TEST(WorkloadFile, ARoundTripChangesNothing) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    CR_ASSERT_OK_AND_ASSIGN(const Workload before, Linked(RandomJob(seed)));
    CR_ASSERT_OK_AND_ASSIGN(const std::string file, EncodeWorkloadFile(before));
    CR_ASSERT_OK_AND_ASSIGN(const Workload after, DecodeWorkloadFile(Decompressed(file), "job"));
    EXPECT_TRUE(after.groups == before.groups && after.notes == before.notes);
    EXPECT_EQ(StartOffsets(after), StartOffsets(before));
    ASSERT_EQ(after.ranks.size(), before.ranks.size());
    for (size_t rank = 0; rank < after.ranks.size(); ++rank) {
      EXPECT_TRUE(*after.ranks[rank].program == *before.ranks[rank].program);
      EXPECT_TRUE(after.ranks[rank].groups == before.ranks[rank].groups);
    }
    EXPECT_EQ(*EncodeWorkloadFile(after), file);
  }
}

TEST(WorkloadFile, HoldsNoPathsHostsOrOperatorNames) {
  RankWriter rank(0, 1);
  rank.Sync({AllReduce(8)});
  rank.record.source = "secret file";
  rank.record.host = "secret-host";
  rank.record.notes = {MakeNote(NoteCode::kRankAssumed, "secret file is taken to be rank 0."),
                       MakeNote(NoteCode::kJsonRepaired, "secret: a comma."),
                       MakeNote(NoteCode::kUnknownCalls, "Calls of secret are not replayed."),
                       {"assumed", "A program's own secret."},
                       MakeNote(NoteCode::kReduceOpAssumed, "The reduce op is sum.")};
  EXPECT_THAT(
      Decompressed(*EncodeWorkloadFile(*Linked({rank}))),
      AllOf(Not(HasSubstr("secret")), HasSubstr("not replayed"), HasSubstr("reduce op is sum")));
}

TEST(WorkloadFile, DamageIsRefusedOrStillSound) {
  const std::string contents = Decompressed(*EncodeWorkloadFile(*Linked(RandomJob(3))));
  for (size_t at = 0; at < contents.size(); at += 7) {
    EXPECT_FALSE(DecodeWorkloadFile(contents.substr(0, at), "job").ok()) << at;
    std::string changed = contents;
    changed[at] = static_cast<char>(changed[at] + 1);
    absl::StatusOr<Workload> workload = DecodeWorkloadFile(changed, "job");
    if (workload.ok()) workload = Reconcile(*workload, {});
    const absl::Status status = workload.ok() ? CheckJob(*workload).status() : workload.status();
    EXPECT_TRUE(status.ok() || IsInputError(status)) << at;
  }
}

TEST(WorkloadFile, ALaterFormatSaysToUpgrade) {
  EXPECT_THAT(Message(DecodeWorkloadFile("commreplay workload 2\n", "job").status()),
              AllOf(HasSubstr("format 2"), HasSubstr("upgrade")));
}

TEST(WorkloadFile, Format1StillOpens) {
  const std::string stored = SourcePath("tests/fixtures/released/job.workload");
  const std::string traces = SourcePath("sample_traces/ddp-2");
  CR_ASSERT_OK_AND_ASSIGN(const Workload opened, LoadWorkload({&stored, 1}, {}));
  CR_ASSERT_OK_AND_ASSIGN(const Workload original, LoadWorkload({&traces, 1}, {}));
  ASSERT_EQ(opened.ranks.size(), 2);
  EXPECT_TRUE(opened.groups == original.groups);
  std::vector<Call> without_origins = original.ranks[1].calls();
  for (Call& call : without_origins) call.origin = {};
  EXPECT_TRUE(opened.ranks[1].calls() == without_origins);
  EXPECT_TRUE(opened.ranks[1].program->steps == original.ranks[1].program->steps);
  EXPECT_EQ(StartOffsets(opened), StartOffsets(original));
}

}  // namespace
}  // namespace commreplay
