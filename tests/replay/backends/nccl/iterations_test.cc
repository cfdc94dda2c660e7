// Graphs, priorities, loads and timers.

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "replay/backends/gpu/cupti_library.h"
#include "tests/mocks/cuda/device.h"
#include "tests/mocks/mocks.h"
#include "tests/replay/backends/nccl/forked_ranks.h"
#include "tests/replay/backends/nccl/scripted_rank.h"
#include "tests/support/files.h"
#include "tests/support/notes.h"

namespace commreplay {
namespace {

using std::chrono::milliseconds;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Action = PlanNode::Action;

void OnRanks(int count, const GpuOptions& options, const std::function<void(ScriptedRank&)>& script,
             const RankVariables& variables = {}) {
  const RankBody body = [&](Coordinator& coordinator) {
    ScriptedRank rank(coordinator);
    rank.options = options;
    script(rank);
  };
  ExpectRanksPass(count, body, variables);
}

mocks::Tally TallyOf(const char* what) { return mocks::Device::Get().TallyOf(what); }

int32_t Sum(ScriptedRank& r, int32_t lane = 1, int32_t communicator = 0) {
  return r.Call({r.Even(Kind::kAllReduce, 8)}, lane, communicator);
}

Nanos Length(const TimeSpan& span) { return span.end - span.start; }

class EachDriver : public testing::TestWithParam<const char*> {
 protected:
  static RankVariables Posing() { return {{mocks::kDriverVersionVariable, GetParam()}}; }
};

INSTANTIATE_TEST_SUITE_P(Passes, EachDriver, testing::Values("11030", "11040", "13000"));

TEST_P(EachDriver, AGraphIsLaunchedOnceAPassAndGivesRightData) {
  const auto script = [](ScriptedRank& r) {
    const int32_t first = Sum(r);
    // It shares the first call's buffers, so the mocks would see a lost edge as a race.
    r.plan.nodes[Sum(r, 2, 1)].after = {first};
    r.plan.calls[1].arena = 0;
    r.Call({r.Even(Kind::kSend, 5, DataType::kInt64, (r.rank() + 1) % r.size()),
            r.Even(Kind::kRecv, 5, DataType::kInt64, (r.rank() + 2) % r.size())},
           2);
    r.RunAndVerify();
    EXPECT_EQ(TallyOf("cuGraphLaunch").runs, 2);
    CR_ASSERT_OK(r.RunPass());
    EXPECT_EQ(TallyOf("cuGraphLaunch").runs, 3);
    // Only the first member learns choices.
    EXPECT_EQ(r.notes.size(), r.rank() == 0 ? 1 : 0);
    EXPECT_THAT(r.notes, testing::Each(IsNote(NoteCode::kChoicesOutsideGraph)));
  };
  OnRanks(3, {.cuda_graph = true}, script, Posing());
}

TEST_P(EachDriver, OnlyStreamsWithCallsGetHighPriority) {
  for (const bool graph : {false, true}) {
    const auto script = [&](ScriptedRank& r) {
      Sum(r);
      r.Wait(Action::kDelay, Nanos(1000), 2);
      r.RunAndVerify();
      const bool dropped = graph && std::atoi(GetParam()) < 11070;
      EXPECT_EQ(TallyOf("NCCL").runs_at_high_priority, dropped ? 0 : 2);
      EXPECT_EQ(TallyOf("kernel delay").runs_at_high_priority, 0);
      EXPECT_EQ(testing::Value(r.notes, Noted(NoteCode::kOptionIneffective)), dropped);
    };
    OnRanks(2, {.cuda_graph = graph, .priority = StreamPriority::kHigh}, script, Posing());
  }
}

TEST(Passes, AGraphKeepsTheHostsGapsAndWaitsAndTheTimestamps) {
  OnRanks(2, {.cuda_graph = true}, [](ScriptedRank& r) {
    r.options.learn_choices = false;
    r.Wait(Action::kUntil, milliseconds(30));
    const int32_t first = Sum(r);
    r.plan.nodes[r.Wait(Action::kDelay, milliseconds(20), kHostLane)].after = {first};
    const int32_t second = Sum(r, 2, 1);
    CR_ASSERT_OK(r.Prepare());
    for (int pass = 0; pass < 2; ++pass) {
      CR_ASSERT_OK(r.RunPass());
      EXPECT_GE(r.spans[first].start, milliseconds(29));
      EXPECT_GE(r.spans[second].start - r.spans[first].end, milliseconds(19));
    }
    EXPECT_THAT(r.notes, ElementsAre(IsNote(NoteCode::kGapsInGraph)));
  });
}

TEST(Passes, WhatAKernelCostsComesOutOfItsGap) {
  for (const bool graph : {false, true}) {
    OnRanks(1, {.cuda_graph = graph}, [](ScriptedRank& r) {
      r.Wait(Action::kDelay, Nanos(100));
      for (int gap = 0; gap < 100; ++gap) r.Wait(Action::kDelay, std::chrono::microseconds(10));
      CR_ASSERT_OK(r.Prepare());
      const mocks::Tally before = TallyOf("kernel delay");
      CR_ASSERT_OK(r.RunPass());
      EXPECT_EQ(TallyOf("kernel delay").runs - before.runs, 100);
      EXPECT_EQ(TallyOf("kernel delay").modelled - before.modelled, milliseconds(1));
    });
  }
}

TEST(Passes, WhatCannotBeCapturedIsRefusedOnAllRanks) {
  const auto refused = [](const char* words, bool cpu_lane) {
    return [=](ScriptedRank& r) {
      Sum(r);
      if (cpu_lane && r.rank() == 1) {
        r.plan.lanes[2] = Fabric::kHost;
        r.Wait(Action::kDelay, Nanos(1), 2);
      }
      const absl::Status status = r.Prepare();
      EXPECT_TRUE(IsInputError(status)) << status;
      EXPECT_THAT(Message(status), HasSubstr(words));
    };
  };
  OnRanks(2, {.cuda_graph = true}, refused("needs NCCL 2.9.6 or later, but 2.8.4", false),
          {{mocks::kNcclVersionVariable, "2.8.4"}});
  OnRanks(2, {.cuda_graph = true}, refused("with --groups", true));
  OnRanks(2, {.cuda_graph = true, .call_timing = CallTiming::kCupti},
          refused("--call-timing events", false));
}

TEST(Passes, AFailureInsideAGraphEndsTheBackEnd) {
  OnRanks(2, {.cuda_graph = true}, [](ScriptedRank& r) {
    Sum(r);
    CR_ASSERT_OK(r.Prepare());
    // Rank 1 never launches, and goes.
    if (r.rank() == 1) return;
    EXPECT_FALSE(r.RunPass().ok());
  });
}

// The model's time for one gap that runs while rank 0's call holds multiprocessors, over its time
// when it runs after that call.
double SlowdownBesideACall(ScriptedRank& r, Coordinator& coordinator, const char* kernel) {
  const int32_t call = Sum(r);
  const int32_t gap = r.Wait(Action::kDelay, milliseconds(2), 2);
  const auto until = [](const auto& condition) {
    while (!condition()) std::this_thread::sleep_for(milliseconds(1));
  };
  const auto run = [&](int32_t node) {
    EXPECT_TRUE(r.backend->Submit(node, Clock::now()).ok());
    until([&] { return r.backend->FinishedAt(node).value().has_value(); });
  };
  const auto time_gap = [&] {
    const Nanos before = TallyOf(kernel).modelled;
    run(gap);
    return static_cast<double>((TallyOf(kernel).modelled - before).count());
  };
  EXPECT_TRUE(r.Prepare().ok() && r.Begin().ok());
  run(call);
  const double alone = time_gap();
  EXPECT_TRUE(r.Finish().ok() && r.Begin().ok());
  if (r.rank() == 0) {
    EXPECT_TRUE(r.backend->Submit(call, Clock::now()).ok());
    until([] {
      return mocks::Device::Get().FreeMultiprocessors() < mocks::Device::kMultiprocessors;
    });
  }
  const double beside = time_gap();
  EXPECT_TRUE(coordinator.Barrier().ok());
  if (r.rank() == 1) run(call);
  EXPECT_TRUE(r.Finish().ok());
  return beside / alone;
}

TEST(Passes, ALoadLengthensWhenACallTakesMultiprocessorsAndADelayDoesNot) {
  for (const bool loads : {false, true}) {
    ExpectRanksPass(2, [&](Coordinator& coordinator) {
      ScriptedRank r(coordinator);
      r.options.gap_work = loads ? GapWork::kLoad : GapWork::kDelay;
      const double slowdown =
          SlowdownBesideACall(r, coordinator, loads ? "kernel load" : "kernel delay");
      EXPECT_EQ(slowdown, loads && r.rank() == 0 ? 2 : 1);
      EXPECT_EQ(testing::Value(r.notes, Noted(NoteCode::kGapsAsLoads)), loads);
    });
  }
}

TEST(Passes, ALoadIsARowOfShortKernelsThatACallCanGetBetween) {
  OnRanks(1, {.gap_work = GapWork::kLoad}, [](ScriptedRank& r) {
    r.Wait(Action::kDelay, milliseconds(5));
    CR_ASSERT_OK(r.Prepare());
    const mocks::Tally before = TallyOf("kernel load");
    CR_ASSERT_OK(r.RunPass());
    const mocks::Tally after = TallyOf("kernel load");
    ASSERT_GT(after.runs, before.runs);
    EXPECT_LT((after.modelled - before.modelled) / (after.runs - before.runs), milliseconds(1));
  });
}

TEST(Passes, ABarrierDoesNotStandForASumOfOneFloatInAWindow) {
  OnRanks(2, {.registration = Registration::kWindow}, [](ScriptedRank& r) {
    r.Call({r.Even(Kind::kBarrier, 0)});
    r.Call({r.Even(Kind::kAllReduce, 1, DataType::kFloat32)});
    CR_ASSERT_OK(r.Prepare());
    if (r.rank() != 0) return;
    EXPECT_EQ(r.backend->Info().choices.at(0).front().algorithm, "Tree");
    EXPECT_EQ(r.backend->Info().choices.at(1).front().algorithm, "Symmetric");
  });
}

TEST(Passes, UntimedCallsHaveNoTimesButStillFinish) {
  for (const bool graph : {false, true}) {
    OnRanks(2, {.cuda_graph = graph, .call_timing = CallTiming::kOff}, [](ScriptedRank& r) {
      const int32_t first = Sum(r);
      const int32_t last = Sum(r);
      r.RunAndVerify();
      EXPECT_EQ(r.spans[first].end, Nanos(0));
      EXPECT_NE(r.spans[last].end, Nanos(0));
      EXPECT_EQ(r.backend->Info().call_timer, "");
      EXPECT_EQ(r.backend->Info().timing_floor, std::nullopt);
    });
  }
}

TEST(Passes, DemandingAnAbsentCuptiIsAnError) {
  OnRanks(2, {.call_timing = CallTiming::kCupti}, [](ScriptedRank& r) {
    Sum(r);
    EXPECT_THAT(Message(r.Prepare()), AllOf(HasSubstr("no libcupti"), HasSubstr("CUDA_HOME")));
  });
}

// Three rows of 64 delays, each after a head start.
constexpr int kCalibratingKernels = 3 * 65;

class Cupti : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(Home())) GTEST_SKIP() << "the mock of CUPTI needs cupti.h";
  }

  static std::string Home() { return mocks::Directory() + "/../cupti"; }
  static RankVariables With(RankVariables variables) {
    variables["CUDA_HOME"] = Home();
    return variables;
  }
};

TEST_F(Cupti, GivesEachCallItsOwnKernelInEveryLayout) {
  const auto script = [](ScriptedRank& r) {
    r.Wait(Action::kDelay, milliseconds(5));
    const int32_t late = Sum(r);
    const int32_t empty = r.Call({r.Even(Kind::kAllReduce, 0)});
    const int32_t early = Sum(r, 2, 1);
    CR_ASSERT_OK(r.Prepare());
    CR_ASSERT_OK(r.RunPass());
    CR_ASSERT_OK(r.RunPass());
    // Each iteration launches three kernels, after the one that primes CUPTI.
    EXPECT_EQ(Length(r.spans[late]), Nanos(kCalibratingKernels + 7));
    EXPECT_EQ(Length(r.spans[early]), Nanos(kCalibratingKernels + 8));
    EXPECT_GE(r.spans[late].start, milliseconds(4));
    EXPECT_GE(r.spans[empty].start, milliseconds(4));
    EXPECT_EQ(r.backend->Info().call_timer, "cupti");
    EXPECT_THAT(r.notes, ElementsAre(IsNote(NoteCode::kTimedByEvents)));
  };
  for (const char* version : {"13", "130001"}) {
    OnRanks(2, {}, script,
            With({{mocks::kCuptiNumberedVariable, "1"}, {mocks::kCuptiVersionVariable, version}}));
  }
}

TEST_F(Cupti, DelaysAreCalibratedAgainWithoutIt) {
  const auto script = [](ScriptedRank& r) {
    r.Wait(Action::kDelay, milliseconds(1));
    Sum(r);
    CR_ASSERT_OK(r.Prepare());
    const auto before = TallyOf("kernel delay").runs;
    CR_ASSERT_OK(r.RunPass());
    EXPECT_EQ(r.backend->Info().call_timer, "events");
    EXPECT_EQ(TallyOf("kernel delay").runs - before, 2 + kCalibratingKernels);
  };
  // The call's kernel follows the one that primes CUPTI, and the gap.
  OnRanks(2, {}, script,
          With({{mocks::kCuptiLostVariable, std::to_string(kCalibratingKernels + 3)}}));
}

TEST_F(Cupti, TroubleOnOneRankPutsAllOnEvents) {
  const auto expect = [](const char* variable, const char* value, const char* reason) {
    const auto script = [&](ScriptedRank& r) {
      if (r.rank() == 1) setenv(variable, value, /*overwrite=*/1);
      Sum(r);
      r.RunAndVerify();
      EXPECT_EQ(r.backend->Info().call_timer, "events");
      EXPECT_THAT(r.NoteTexts(), ElementsAre(AllOf(HasSubstr("on rank 1"), HasSubstr(reason))));
    };
    OnRanks(2, {}, script, With({}));
  };
  expect("CUDA_HOME", "", "no libcupti");
  expect(mocks::kCuptiTakenVariable, "1", "MULTIPLE_SUBSCRIBERS");
  expect(mocks::kCuptiVersionVariable, "140000", "not one of CUDA 11 to 13");
  expect(mocks::kCuptiLostVariable, "2", "lost the times of 1 kernel");
}

TEST_F(Cupti, ARecordLostAfterTheTrialIsAnErrorAndNoTime) {
  const auto script = [](ScriptedRank& r) {
    Sum(r);
    CR_ASSERT_OK(r.Prepare());
    CR_ASSERT_OK(r.RunPass());
    EXPECT_THAT(Message(r.RunPass()), HasSubstr("lost the times of 1 kernel; use --call-timing"));
  };
  OnRanks(2, {}, script, With({{mocks::kCuptiLostVariable, "4"}}));
}

TEST_F(Cupti, OneRankHasNoKernelsAndKeepsItsEvents) {
  const auto script = [](ScriptedRank& r) {
    Sum(r);
    r.RunAndVerify();
    EXPECT_EQ(r.backend->Info().call_timer, "events");
  };
  OnRanks(1, {}, script, With({}));
}

TEST(CuptiCandidates, BeginWithThePythonEnvironmentOfNccl) {
  const ScratchDirectory packages;
  const std::filesystem::path cupti = packages.Write("nvidia/cuda_cupti/lib/libcupti.so.11.8", "");
  const std::filesystem::path nccl = packages.Write("nvidia/nccl/lib/libnccl.so.2", "");
  EXPECT_EQ(CuptiCandidates(nccl, /*installed=*/true).front(), cupti);
}

}  // namespace
}  // namespace commreplay
