#include <span>

#include "tests/support/files.h"
#include "tests/trace_schema/readers/trace_writers.h"

// The marks of tools/capture, in the real samples and in traces written here.

namespace commreplay {
namespace {

using ::testing::ElementsAre;

struct Files {
  const char* name;
  std::vector<std::string> suffixes;
};

class Samples : public ::testing::TestWithParam<Files> {
 protected:
  static absl::StatusOr<Job> Read(const std::string& sample) {
    std::vector<std::string> paths;
    for (const auto& entry :
         std::filesystem::directory_iterator(SourcePath("sample_traces/" + sample))) {
      for (const std::string& suffix : GetParam().suffixes) {
        if (entry.path().string().ends_with(suffix + ".json.gz")) paths.push_back(entry.path());
      }
    }
    return ReadPaths(paths);
  }
};

TEST_P(Samples, CallsHaveTheirSubgroupsReduceOpsAndWaits) {
  CR_ASSERT_OK_AND_ASSIGN(const Job job, Read("tensor-data-4"));
  ASSERT_EQ(job.ranks.size(), 4);
  const RankRecord& record = job.ranks[3];
  ASSERT_EQ(record.calls.size(), 3 * 6);
  std::vector<std::string> step;
  for (const RecordedCall& call : std::span(record.calls).first(6)) {
    const RecordedGroup& group = record.groups[call.group];
    step.push_back(fmt::format("{} of {} from {}", Name(call.ops.front().reduce_op),
                               group.members.size(), group.members.ToVector().at(0)));
    EXPECT_FALSE(call.ops.front().reduce_op_assumed);
    EXPECT_TRUE(call.wait);
  }
  EXPECT_THAT(step, ElementsAre("sum of 2 from 2", "sum of 2 from 1", "sum of 2 from 1",
                                "sum of 2 from 1", "sum of 2 from 1", "max of 4 from 0"));
  // The four gradients are all issued before the first is waited for.
  EXPECT_GT(record.calls[1].wait->position, record.calls[4].issue.position);
  EXPECT_LT(record.calls[4].wait->position, record.calls[5].issue.position);
}

TEST_P(Samples, SendsAndReceivesHaveTheirGroupAndWaits) {
  CR_ASSERT_OK_AND_ASSIGN(const Job job, Read("pipeline-3"));
  ASSERT_EQ(job.ranks.size(), 3);
  const RankRecord& middle = job.ranks[1];
  // Each of four microbatches comes and goes in both directions.
  EXPECT_EQ(middle.calls.size(), 3 * 4 * 4);
  for (const RecordedCall& call : middle.calls) {
    EXPECT_EQ(middle.groups[call.group].name, "0");
    EXPECT_EQ(call.batching, Batching::kAlone);
    ASSERT_TRUE(call.wait);
    EXPECT_GT(call.wait->position, call.issue.position);
  }
}

TEST_P(Samples, CallsMadeFromCppAreMarkedToo) {
  CR_ASSERT_OK_AND_ASSIGN(const Job job, Read("ddp-2"));
  ASSERT_EQ(job.ranks.size(), 2);
  ASSERT_FALSE(job.ranks[1].calls.empty());
  for (const RecordedCall& call : job.ranks[1].calls) {
    EXPECT_EQ(job.ranks[1].groups[call.group].name, "0");
    EXPECT_FALSE(call.ops.front().reduce_op_assumed);
  }
}

INSTANTIATE_TEST_SUITE_P(Capture, Samples,
                         ::testing::Values(Files{"Both", {"execution-trace", "profile"}},
                                           Files{"ExecutionTrace", {"execution-trace"}},
                                           Files{"Profile", {"profile"}}),
                         [](const auto& info) { return info.param.name; });

void AddMessage(TraceWriter& trace, const char* op, int id, int batch) {
  trace.Add(op, {List({Floats(id, 8, 0, "cpu")}), kObject, 1, 0});
  trace.Add(fmt::format("## comm:issue id={} group=a%20b rank=0 size=2 batch={} ##", id, batch));
}

TEST(CaptureMarks, AGlooBatchThatIsWaitedForIsOneCall) {
  TraceWriter trace;
  AddMessage(trace, "c10d::send", 1, 1);
  AddMessage(trace, "c10d::recv_", 2, 1);
  trace.Add("## comm:wait id=2 ##").Add("## comm:wait id=1 ##");
  const RankRecord record = ReadOne(trace.Json());
  ASSERT_EQ(record.calls.size(), 1);
  EXPECT_EQ(record.calls[0].ops.size(), 2);
  EXPECT_EQ(record.calls[0].batching, Batching::kBatched);
  EXPECT_EQ(record.groups[record.calls[0].group].name, "a b");
}

TEST(CaptureMarks, GlooBatchesInFlightTogetherStayIndependent) {
  TraceWriter trace;
  for (const int id : {1, 2}) AddMessage(trace, "c10d::send", id, 1);
  for (const int id : {3, 4}) AddMessage(trace, "c10d::recv_", id, 3);
  for (const int id : {3, 4, 1, 2}) trace.Add(fmt::format("## comm:wait id={} ##", id));
  const RankRecord record = ReadOne(trace.Json());
  ASSERT_EQ(record.calls.size(), 4);
  EXPECT_GT(record.calls[0].wait->position, record.calls[3].wait->position);
}

TEST(CaptureMarks, SeparateNcclBatchesThatNothingElseDoes) {
  TraceWriter trace;
  for (const auto& [id, batch] : {std::pair(1, 1), {2, 1}, {3, 3}}) {
    trace.Add("c10d::send", {List({Floats(id, 8)}), kObject, 1, 0});
    trace.Add(fmt::format("## comm:issue id={} group=0 rank=0 size=2 batch={} ##", id, batch));
    trace.Add(Record{.name = "send", .rank = 1, .input = {Floats(id, 8)}, .point_to_point = true});
  }
  const RankRecord record = ReadOne(trace.Json());
  ASSERT_EQ(record.calls.size(), 2);
  EXPECT_EQ(record.calls[0].ops.size(), 2);
  EXPECT_EQ(record.calls[1].batching, Batching::kBatched);
}

TEST(CaptureMarks, StrayAndDamagedOnesAreIgnored) {
  TraceWriter trace;
  trace.Add("## comm:issue id=1 group=%%z% ##").Add("## comm:wait id=9 ##").Add("## comm:");
  trace.Add("c10d::send", {List({Floats(1, 8, 0, "cpu")}), kObject, 1, 0});
  trace.Add("## comm:issue id=x group=7 ##").Add("## comm:later id=2 group=7 ##");
  const RankRecord record = ReadOne(trace.Json());
  ASSERT_EQ(record.calls.size(), 1);
  EXPECT_EQ(record.calls[0].batching, Batching::kUnrecorded);
  EXPECT_EQ(record.groups[record.calls[0].group].name, "");
}

}  // namespace
}  // namespace commreplay
