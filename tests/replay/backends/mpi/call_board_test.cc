#include "replay/backends/call_board.h"

#include "tests/support/files.h"
#include "tests/support/test_job.h"

namespace commreplay {
namespace {

using ::testing::MatchesRegex;

TEST(CallBoardTest, NamesTheOldestUnfinishedCallOfEachLane) {
  TestJob job(1);
  const int32_t second_lane = job.AddLane();
  for (const int32_t lane : {TestJob::kLane, TestJob::kLane, second_lane, TestJob::kLane}) {
    job.AddCollectives({{}}, TestJob::kWorld, lane);
  }
  CallBoard board(job.plans()[0]);
  EXPECT_EQ(board.DescribePosition(), "");
  board.Reach(job.LastNode(0));
  const uint64_t pulse = board.Pulse();
  board.FinishCalls(TestJob::kLane, 1);
  EXPECT_NE(board.Pulse(), pulse);
  EXPECT_THAT(board.DescribePosition(), MatchesRegex("call 1, .*, and in call 2, [^,]*"));
  board.SetIssuing(true);
  EXPECT_THAT(board.DescribePosition(),
              MatchesRegex("the issuing of call 3, .* end of call 1, .*"));
  board.BeginIteration();
  EXPECT_EQ(board.DescribePosition(), "");
}

}  // namespace
}  // namespace commreplay
