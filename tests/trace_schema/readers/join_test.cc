#include "tests/support/files.h"
#include "tests/support/notes.h"
#include "tests/trace_schema/readers/trace_writers.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/link/join/assign_ranks.h"
#include "trace_schema/link/join/join_rank.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string TraceOfRank(int rank, int pid = 100) {
  return TraceWriter().AllReduce(1, Floats(5, 8), rank).Json(pid);
}

// Such as "0:a,b 1:c", or the error.
std::string Layout(std::vector<FileSummary> files, std::optional<int32_t> cycle = {}) {
  for (FileSummary& file : files) file.fingerprint = std::hash<std::string>()(file.source);
  Notes notes;
  const absl::StatusOr<JobLayout> layout = AssignRanks(files, {}, notes, cycle);
  if (!layout.ok()) return Message(layout.status());
  std::string text;
  for (const RankFiles& rank : layout->ranks) {
    text += fmt::format("{}{}", text.empty() ? "" : " ", rank.rank);
    for (const size_t index : rank.files) text += ":" + files[index].source;
  }
  return text;
}

FileSummary Profile(std::string source, int rank, int pid) {
  return {.source = std::move(source), .format = "profile", .rank = GlobalRank(rank), .pid = pid};
}

FileSummary Trace(std::string source, std::optional<int> own_rank = {}, int pid = 0) {
  return {.source = std::move(source),
          .format = "trace",
          .largest_own_rank = own_rank ? std::optional(GroupRank(*own_rank)) : std::nullopt,
          .pid = pid};
}

TEST(RankInName, FollowsTheUsualConventions) {
  const std::pair<const char*, int> cases[] = {
      {"et_0.json", 0},
      {"Rank1.JSON.gz", 1},
      {"run 7/rank-100.json", 100},
      {"eg.rank_3.pt.trace.json", 3},
      {"worker5_step_12.1694128201549.pt.trace.json", 5},
      {"rank2/trace.json", 2},
      {"worker1/et-9.json", 9},
      {"a.tar:chakra.4.et", 4},
      {"_dump_10", 10},
      {"1.0.2-chakra.0.0.4.json", -1},
      {"resnet_1gpu.json", -1},
      {"et_step_12.json", -1},
      {"resnet18.json", -1},
      {"llama3_et.json", -1},
      {"resnet18_3.json", 3},
      {"llama3-worker2.json", 2},
      {"trace_iteration_10.json", -1},
      {"17.5-TP-1-DP-0-PP-0-EP-0.trace.json.gz", 1},
      {"dp0_pp0_tp1_dcp0_ep1_rank5.1770000001.pt.trace.json.gz", 5},
      {"8/trace_2024.json", -1}};
  for (const auto& [name, rank] : cases) {
    EXPECT_EQ(RankInName(name, 64).value_or(GlobalRank(-1)), GlobalRank(rank)) << name;
  }
}

TEST(AssignRanks, TakesAGluedNumberInWhichAloneNamesDiffer) {
  EXPECT_EQ(Layout({Trace("dump2"), Trace("dump5")}), "2:dump2 5:dump5");
  EXPECT_EQ(Layout({Trace("et0.json"), Trace("et2.json")}), "0:et0.json 2:et2.json");
  EXPECT_EQ(Layout({Trace("resnet18")}), "0:resnet18");
  EXPECT_EQ(Layout({Trace("resnet18.json"), Trace("resnet50.json")}),
            "0:resnet18.json 1:resnet50.json");
  EXPECT_EQ(Layout({Trace("step2"), Trace("step5")}), "0:step2 1:step5");
  EXPECT_EQ(Layout({Trace("pid7"), Trace("pid4242")}), "0:pid7 1:pid4242");
  EXPECT_EQ(Layout({Trace("rank0/try2"), Trace("rank1/try1")}), "0:rank0/try2 1:rank1/try1");
}

TEST(AssignRanks, PairsByPidBeforeName) {
  EXPECT_EQ(
      Layout({Trace("t0", {}, 51), Trace("t1", {}, 50), Profile("p", 0, 50), Profile("q", 1, 51)}),
      "0:p:t1 1:q:t0");
}

TEST(AssignRanks, SetsAsideAClueThatGivesTwoFilesOneRank) {
  EXPECT_EQ(Layout({Trace("t-0", {}, 50), Trace("t-8", {}, 50), Profile("p", 0, 50)}),
            "0:p:t-0 8:t-8");
  EXPECT_EQ(Layout({Trace("rank0", 0), Trace("rank8", 0)}), "0:rank0 8:rank8");
  EXPECT_THAT(Layout({Trace("run-1", 0), Trace("run-2", 0)}), HasSubstr("two jobs"));
}

TEST(AssignRanks, BelievesContentsBeforeNames) {
  EXPECT_EQ(Layout({Trace("rank0", 1), Trace("rank1", 0)}), "0:rank1 1:rank0");
}

TEST(AssignRanks, GivesAFileWithoutCluesTheRankThatLacksOne) {
  EXPECT_EQ(Layout({Trace("t"), Profile("p", 3, 50)}), "3:p:t");
  EXPECT_EQ(Layout({Trace("a"), Trace("b")}), "0:a 1:b");
  EXPECT_EQ(Layout({Trace("et10.json"), Trace("et9.json"), Trace("et011.json")}),
            "0:et9.json 1:et10.json 2:et011.json");
}

// A profile that lasts a second from `start`, with two steps from `first_step` if that is given.
FileSummary Cycle(std::string source, int rank, int start, std::optional<int> first_step = {}) {
  return {.source = std::move(source),
          .format = "profile",
          .role = Role::kProfile,
          .rank = GlobalRank(rank),
          .pid = 50 + rank,
          .span = TimeSpan{start * 1s, (start + 1) * 1s},
          .steps = first_step ? StepRange{*first_step, 2} : StepRange{},
          .has_calls = true};
}

FileSummary Operators(std::string source, StepRange steps = {}) {
  return {.source = std::move(source),
          .format = "trace",
          .role = Role::kOperators,
          .pid = 50,
          .steps = steps,
          .has_calls = true};
}

TEST(ChooseCycle, TakesTheLastByTimeThatHasAllRanks) {
  const std::vector files = {Cycle("z", 0, 10), Cycle("y", 1, 10), Cycle("b", 0, 20),
                             Cycle("c", 1, 20), Cycle("a", 1, 30)};
  EXPECT_EQ(Layout(files), "0:b 1:c");
  EXPECT_EQ(Layout(files, 1), "0:z 1:y");
  EXPECT_EQ(Layout(files, 3), "1:a");
  EXPECT_THAT(Layout(files, 4), HasSubstr("3 profiler cycles"));
  EXPECT_THAT(Layout({Cycle("a", 0, 10)}, 2), HasSubstr("1 profiler cycle"));
}

TEST(ChooseCycle, PairsNoFilesOfDifferentCycles) {
  EXPECT_EQ(Layout({Cycle("a", 0, 10), Cycle("b", 0, 20), Cycle("c", 1, 20), Cycle("d", 1, 30)}),
            "0:b 1:c");
  // The second host's clock is ahead, by one cycle and then by a long way.
  EXPECT_EQ(Layout({Cycle("a", 0, 10, 5), Cycle("b", 0, 20, 9), Cycle("c", 1, 20, 5)}), "0:a 1:c");
  EXPECT_EQ(Layout({Cycle("a", 0, 10), Cycle("b", 0, 20), Cycle("c", 1, 110), Cycle("d", 1, 120)}),
            "0:b 1:d");
}

TEST(ChooseCycle, PassesOverALastCycleThatIsNotWhole) {
  const auto with_last = [](auto spoil) {
    std::vector files = {Cycle("a", 0, 10, 5), Cycle("b", 0, 20, 9)};
    spoil(files.back());
    return Layout(files);
  };
  EXPECT_EQ(with_last([](FileSummary&) {}), "0:b");
  EXPECT_EQ(with_last([](FileSummary& file) { file.cut_short = true; }), "0:a");
  EXPECT_EQ(with_last([](FileSummary& file) { file.has_calls = false; }), "0:a");
  EXPECT_EQ(with_last([](FileSummary& file) { file.steps.count = 1; }), "0:a");
}

TEST(ChooseCycle, RefusesTwoJobs) {
  EXPECT_THAT(Layout({Cycle("a", 0, 10), Cycle("b", 0, 10)}), HasSubstr("two jobs"));
  std::vector files = {Cycle("a", 0, 10), Cycle("b", 0, 20)};
  files[1].pid = 70;
  EXPECT_THAT(Layout(files), HasSubstr("two jobs"));
  EXPECT_THAT(Layout(files, 1), HasSubstr("two jobs"));
  files[1].pid = files[0].pid;
  files[0].host = "one";
  files[1].host = "another";
  EXPECT_THAT(Layout(files), HasSubstr("two jobs"));
}

TEST(ChooseCycle, ExecutionTracesFollowByStepsOrFolderOrOrder) {
  const std::vector by_steps = {Cycle("a", 0, 10, 5), Cycle("b", 0, 20, 9), Operators("y", {5, 1}),
                                Operators("x", {9, 1})};
  EXPECT_EQ(Layout(by_steps), "0:b:x");
  EXPECT_EQ(Layout(by_steps, 1), "0:a:y");
  const std::vector by_folder = {Cycle("d/1/p", 0, 10), Cycle("d/2/p", 0, 20), Operators("d/1/t")};
  EXPECT_EQ(Layout(by_folder), "0:d/2/p");
  EXPECT_EQ(Layout(by_folder, 1), "0:d/1/p:d/1/t");
  EXPECT_EQ(Layout({Cycle("a", 0, 10), Cycle("b", 0, 20), Operators("t10"), Operators("t9")}),
            "0:b:t10");
  const std::vector of_all = {Cycle("a", 0, 10, 5), Cycle("b", 0, 20, 9), Operators("t", {5, 6})};
  EXPECT_EQ(Layout(of_all), "0:b:t");
  EXPECT_EQ(Layout(of_all, 1), "0:a:t");
  EXPECT_EQ(Layout({Operators("x", {9, 1}), Operators("y", {5, 1})}), "0:x");
}

TEST(AssignRanks, SkipsAMergedProfileBesideItsSources) {
  std::vector files = {Cycle("all", 0, 10), Cycle("all", 1, 10)};
  EXPECT_EQ(Layout(files), "0:all 1:all");
  files.push_back(Cycle("a", 0, 10));
  EXPECT_EQ(Layout(files), "0:a 1:all");
  files.push_back(Cycle("b", 1, 10));
  EXPECT_EQ(Layout(files), "0:a 1:b");
  // One of a later cycle, whose sources are gone.
  files.insert(files.end(), {Cycle("later", 0, 20), Cycle("later", 1, 20)});
  EXPECT_EQ(Layout(files), "0:later 1:later");
}

TEST(ReadJob, SkipsWhatIsNoTrace) {
  CR_ASSERT_OK_AND_ASSIGN(
      const Job job,
      ReadFolder(
          {{"b/first trace.TXT", TraceOfRank(1)},
           {"second", TraceOfRank(0)},
           {"copy.json", TraceOfRank(0)},
           {"README", "text"},
           {"result.json", R"({"format_version": 1, "nodes": [{"id": 1, "name": "a"}]})"},
           {"perfetto.json", R"({"traceEvents": [{"ph": "X", "name": "a", "ts": 1, "dur": 1}]})"},
           {"list.json", "[1, 2]"},
           {"broken.json", R"({"a": [)"},
           {"empty.json", ""},
           {"bad.gz", "\x1f\x8b\x08junk"}}));
  ASSERT_EQ(job.ranks.size(), 2);
  EXPECT_THAT(job.ranks[1].source, HasSubstr("first trace.TXT"));
  EXPECT_THAT(job.notes, AllOf(HasSubstr("empty.json is empty"), HasSubstr("broken.json"),
                               Not(HasSubstr("result.json"))));
}

TEST(ReadJob, RefusesBadInputWithFileCauseAndRemedy) {
  const ScratchDirectory folder;
  const auto error = [](const std::vector<std::string>& paths) {
    const absl::Status status = ReadPaths(paths).status();
    EXPECT_TRUE(IsInputError(status)) << status;
    return Message(status);
  };
  EXPECT_THAT(error({folder.path()}), HasSubstr(folder.path().string() + ": no trace found"));
  EXPECT_THAT(error({folder.path() / "absent"}), HasSubstr("absent"));
  EXPECT_THAT(error({folder.Write("e.json", " \n")}), HasSubstr("e.json: the file is empty. Give"));
  EXPECT_THAT(error({folder.Write("n.json", "{}")}),
              HasSubstr("n.json: the file is not a trace. Give"));
  EXPECT_THAT(error({folder.Write("cut/a.json", TraceOfRank(0).substr(0, 90)).parent_path()}),
              AllOf(HasSubstr("a.json"), HasSubstr("--salvage")));
  const std::string stump = folder.Write("stump.gz", "\x1F\x8B\x08");
  EXPECT_THAT(Message(ReadPaths({stump}, {.salvage = true}).status()), HasSubstr("cut short"));
  const std::string trace = folder.Write("a.json", TraceOfRank(1));
  EXPECT_THAT(error({trace, folder.Write("b.json", TraceOfRank(1, 200))}),
              AllOf(HasSubstr("a.json and"), HasSubstr("b.json are both"), HasSubstr("two jobs")));
  const ProfileWriter profile = ProfileWriter().AllReduce(10, 8, 5);
  EXPECT_THAT(error({trace, folder.Write("c.json",
                                         profile.Json(R"("distributedInfo": {"world_size": 4})"))}),
              HasSubstr("world sizes of 2 and 4"));
  EXPECT_THAT(
      error({trace, folder.Write("d.json", profile.Json(R"("distributedInfo": {"rank": 2})"))}),
      HasSubstr("d.json is of rank 2, but the job has a world size of 2"));
}

// Permissions do not stop root. These links fail to open, and to read.
TEST(ReadJob, SkipsAnUnreadableFileOnlyIfTheJobIsWhole) {
  for (const char* target : {"nowhere", "/proc/self/mem"}) {
    const ScratchDirectory folder;
    folder.Write("a.json", TraceOfRank(0));
    std::filesystem::create_symlink(target, folder.path() / "lost.json");
    const auto expect_refusal = [&] {
      const absl::Status status = ReadPaths({folder.path()}).status();
      EXPECT_TRUE(IsInputError(status)) << target;
      EXPECT_THAT(Message(status),
                  AllOf(HasSubstr("lost.json: it cannot be read"), HasSubstr("lacks files")));
    };
    expect_refusal();

    folder.Write("b.json", TraceOfRank(1));
    CR_ASSERT_OK_AND_ASSIGN(const Job job, ReadPaths({folder.path()}));
    EXPECT_THAT(job.notes,
                AllOf(HasSubstr("lost.json: it cannot be read"), Not(HasSubstr("empty"))));

    const ProfileWriter profile = ProfileWriter().AllReduce(10, 8, 5);
    folder.Write("c.json", profile.Json(R"("distributedInfo": {"rank": 0})"));
    expect_refusal();
  }
}

TEST(CheckNoTraceIsLost, TakesNoJobOfUnknownSizeForWhole) {
  const JobLayout layout{.ranks = {{GlobalRank(0), {0}}, {GlobalRank(1), {1}}}};
  CR_ASSERT_OK(CheckNoTraceIsLost(layout, absl::OkStatus()));
  EXPECT_THAT(Message(CheckNoTraceIsLost(layout, InputError("c: it cannot be read"))),
              HasSubstr("no file gives the size"));
}

// Step 1 has nodes 1-5 and step 2 nodes 6-10: step, call, wait, an unrelated operator, first use.
TraceWriter TwoStepTrace() {
  TraceWriter trace;
  for (const int step : {1, 2}) {
    trace.Add(fmt::format("ProfilerStep#{}", step))
        .AllReduce(step, Floats(5, 8))
        .Add(Record{"wait", step})
        .Add("aten::mul", {Floats(6, 8)})
        .Add("aten::mul", {Floats(5, 8)});
  }
  return trace;
}

// Step k runs from 1000 k, and its kernel lasts 10 k.
ProfileWriter ProfileOfSteps(const std::vector<int>& steps, bool with_ids, int elements = 8) {
  ProfileWriter profile;
  for (const int step : steps) {
    const int start = 1000 * step;
    const auto id = [&](int offset) { return with_ids ? 5 * (step - 1) + offset : 0; };
    const auto args = [&](int offset) {
      return fmt::format(R"("Record function id": {})", id(offset));
    };
    profile.Host(fmt::format("ProfilerStep#{}", step), start, 900)
        .AllReduce(start + 10, elements, 10 * step, id(2))
        .Host("record_param_comms", start + 100, 1, args(3) + R"(, "Collective name": "wait")")
        .Host("aten::mul", start + 200, 10, args(4))
        .Host("aten::mul", start + 300, 10, args(5))
        .Kernel("mul", start + 305, start + 320, 5, 7);
  }
  return profile;
}

RankRecord Joined(const ProfileWriter& profile) {
  absl::StatusOr<Job> job =
      ReadFolder({{"a.json", TwoStepTrace().Json()}, {"b.json", profile.Json()}});
  EXPECT_TRUE(job.ok() && job->ranks.size() == 1) << job.status();
  return job.ok() ? job->ranks.at(0) : RankRecord();
}

TEST(JoinRank, TimesWaitsAndUsesWithOrWithoutIds) {
  for (const bool with_ids : {true, false}) {
    const RankRecord record = Joined(ProfileOfSteps({1, 2}, with_ids));
    ASSERT_EQ(record.calls.size(), 2);
    const RecordedCall& call = record.calls[1];
    EXPECT_EQ(call.issue.time->start, 2010us);
    EXPECT_EQ(call.issue.thread, 7);
    EXPECT_EQ(call.work->duration(), 20us);
    EXPECT_EQ(call.wait->time->start, 2100us);
    EXPECT_EQ(call.first_use->time->start, 2300us);
    EXPECT_LT(record.calls[0].first_use->position, call.issue.position);
    EXPECT_EQ(record.notes.empty(), with_ids) << Lines(record.notes);
  }
}

TEST(JoinRank, KeepsTheStepsThatBothRecorded) {
  for (const bool with_ids : {true, false}) {
    const RankRecord record = Joined(ProfileOfSteps({2, 3}, with_ids));
    ASSERT_EQ(record.calls.size(), 1);
    EXPECT_EQ(record.calls[0].sequence, 2);
    EXPECT_EQ(record.calls[0].work->duration(), 20us);
    EXPECT_EQ(record.timeline->host_extent, (TimeSpan{2000us, 2900us}));
    EXPECT_EQ(record.timeline->steps.size(), 1);
    EXPECT_EQ(record.timeline->device_ops.size(), 1);
    EXPECT_THAT(record.notes,
                AllOf(Noted(NoteCode::kProfileTrimmed), Noted(NoteCode::kExecutionTraceTrimmed)));
  }
}

TEST(JoinRank, TakesTimesFromOtherStepsThatAreAlike) {
  const RankRecord record = Joined(ProfileOfSteps({7, 8}, false));
  ASSERT_EQ(record.calls.size(), 2);
  EXPECT_EQ(record.calls[1].step_number, 8);
  EXPECT_EQ(record.calls[1].first_use->time->start, 8300us);
  EXPECT_THAT(record.notes, Noted(NoteCode::kProfileOfOtherSteps));
}

TEST(JoinRank, NeverTakesTheTimesOfOtherCalls) {
  const RankRecord record = Joined(ProfileOfSteps({1, 2}, true, 9));
  ASSERT_EQ(record.calls.size(), 2);
  EXPECT_FALSE(record.timeline);
  EXPECT_FALSE(record.calls[0].work);
  EXPECT_THAT(record.notes, Noted(NoteCode::kProfileOfOtherCalls));
  const auto of_another_process = ReadFolder(
      {{"a.json", TwoStepTrace().Json(1)}, {"b.json", ProfileOfSteps({1, 2}, true, 9).Json()}});
  EXPECT_THAT(Message(of_another_process.status()), HasSubstr("two jobs"));
}

TEST(JoinRank, CompletesGroupsFromATable) {
  FileRecord file{.record = {.groups = {{.name = "tp"}}}};
  const FileRecord table{
      .record = {.groups = {{.name = "tp", .members = {GlobalRank(2), GlobalRank(3)}},
                            {.name = "dp", .members = {GlobalRank(0), GlobalRank(2)}}}}};
  CR_ASSERT_OK_AND_ASSIGN(const RankRecord record, JoinRank(GlobalRank(3), 4, {file}, {&table, 1}));
  ASSERT_EQ(record.groups.size(), 1);
  EXPECT_EQ(record.groups[0].size, 2);
  EXPECT_EQ(record.groups[0].own_rank, GroupRank(1));
}

TEST(JoinRank, GivesTheSameAfterRecordsCrossBetweenProcesses) {
  const ScratchDirectory folder;
  const InputFile files[] = {{folder.Write("a.json", TwoStepTrace().Json(1))},
                             {folder.Write("b.json", ProfileOfSteps({1, 2}, false).Json())}};
  Notes notes;
  CR_ASSERT_OK_AND_ASSIGN(FilesRead read, ReadFiles(files, {}, notes));
  std::vector<FileRecord>& records = read.records;
  ASSERT_EQ(records.size(), 2);
  CR_ASSERT_OK_AND_ASSIGN(const auto summaries,
                          (Decode<std::vector<FileSummary>>(
                              Encode(std::vector{records[0].summary, records[1].summary}))));
  EXPECT_EQ(Layout(summaries), "0:" + files[0].path + ":" + files[1].path);
  for (FileRecord& record : records) {
    CR_ASSERT_OK_AND_ASSIGN(record, Decode<FileRecord>(Encode(record)));
  }
  CR_ASSERT_OK_AND_ASSIGN(const RankRecord joined,
                          JoinRank(GlobalRank(0), 2, std::move(records), {}));
  const RankRecord direct = Joined(ProfileOfSteps({1, 2}, false));
  ASSERT_EQ(Sketch(joined), Sketch(direct));
  EXPECT_EQ(joined.calls[1].first_use->time, direct.calls[1].first_use->time);
  EXPECT_EQ(joined.timeline->device_ops.size(), direct.timeline->device_ops.size());
  EXPECT_FALSE(Decode<FileRecord>("").ok());
}

}  // namespace
}  // namespace commreplay
