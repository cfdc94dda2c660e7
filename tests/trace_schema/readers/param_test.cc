#include <string>

#include "tests/support/files.h"
#include "tests/support/jobs.h"
#include "tests/support/notes.h"
#include "tests/trace_schema/readers/read_folder.h"

namespace commreplay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string Entry(std::string_view name, std::string_view more = "", int in = 8, int out = 8) {
  return fmt::format(R"({{"comms":"{}","in_msg_size":{},"out_msg_size":{},"dtype":"Float"{}{}}})",
                     name, in, out, more.empty() ? "" : ",", more);
}

std::string Array(const std::vector<std::string>& entries) {
  std::string text;
  for (const std::string& entry : entries) text += (text.empty() ? "" : ",") + entry;
  return "[" + text + "]";
}

TEST(ParamTest, OneFileStandsForTheMembersOfEachGroup) {
  const std::string text =
      Array({R"({"comms":"init","pg_id":7,"global_ranks":[2,0]})",
             Entry("Reduce", R"("pg_id":7,"root":0,"reduction_op":"max","own_key":{})"),
             R"({"compute":"gemm","mm_dim":4})", Entry("_allgather_base", "", 8, 24)});
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, CheckFolder({{"job.json", text}}));
  ASSERT_EQ(job.workload.world_size, 3);
  EXPECT_EQ(job.workload.ranks[1].calls().size(), 1);
  const Op& reduce = job.workload.ranks[2].calls()[0].ops[0];
  EXPECT_EQ(reduce.root_or_peer, GroupRank(1));
  EXPECT_EQ(reduce.reduce_op, ReduceOp::kMax);
  EXPECT_THAT(job.workload.notes, Noted(NoteCode::kParamComputeIgnored));
}

TEST(ParamTest, ReadsAFileForEachRankWithSplitsAndBatches) {
  Folder files;
  for (const int rank : {0, 1}) {
    const auto peers = [](int from, int to) {
      return fmt::format(R"("src_rank":{},"dst_rank":{},"use_batch":true)", from, to);
    };
    files[fmt::format("{}.json", rank)] =
        Array({rank == 0 ? Entry("all_to_allv", R"("in_split":[1,2],"out_split":[1,3])", 3, 4)
                         : Entry("alltoall_base", R"("in_split":[3,4],"out_split":[2,4])", 7, 6),
               Entry("isend", peers(rank, 1 - rank)), Entry("irecv", peers(1 - rank, rank)),
               R"({"comms":"batch_isend_irecv"})"});
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, CheckFolder(files));
  const std::vector<Call>& calls = job.workload.ranks[1].calls();
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0].ops[0].InputShare(GroupRank(0), 2), Elements(3));
  EXPECT_EQ(calls[1].batching, Batching::kBatched);
  EXPECT_EQ(calls[1].ops.size(), 2);
}

TEST(ParamTest, AWaitCompletesItsRequestOrElseTheOldestCall) {
  const std::string text = Array({Entry("all_reduce", R"("world_size":2)"),
                                  Entry("all_reduce", R"("req":5)"), R"({"comms":"wait","req":5})",
                                  Entry("all_reduce"), R"({"comms":"wait"})", Entry("all_reduce")});
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, CheckFolder({{"job.json", text}}));
  EXPECT_THAT(AwaitedCalls(job.workload.ranks[0]), ElementsAre(1, 0));
}

TEST(ParamTest, StartTimesAreIssueTimesAndNoMeasurement) {
  const std::string text =
      Array({Entry("all_reduce", R"("world_size":2,"startTime_ns":1000,"req":0)"),
             R"({"comms":"wait","req":0,"startTime_ns":2000})",
             Entry("all_reduce", R"("pg_id":1,"startTime_ns":51000)")});
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, CheckFolder({{"job.json", text}}));
  ASSERT_TRUE(job.workload.IsTimed());
  const Program& program = *job.workload.ranks[1].program;
  EXPECT_EQ(program.calls[1].issued, Us(50));
  EXPECT_FALSE(program.calls[1].work);
  EXPECT_FALSE(program.steps[0].span);
  EXPECT_TRUE(std::ranges::any_of(program.nodes, [&](const Node& node) {
    return !node.after.empty() && program.nodes[node.after[0]].call == 0;
  }));
}

TEST(ParamTest, RefusesBadEntriesByNumber) {
  const auto refusal = [](const std::string& entry) {
    return FolderRefusal({{"job.json", Array({Entry("all_reduce", R"("world_size":2)"), entry})}});
  };
  EXPECT_THAT(refusal(Entry("all_sum")), HasSubstr("entry 2 of the PARAM trace: \"all_sum\""));
  EXPECT_THAT(refusal(R"({"comms":"reduce","dtype":"int"})"), HasSubstr("lacks \"in_msg_size\""));
  EXPECT_THAT(refusal(Entry("reduce", "", -1)), HasSubstr("whole numbers"));
  EXPECT_THAT(refusal(Entry("send", R"("dst_rank":1)")), HasSubstr("whose it is"));
  EXPECT_THAT(refusal(Entry("isend", R"("src_rank":0,"dst_rank":1,"use_batch":true)")),
              HasSubstr("never issued"));
  EXPECT_THAT(refusal(Entry("reduce", R"("pg_id":1,"global_ranks":[0],"root":1)")),
              HasSubstr("rank 1 is no member"));
}

TEST(ParamTest, RefusesAVastExpansion) {
  const std::vector<std::string> entries(16, Entry("all_reduce", R"("world_size":1000000)"));
  EXPECT_THAT(FolderRefusal({{"job.json", Array(entries)}}), HasSubstr("pass the limit"));
}

TEST(ParamTest, OtherArraysAndGroupFilesChangeNothing) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job,
                          CheckFolder({{"job.json", Array({Entry("reduce", R"("world_size":2)")})},
                                       {"losses.json", R"([1, {"compute": "x"}, []])"},
                                       {"labels.json", R"({"0": [0, 9]})"}}));
  EXPECT_EQ(job.workload.world_size, 2);
  EXPECT_EQ(job.workload.groups.size(), 1);
}

}  // namespace
}  // namespace commreplay
