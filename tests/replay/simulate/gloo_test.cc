#include "replay/simulate/measured_costs.h"
#include "replay/simulate/prediction.h"
#include "tests/support/files.h"
#include "tests/support/jobs.h"
#include "tests/trace_schema/readers/trace_writers.h"

// From the profile of a gloo job to its step on another network. Times are microseconds.

namespace commreplay {
namespace {

constexpr std::string_view kTensor = R"("Input Dims": [[8]], "Input type": ["float"])";
constexpr std::string_view kList = R"("Input Dims": [[[8]]], "Input type": ["TensorList"])";

class GlooProfile {
 public:
  explicit GlooProfile(double step) { writer_.Host("ProfilerStep#1", 0, step); }

  GlooProfile& Compute(double start, double end) { return Add("aten::mm", start, end); }
  GlooProfile& Backward(std::string_view node, double start, double end) {
    return Add(fmt::format("autograd::engine::evaluate_function: {}", node), start, end);
  }
  // Issued in the 10 us before `start`.
  GlooProfile& AllReduce(double start, double end, int worker = 8) {
    writer_.Host("c10d::allreduce_", start - 10, 10, kList)
        .Host("gloo:all_reduce", start, end - start, kTensor, worker);
    return *this;
  }
  GlooProfile& Bucket(double start, double end, int worker = 8) {
    return Backward("torch::autograd::AccumulateGrad", start - 20, start + 10)
        .AllReduce(start, end, worker);
  }
  GlooProfile& Message(std::string_view kind, double posted, double waited_until) {
    writer_.Host(kind == "send" ? "c10d::send" : "c10d::recv_", posted, 10, kList)
        .Host(fmt::format("gloo:{}", kind), posted + 5, waited_until - posted - 5, kTensor);
    return *this;
  }

  RankWriter AsRank(int32_t rank) const {
    RankWriter writer(rank, 2, Fabric::kHost);
    writer.record = ReadOne(writer_.Json());
    writer.record.rank = GlobalRank(rank);
    return writer;
  }

 private:
  GlooProfile& Add(std::string_view name, double start, double end) {
    writer_.Host(name, start, end - start);
    return *this;
  }

  ProfileWriter writer_;
};

Prediction Predicted(const GlooProfile& first, const GlooProfile& second, double scale) {
  const CheckedJob job = *Checked({first.AsRank(0), second.AsRank(1)});
  const RecordedFigures recorded = MeasureRecording(job.workload, job.matching);
  return Predict(job, recorded, **RecordedCosts(job, recorded), scale);
}

double StepAt(const GlooProfile& both, double scale) {
  return *Predicted(both, both, scale).predicted.step_us;
}

TEST(Gloo, AThreadThatIsIdleUntilACallEndsWaitedForIt) {
  GlooProfile profile(7000);
  profile.Compute(0, 990).AllReduce(1000, 5000).Compute(1000, 2000).Compute(5100, 7000);
  EXPECT_NEAR(StepAt(profile, 1), 7000, 1);
  EXPECT_NEAR(StepAt(profile, 2), 11'000, 1);
  EXPECT_NEAR(StepAt(profile, 0.1), 4000, 1);
}

TEST(Gloo, ASpanThatClosesLateEndedWhenTheThreadWentOn) {
  GlooProfile profile(7000);
  profile.Compute(0, 990).AllReduce(1000, 5800).Compute(5000, 7000);
  EXPECT_NEAR(StepAt(profile, 1), 7000, 1);
  EXPECT_NEAR(StepAt(profile, 0.5), 5000, 1);
}

TEST(Gloo, ACallThatEndsInAnOrdinaryPauseWasNotWaitedForThere) {
  GlooProfile profile(9000);
  profile.AllReduce(1000, 3090).Compute(1000, 1900).Compute(2000, 3000).Compute(3100, 9000);
  EXPECT_NEAR(StepAt(profile, 3), 9000, 1);
}

TEST(Gloo, NorWasOneThatEndsEarlyInALongPause) {
  GlooProfile profile(9000);
  profile.AllReduce(1000, 2000).Compute(8000, 9000);
  EXPECT_NEAR(StepAt(profile, 3), 9000, 1);
}

TEST(Gloo, DdpWaitsForItsBucketsOnlyWhenBackwardIsOver) {
  GlooProfile profile(9000);
  // The worker takes the core from 1500 until the call ends.
  profile.Bucket(1000, 2000).Backward("MmBackward0", 1010, 1500).Compute(1020, 1500);
  profile.Backward("MmBackward0", 2010, 6000).Compute(2020, 6000).Compute(6000, 9000);
  EXPECT_NEAR(StepAt(profile, 0.1), 9000, 1);
  EXPECT_NEAR(StepAt(profile, 5), 9000, 1);
  EXPECT_NEAR(StepAt(profile, 7), 11'000, 1);
}

TEST(Gloo, CallsThatComeToOverlapShareTheLink) {
  GlooProfile profile(5000);
  profile.Bucket(1000, 1900).Backward("MmBackward0", 1010, 1980).Compute(1010, 1980);
  profile.Bucket(2000, 2900, 9).Compute(2900, 5000);
  EXPECT_NEAR(StepAt(profile, 1), 5000, 1);
  EXPECT_NEAR(StepAt(profile, 4), 1000 + 2 * 3600 + 2100, 1);
}

TEST(Gloo, CallsThatOverlappedAreNotSlowedTwice) {
  GlooProfile profile(6000);
  profile.Bucket(1000, 4000).Backward("MmBackward0", 1010, 1980).Compute(1010, 1980);
  profile.Bucket(2000, 5000, 9).Compute(5000, 6000);
  EXPECT_NEAR(StepAt(profile, 1), 6000, 1);
  // Alone, each call takes 2000 us.
  EXPECT_NEAR(StepAt(profile, 0.25), 2000 + 500 + 1000, 1);
}

// Each message takes 1000 us. Only the first is seen to: all other waits come long after.
TEST(Gloo, AMessageDoesNotLastUntilItsWait) {
  GlooProfile sender(10'000);
  sender.Compute(0, 990).Message("send", 1000, 9920).Compute(1010, 2990);
  sender.Message("send", 3000, 9940).Compute(3010, 9900);
  GlooProfile receiver(10'000);
  receiver.Message("recv", 100, 2000).Message("recv", 2020, 8020).Compute(2030, 8000);
  receiver.Compute(8020, 10'000);
  const Prediction same = Predicted(sender, receiver, 1);
  EXPECT_NEAR(*same.recorded->transfer_us, 2000, 1);
  EXPECT_NEAR(*same.predicted.step_us, 10'000, 1);
  EXPECT_NEAR(*Predicted(sender, receiver, 2).predicted.step_us, (10'000 + 11'000) / 2.0, 1);
  EXPECT_NEAR(*Predicted(sender, receiver, 0.5).predicted.step_us, (10'000 + 9500) / 2.0, 1);
}

TEST(Gloo, AMessageBehindAnotherTakesOnlyItsOwnTime) {
  GlooProfile sender(4000);
  sender.Message("send", 1000, 2000).Message("send", 1020, 3000);
  GlooProfile receiver(4000);
  receiver.Message("recv", 100, 2000).Message("recv", 120, 3000);
  EXPECT_NEAR(*Predicted(sender, receiver, 1).predicted.step_us, 4000, 1);
  EXPECT_NEAR(*Predicted(sender, receiver, 3).predicted.step_us, 8000, 1);
}

// A message alone takes 1000 us. The two that cross are waited for long after they have ended.
TEST(Gloo, MessagesWhoseEndsAreNotSeenStillNeedTheLink) {
  GlooProfile first(10'000);
  first.Message("send", 1000, 2000).Message("send", 3000, 9900).Message("recv", 3020, 9920);
  GlooProfile second(10'000);
  second.Message("recv", 100, 2000).Message("send", 3000, 9900).Message("recv", 3020, 9920);
  for (GlooProfile* profile : {&first, &second}) profile->Compute(3030, 9880);
  EXPECT_NEAR(*Predicted(first, second, 1).predicted.step_us, 10'000, 1);
  EXPECT_NEAR(*Predicted(first, second, 10).predicted.step_us, 2000 + 30 * 1000, 700);
}

}  // namespace
}  // namespace commreplay
