#include <fstream>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/launch/iteration_log.h"
#include "replay/launch/workload_parts.h"
#include "tests/support/files.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

struct WholeLog {
  LogReader reader;
  std::string job;
  std::vector<RankTimings> timings;
  std::vector<double> steps_us;
};

absl::StatusOr<WholeLog> ReadWholeLog(const std::filesystem::path& path) {
  WholeLog log;
  CR_ASSIGN_OR_RETURN(log.reader, LogReader::Open(path));
  CR_RETURN_IF_ERROR(log.reader.ForEachPartOfJob([&](std::string_view part) {
    log.job += part;
    return absl::OkStatus();
  }));
  if (log.reader.finished() == 0) return log;
  CR_ASSIGN_OR_RETURN(log.timings, log.reader.ReadAll());
  CR_RETURN_IF_ERROR(
      log.reader.ForEachEnd([&](const IterationEnd& end) { log.steps_us.push_back(end.step_us); }));
  return log;
}

class IterationLogTest : public ::testing::Test {
 protected:
  // Three iterations of two ranks, whose steps end at the iteration's number.
  void SetUp() override {
    IterationLog log;
    const LoggedJob job{2, [](size_t part) { return part == 0 ? "the " : "job"; }};
    ASSERT_TRUE(log.Create(path_, {{"commreplay", "replay"}, {.iterations = 7}, 2}, job).ok());
    EXPECT_TRUE(IsInUse(path_));
    for (int iteration = 0; iteration < 3; ++iteration) {
      for (const int rank : {0, 1}) {
        RankTimings times{.rank = GlobalRank(rank)};
        times.iterations.push_back({.steps = {{Nanos(0), Nanos(iteration)}}});
        if (iteration == 0) times.environment = {.host = "h", .host_ranks = 2};
        ASSERT_TRUE(log.AppendTimes(Encode(times)).ok());
      }
      ASSERT_TRUE(log.AppendEnd({.step_us = 10.0 * iteration}).ok());
      iteration_ends_.push_back(std::filesystem::file_size(path_));
    }
    ASSERT_TRUE(log.AppendCause("the cause").ok());
    bytes_ = Contents(path_);
  }

  absl::StatusOr<WholeLog> Read(const std::string& bytes) {
    std::filesystem::remove(path_);
    std::ofstream(path_, std::ios::binary) << bytes;
    return ReadWholeLog(path_);
  }

  const ScratchDirectory scratch_;
  const std::filesystem::path path_ = scratch_.path() / "log";
  std::vector<size_t> iteration_ends_;
  std::string bytes_;
};

TEST_F(IterationLogTest, GivesBackAllThatWasWritten) {
  EXPECT_FALSE(IsInUse(path_));
  EXPECT_TRUE(IsIterationLog(path_));
  EXPECT_FALSE(IterationLog().Create(path_, {}).ok()) << "a log is never replaced";
  const absl::StatusOr<WholeLog> log = ReadWholeLog(path_);
  ASSERT_TRUE(log.ok()) << log.status();
  EXPECT_THAT(log->reader.run().command, ::testing::ElementsAre("commreplay", "replay"));
  EXPECT_EQ(log->reader.run().options.iterations, 7);
  EXPECT_EQ(log->job, "the job");
  EXPECT_EQ(log->reader.cause(), "the cause");
  ASSERT_EQ(log->reader.finished(), 3);
  EXPECT_EQ(log->timings.at(1).environment.host, "h");
  EXPECT_EQ(log->timings.at(1).iterations.at(2).steps.at(0).end, Nanos(2));
  EXPECT_THAT(log->steps_us, ::testing::ElementsAre(0, 10, 20));
}

TEST_F(IterationLogTest, CutAnywhereItGivesTheIterationsThatAllRanksFinished) {
  for (size_t size = 0; size < bytes_.size(); ++size) {
    const absl::StatusOr<WholeLog> log = Read(bytes_.substr(0, size));
    ASSERT_TRUE(log.ok()) << size << ": " << log.status();
    const auto finished =
        std::ranges::count_if(iteration_ends_, [&](size_t end) { return end <= size; });
    ASSERT_EQ(log->reader.finished(), finished) << size;
    for (const RankTimings& rank : log->timings) EXPECT_EQ(rank.iterations.size(), finished);
  }
}

TEST_F(IterationLogTest, AnyChangedByteIsRefused) {
  for (size_t at = 0; at < bytes_.size(); ++at) {
    std::string changed = bytes_;
    changed[at] ^= 0x10;
    ASSERT_TRUE(IsInputError(Read(changed).status())) << at;
  }
}

TEST(WorkloadParts, ComeBackInOrderAndStillSharePrograms) {
  const auto even = std::make_shared<const Program>(Program{.timed = true});
  const auto odd = std::make_shared<const Program>();
  Workload workload{.world_size = 5, .groups = {{.name = "world"}}};
  for (const GlobalRank rank : FirstRanks(5))
    workload.ranks.push_back({.rank = rank, .program = rank.value() % 2 == 0 ? even : odd});
  std::vector<Workload> parts = SplitByProgram(workload);
  EXPECT_EQ(parts.size(), 3);
  for (Workload& part : parts) part = Decode<Workload>(Encode(part)).value();
  const Workload joined = JoinParts(parts);
  EXPECT_EQ(Encode(joined), Encode(workload));
  EXPECT_EQ(joined.ranks.at(0).program, joined.ranks.at(4).program);
}

}  // namespace

}  // namespace commreplay
