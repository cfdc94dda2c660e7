#include "tests/support/files.h"
#include "tests/trace_schema/readers/trace_writers.h"
#include "trace_schema/link/join/join_rank.h"

// The header of tools/capture: timed steps, and an execution trace of other steps than the profile.

namespace commreplay {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// The execution trace is of step 4, and the profile of the two steps after it.
struct Header {
  std::string recording = "a";
  std::string timed_steps = "null";
  bool traced = false;

  std::string On(const std::string& json) const {
    return fmt::format(
        R"({{"commreplay_capture": {{"format_version": 1, "recording": "{}", "rank": 0, )"
        R"("world_size": 2, "profile": {{"first": 5, "count": 2, "traced": {}}}, )"
        R"("execution_trace": {{"first": 4, "count": 1}}, "timed_steps": {}}}, {})",
        recording, traced, timed_steps, json.substr(1));
  }
};

// An all-reduce of a slice, whose result the second addition after it uses.
TraceWriter OneTracedStep() {
  TraceWriter trace;
  trace.Add("ProfilerStep#4").AllReduce(1, Floats(1, 100, 3));
  trace.OnThread(2).Add("aten::add", {Floats(2, 8)}).OnThread(1);
  trace.Add("aten::add", {Floats(2, 8)}).Add("aten::add", {Floats(1, 100, 3)});
  return trace;
}

ProfileWriter& AddAllReduce(ProfileWriter& profile, double start, int elements) {
  profile.Host("record_param_comms", start, 10,
               fmt::format(R"("Collective name": "allreduce", "dtype": "Float", )"
                           R"("Process Group Name": "0", "In msg nelems": {0}, )"
                           R"("Out msg nelems": {0})",
                           elements));
  return profile.Kernel("ncclDevKernel_Generic", start + 5, start + 20, 30);
}

ProfileWriter TwoProfiledSteps(int first_size = 100, int second_size = 100) {
  ProfileWriter profile;
  for (const auto& [step, size] : {std::pair(5, first_size), {6, second_size}}) {
    const double start = 1000 * step;
    profile.Host(fmt::format("ProfilerStep#{}", step), start, 1000);
    AddAllReduce(profile, start + 100, size);
    profile.Host("aten::add", start + 200, 5).Host("aten::add", start + 250, 5, "", 8);
    profile.Host("aten::add", start + 300, 5);
  }
  return profile;
}

absl::StatusOr<Job> ReadBoth(const ProfileWriter& profile, const Header& header = {}) {
  return ReadFolder({{"rank-0.profile.json", header.On(profile.Json())},
                     {"rank-0.execution-trace.json", Header().On(OneTracedStep().Json())}});
}

std::optional<Nanos> UnrecordedStep(const std::string& timed_steps) {
  return ReadOne(Header{.timed_steps = timed_steps}.On(TwoProfiledSteps().Json())).unrecorded_step;
}

TEST(CapturedSteps, SizesAreTheProfilesAndFirstUsesTheExecutionTraces) {
  CR_ASSERT_OK_AND_ASSIGN(
      const Job job,
      ReadBoth(TwoProfiledSteps(70, 90), {.timed_steps = R"({"cycle": 1, "host_us": [800]})"}));
  const RankRecord& record = job.ranks.at(0);
  ASSERT_EQ(Sketch(record), "all_reduce 70>70; all_reduce 90>90");
  for (const RecordedCall& call : record.calls) {
    EXPECT_EQ(call.ops.front().input_misalignment, 12);
    ASSERT_TRUE(call.first_use);
    EXPECT_EQ(call.first_use->time->start - call.issue.time->start, Nanos(200'000));
  }
  EXPECT_EQ(record.unrecorded_step, Nanos(800'000));
  EXPECT_THAT(job.notes, Not(HasSubstr("execution trace")));
}

TEST(CapturedSteps, ACallThatOnlyOneProfiledStepMakesIsKept) {
  ProfileWriter profile = TwoProfiledSteps();
  CR_ASSERT_OK_AND_ASSIGN(const Job job, ReadBoth(AddAllReduce(profile, 6020, 1)));
  const RankRecord& record = job.ranks.at(0);
  ASSERT_EQ(Sketch(record), "all_reduce 100>100; all_reduce 1>1; all_reduce 100>100");
  EXPECT_FALSE(record.calls[1].first_use);
  EXPECT_TRUE(record.calls[2].first_use);
}

TEST(CapturedSteps, AnExecutionTraceCostsOnlyInItsOwnSteps) {
  const Nanos alone = ReadOne(TwoProfiledSteps().Json()).timeline->cost_per_event;
  CR_ASSERT_OK_AND_ASSIGN(const Job apart, ReadBoth(TwoProfiledSteps()));
  EXPECT_EQ(apart.ranks.at(0).timeline->cost_per_event, alone);
  const RankRecord traced = ReadOne(Header{.traced = true}.On(TwoProfiledSteps().Json()));
  EXPECT_EQ(traced.timeline->cost_per_event, alone + kExecutionTraceCost);
  CR_ASSERT_OK_AND_ASSIGN(
      const Job plain,
      ReadFolder({{"profile.json", ProfileWriter().AllReduce(0, 100, 30, 1).Json()},
                  {"trace.json", TraceWriter().AllReduce(1, Floats(1, 100)).Json()}}));
  EXPECT_EQ(plain.ranks.at(0).timeline->cost_per_event, alone + kExecutionTraceCost);
}

TEST(CapturedSteps, TheMarkerAfterTheLoopsEndIsNoStep) {
  const std::string json = TwoProfiledSteps().Host("ProfilerStep#7", 7000, 50).Json();
  EXPECT_EQ(ReadOne(Header().On(json)).timeline->steps.size(), 2);
}

TEST(CapturedSteps, TheJobsStepIsTheMeanOfWholeCyclesOnTheDevice) {
  EXPECT_EQ(UnrecordedStep("null"), std::nullopt);
  EXPECT_EQ(UnrecordedStep(R"({"cycle": 2, "host_us": [1, 9, 1, 9, 1]})"), Nanos(5000));
  EXPECT_EQ(UnrecordedStep(R"({"cycle": 1, "host_us": [1, 1], "device_us": [8, 9]})"), Nanos(8500));
}

TEST(CapturedSteps, AStrayLongStepIsLeftOutAndRecurringOnesAreNot) {
  EXPECT_EQ(UnrecordedStep(R"({"cycle": 1, "host_us": [9, 11, 500, 10]})"), Nanos(10'000));
  EXPECT_EQ(UnrecordedStep(R"({"cycle": 1, "host_us": [10, 10, 40, 10, 10, 40]})"), Nanos(20'000));
}

TEST(CapturedSteps, DamagedTimesAreRefused) {
  for (const char* timed : {R"({"cycle": 0, "host_us": [1]})", R"({"cycle": 1, "host_us": [-1]})",
                            R"({"cycle": 1, "host_us": [1e300]})"}) {
    EXPECT_THAT(Message(ReadBoth(TwoProfiledSteps(), {.timed_steps = timed}).status()),
                HasSubstr("the file is damaged"));
  }
}

TEST(CapturedSteps, FilesOfTwoRecordingsAreRefused) {
  EXPECT_THAT(Message(ReadBoth(TwoProfiledSteps(), {.recording = "b"}).status()),
              HasSubstr("not written by the same capture"));
  const auto beside_released =
      ReadFolder({{"rank-0.profile.json", Header().On(TwoProfiledSteps().Json())},
                  {"rank-0.execution-trace.json", OneTracedStep().Json()}});
  EXPECT_THAT(Message(beside_released.status()), HasSubstr("not written by the same capture"));
}

TEST(CapturedSteps, MarksGiveTheSharesThatAProfileLacks) {
  ProfileWriter profile;
  const auto add = [&](double start, const char* op, const char* name, const char* shares, int in,
                       int out) {
    profile.Host(op, start, 50);
    profile.Host(fmt::format("## comm:issue id={} group=0 rank=0 size=2 {} ##", start, shares),
                 start + 1, 1);
    profile.Host("record_param_comms", start + 5, 10,
                 fmt::format(R"("Collective name": "{}", "dtype": "Float", "In msg nelems": {}, )"
                             R"("Out msg nelems": {})",
                             name, in, out));
  };
  add(100, "c10d::alltoall_base_", "all_to_allv", "in=1,3 out=1,2", 40, 30);
  add(200, "c10d::allgather_", "all_gather", "out=3,5", 3, 3);
  const RankRecord record = ReadOne(profile.Json());
  ASSERT_EQ(Sketch(record), "all_to_all 40>30; all_gather 3>8");
  EXPECT_EQ(record.calls[0].ops.front().InputShare(GroupRank(1), 2), Elements(30));
  EXPECT_EQ(record.calls[1].ops.front().OutputShare(GroupRank(1), 2), Elements(5));
}

// What a join gives a call beyond its times, with waits and first uses as their times.
std::vector<std::string> LentFacts(const RankRecord& record) {
  const auto time = [](const std::optional<Mark>& mark) {
    return mark ? mark->time->start.count() : 0;
  };
  std::vector<std::string> facts;
  for (const RecordedCall& call : record.calls) {
    facts.push_back(fmt::format("wait {} use {}", time(call.wait), time(call.first_use)));
    for (const Op& op : call.ops) {
      facts.back() += fmt::format(", {} {}>{} @{} {} {} {} {}", Describe(op), op.input, op.output,
                                  op.root_or_peer, Name(op.reduce_op), op.in_place,
                                  op.input_misalignment, op.output_misalignment);
    }
  }
  return facts;
}

class RealRecordings : public ::testing::TestWithParam<const char*> {};

// Both recorders ran on the same steps here, so their ids give the right answer.
TEST_P(RealRecordings, OneTracedStepLendsWhatAllOfThemShow) {
  CR_ASSERT_OK_AND_ASSIGN(std::vector<InputFile> files,
                          FindInputFiles(std::vector<std::string>{SourcePath(GetParam())}));
  std::erase_if(
      files, [](const InputFile& file) { return file.path.find("/rank-0.") == std::string::npos; });
  Notes notes;
  CR_ASSERT_OK_AND_ASSIGN(FilesRead read, ReadFiles(files, {}, notes));
  ASSERT_EQ(read.records.size(), 2);
  FileRecord& trace = read.records[0];
  const FileRecord& profile = read.records[1];
  CR_ASSERT_OK_AND_ASSIGN(const RankRecord by_id, AttachTimings(trace, profile));
  trace.captured = CapturedSteps{.execution_trace = {*trace.record.calls.at(0).step_number, 1}};
  EXPECT_EQ(LentFacts(CompleteProfile(trace, profile)), LentFacts(by_id));
}

INSTANTIATE_TEST_SUITE_P(CapturedSteps, RealRecordings,
                         ::testing::Values("sample_traces/ddp-2", "sample_traces/fsdp-2",
                                           "sample_traces/experts-4", "sample_traces/pipeline-3",
                                           "sample_traces/tensor-data-4",
                                           "tests/fixtures/recorded-on-nccl/ddp-1",
                                           "tests/fixtures/recorded-on-nccl/every-call-3/traces"));

}  // namespace
}  // namespace commreplay
