// The search for rules, and what follows it, on a cluster whose costs are known.

#include "absl/strings/match.h"
#include "gmock/gmock.h"
#include "replay/experiment/tune/average.h"
#include "replay/experiment/tune/joint_round.h"
#include "replay/report/text/experiment/experiment_text.h"
#include "tests/replay/experiment/tune/planted_cluster.h"
#include "tests/support/jobs.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

const TuningTarget kPlantedTarget = {.library = {.backend = "nccl", .version = "2.28.9"},
                                     .nccl_kinds = {{Kind::kAllReduce, Kind::kAllGather}}};

Space ThreeVariables() {
  std::vector<Factor> factors;
  for (const char* flag : {"A=1,2,3", "B=1,2", "C=1,2,3"})
    EXPECT_TRUE(AddVariedSetting(flag, factors).ok());
  return MakeSpace(factors, kPlantedTarget);
}

Tuning TunedBy(const ScriptedTrials::Script& script, TuneOptions options,
               ScriptOptions noise = {}) {
  options.tries_jointly = true;
  ScriptedTrials trials(script, noise);
  return Tune(ThreeVariables(), kPlantedTarget, options, trials).value();
}

Tuning TunedOn(PlantedCluster& cluster, const TuneOptions& options, ScriptOptions noise = {}) {
  return TunedBy(std::bind_front(&PlantedCluster::Launch, &cluster), options, noise);
}

std::string TextOf(const Tuning& tuning, std::string_view name) {
  const auto file = std::ranges::find(tuning.files, name, &TunedFile::name);
  return file == tuning.files.end() ? "" : file->text;
}

int64_t LaunchesBeforeConfirming(const Tuning& tuning) {
  return std::ranges::count_if(tuning.trials, [](const Trial& trial) {
    return !trial.stage.starts_with("verify") && !trial.stage.starts_with("confirm");
  });
}

TEST(Rules, ComeWithinTwoPercentOfTheBestStepInAFewLaunches) {
  int within = 0;
  double worst = 1;
  int64_t launches = 0;
  for (uint32_t seed = 1; seed <= 100; ++seed) {
    PlantedCluster cluster(seed);
    const Tuning tuning = TunedOn(cluster, cluster.Options(), {.seed = seed});
    const double over_best = cluster.StepUnder(TextOf(tuning, kRulesName)) / cluster.BestStep();
    within += over_best <= 1.02 ? 1 : 0;
    worst = std::max(worst, over_best);
    launches += LaunchesBeforeConfirming(tuning);
  }
  RecordProperty("figures",
                 fmt::format("{} within 2%, worst {:.4f}, {} launches", within, worst, launches));
  EXPECT_GE(within, 98);
  EXPECT_LT(worst, 1.03);
  // With the survey, a tenth of what a search by NCCL_ALGO and NCCL_PROTO takes.
  EXPECT_LE(launches, 100 * 12);
}

TEST(Rules, GoOutWithThePluginAndNoForcedAlgorithm) {
  PlantedCluster cluster(1);
  const Tuning tuning = TunedOn(cluster, cluster.Options());
  ASSERT_TRUE(tuning.settings);
  EXPECT_THAT(
      tuning.settings->variant.variables,
      ElementsAre(testing::Key("NCCL_TUNER_CONFIG_FILE"), testing::Key("NCCL_TUNER_PLUGIN")));
  EXPECT_THAT(TextOf(tuning, kExportsName), HasSubstr("NCCL_TUNER_PLUGIN='/plugin.so'\n"));
  EXPECT_TRUE(tuning.confirmations.back().verified);
  EXPECT_NEAR(tuning.step->ratio,
              cluster.StepUnder(TextOf(tuning, kRulesName)) / cluster.StepUnder(""), 0.01);
}

TEST(Rules, AreSeldomRecommendedWhereAllChoicesAreEqual) {
  int recommended = 0;
  for (uint32_t seed = 1; seed <= 50; ++seed) {
    PlantedCluster cluster(seed);
    cluster.MakeAllChoicesEqual();
    cluster.noise = 0.05;
    recommended += TunedOn(cluster, cluster.Options(), {.seed = seed}).files.empty() ? 0 : 1;
  }
  EXPECT_LE(recommended, 1);
}

TEST(Rules, SeldomNameChannelsThatMakeNoDifference) {
  int named = 0;
  for (uint32_t seed = 1; seed <= 30; ++seed) {
    PlantedCluster cluster(seed);
    cluster.MakeAllChoicesEqual();
    cluster.noise = 0.1;
    for (auto& [choice, us] : cluster.cost_us[PlantedCluster::kGradients])
      us = choice.algorithm == "Tree" && choice.protocol == "LL" ? 100 : 1000;
    const std::string rules =
        TextOf(TunedOn(cluster, cluster.Options(), {.seed = seed}), kRulesName);
    const AlgorithmChoice choice = cluster.ChoiceUnder(rules, PlantedCluster::kGradients);
    EXPECT_EQ(choice.algorithm, "Tree");
    named += choice.channels == PlantedCluster::kOwnChannels ? 0 : 1;
  }
  EXPECT_LE(named, 4);
}

TEST(Rules, RestOnlyOnChoicesThatTheLogShows) {
  PlantedCluster cluster(1);
  cluster.MakeAllChoicesEqual();
  // NCCL declines PAT, and the iterations that asked for it happen to be fast.
  const Tuning tuning = TunedBy(
      [&](const Round& round, const Variant& variant) {
        Trial trial = cluster.Launch(round, variant);
        for (size_t set = 0; set < round.rule_sets.size(); ++set) {
          if (!absl::StrContains(round.rule_sets[set], ",pat,")) continue;
          for (ShapeTimes& calls : trial.rule_sets[set].calls) {
            if (calls.shape == PlantedCluster::kParameters) calls.samples_us.assign(5, 1);
          }
        }
        return trial;
      },
      cluster.Options());
  EXPECT_THAT(tuning.files, IsEmpty());
  const std::vector<ExploredCalls>& calls = tuning.explorations.front().calls;
  const auto gather = std::ranges::find(calls, PlantedCluster::kParameters, &ExploredCalls::shape);
  const auto pat =
      std::ranges::find(gather->tried, AlgorithmChoice{"PAT", "Simple"}, &TriedChoice::asked);
  ASSERT_NE(pat, gather->tried.end());
  EXPECT_FALSE(pat->ratio);
  EXPECT_THAT(pat->logged, ElementsAre(PlantedCluster::kOwn));
}

TEST(Rules, DoNotTakeChannelsThatCostTheComputeMoreThanTheyWin) {
  const auto channels_if = [](double load_us_per_channel) {
    PlantedCluster cluster(1);
    cluster.MakeAllChoicesEqual();
    cluster.noise = 0.002;
    cluster.load_us_per_channel = load_us_per_channel;
    for (auto& [choice, us] : cluster.cost_us[PlantedCluster::kGradients])
      us = 500 + 3200.0 / *choice.channels;
    TuneOptions options = cluster.Options();
    options.loads_gaps = options.explore->gaps_are_loads = true;
    const Tuning tuning = TunedOn(cluster, options);
    return cluster.ChoiceUnder(TextOf(tuning, kRulesName), PlantedCluster::kGradients).channels;
  };
  EXPECT_EQ(channels_if(0), 32);
  EXPECT_EQ(channels_if(50), 8);
}

TEST(Rules, AreSoughtAgainUnderVariablesThatGain) {
  PlantedCluster cluster(2);
  cluster.variable_us["B=2"] = -400;
  const Tuning tuning = TunedOn(cluster, cluster.Options());
  ASSERT_TRUE(tuning.settings);
  EXPECT_EQ(tuning.settings->variant.variables.at("B"), "2");
  ASSERT_EQ(tuning.explorations.size(), 2);
  EXPECT_THAT(tuning.explorations.back().variant, HasSubstr("B=2"));
  EXPECT_LT(cluster.StepUnder(TextOf(tuning, kRulesName)), 1.02 * cluster.BestStep());
  // The values that were not tried beside it had one launch in all.
  EXPECT_EQ(std::ranges::count_if(tuning.trials,
                                  [](auto& t) { return absl::StrContains(t.variant, "A=1"); }),
            1);
}

TEST(Rules, ThatLoseToTheSitesTunerDoNotHideAVariableThatGains) {
  PlantedCluster cluster(2);
  const Tuning tuning = TunedBy(
      [&](const Round& round, const Variant& variant) {
        Trial trial = cluster.Launch(round, variant);
        if (!variant.variables.contains("NCCL_TUNER_PLUGIN"))
          trial.measurement->step_us = absl::StrContains(variant.name, "B=2") ? 900 : 1000;
        return trial;
      },
      cluster.Options());
  ASSERT_TRUE(tuning.settings);
  EXPECT_EQ(tuning.settings->variant.variables.at("B"), "2");
  EXPECT_EQ(TextOf(tuning, kRulesName), "");
}

TEST(Rules, AreOfferedBesideAWinnerThatNeedsRegisteredBuffers) {
  PlantedCluster cluster(2);
  ScriptedTrials trials([&](const Round& round, const Variant& variant) {
    if (!variant.registration) return cluster.Launch(round, variant);
    // Symmetric kernels take no rule.
    const std::vector<std::string> no_rules(round.rule_sets.size());
    Trial trial = cluster.Launch({.rule_sets = no_rules}, variant);
    trial.measurement->step_us = 1000;
    return trial;
  });
  std::vector<Factor> factors;
  ASSERT_TRUE(AddVariedSetting("register=window", factors).ok());
  const Tuning tuning =
      Tune(MakeSpace(factors, kPlantedTarget), kPlantedTarget, cluster.Options(), trials).value();
  ASSERT_EQ(tuning.settings.value().variant.name, "register=window");
  EXPECT_THAT(tuning.advice, HasSubstr("rules alone changed the step by -"));
  EXPECT_EQ(ShownExploration(tuning), &tuning.explorations.front());
}

TEST(JointRound, KeepsAGainAtTheThresholdAndCountsWhatRanBesideAFailure) {
  const auto tuned = [](const char* odd, const Trial& its_trial) {
    return TunedBy(
        [&](const Round&, const Variant& variant) {
          return absl::StrContains(variant.name, odd) ? its_trial : Takes(1000);
        },
        {}, {.noise = 0.0005});
  };
  EXPECT_TRUE(tuned("B=2", Takes(982)).settings);
  EXPECT_THAT(tuned("=3", Fails("hung")).answer, StartsWith("Nothing beats"));
}

TEST(JointRound, SeldomDropsAGainNearTheNoise) {
  int dropped = 0;
  for (uint32_t seed = 1; seed <= 200; ++seed) {
    ScriptedTrials trials(
        [](const Round&, const Variant& variant) {
          return Takes(absl::StrContains(variant.name, "B=2") ? 950 : 1000);
        },
        {.seed = seed, .noise = 0.03});
    Space space = ThreeVariables();
    const JointOutcome outcome = TryJointly(space, 0.01, trials).value();
    for (const LeftOut& each : outcome.remaining.left_out)
      dropped += absl::StrContains(each.settings, "B=2") ? 1 : 0;
  }
  RecordProperty("dropped", dropped);
  EXPECT_LE(dropped, 60);
}

TEST(Answer, IsNeverThatNothingWinsWhereTheTimeHidAGain) {
  const auto script = [](const Round&, const Variant& variant) {
    return Takes(absl::StrContains(variant.name, "B=2") ? 950 : 1000);
  };
  const ScriptOptions noisy = {.seed = 1, .noise = 0.02};
  const Tuning whole = TunedBy(script, {}, noisy);
  ASSERT_TRUE(whole.settings);
  int cut_in_confirmation = 0;
  for (int64_t budget = 1; budget < std::ssize(whole.trials); ++budget) {
    const Tuning tuning = TunedBy(script, {}, {noisy.seed, noisy.noise, budget});
    if (tuning.settings) continue;
    EXPECT_THAT(tuning.answer, StartsWith("There is no answer")) << budget;
    EXPECT_THAT(tuning.advice, HasSubstr("--max-time")) << budget;
    cut_in_confirmation += absl::StrContains(tuning.no_answer, "confirmation") ? 1 : 0;
  }
  EXPECT_GT(cut_in_confirmation, 0);
}

TEST(Rules, KeepToRingAndTreeIfOtherAlgorithmsFailTheLaunch) {
  PlantedCluster cluster(3);
  const Tuning tuning = TunedBy(
      [&](const Round& round, const Variant& variant) {
        const auto has_nvls = [](const std::string& set) { return absl::StrContains(set, "nvls"); };
        return std::ranges::any_of(round.rule_sets, has_nvls) ? Fails("no multicast")
                                                              : cluster.Launch(round, variant);
      },
      cluster.Options());
  EXPECT_TRUE(tuning.settings);
  EXPECT_THAT(FormatTuning(tuning, Detail::kAll), HasSubstr("no multicast"));
}

TEST(Rules, ThatCouldNotBeTriedLeaveNoAnswer) {
  PlantedCluster cluster(3);
  const Tuning tuning = TunedBy(
      [&](const Round& round, const Variant& variant) {
        return round.rule_sets.empty() ? cluster.Launch(round, variant) : Fails("hung");
      },
      cluster.Options());
  EXPECT_THAT(tuning.answer, StartsWith("There is no answer"));
  EXPECT_THAT(tuning.no_answer, HasSubstr("a launch failed: hung"));
}

TEST(ChoicesFor, LeaveOutWhatWouldHarmTheData) {
  const CollectiveShape wide = {Kind::kAllReduce, 16, 2, Bytes(1024)};
  const auto choices = [&](const ChoiceLimits& limits) {
    return ChoicesFor(wide, kPlantedTarget.library, limits);
  };
  const auto uses = [](const char* word) {
    return Contains(Field(&AlgorithmChoice::algorithm, word));
  };
  EXPECT_THAT(choices({}), uses("Ring"));
  EXPECT_THAT(choices({}), uses("NVLSTree"));
  EXPECT_THAT(choices({.reduces_fp8 = {{Kind::kAllReduce, 16}}}), Not(uses("Ring")));
  EXPECT_THAT(choices({.has_unsafe_setting = true}), Not(uses("NVLSTree")));
  EXPECT_THAT(choices({.has_unsafe_setting = true}),
              Each(Field(&AlgorithmChoice::protocol, Not("LL128"))));
}

TEST(RulesFor, JoinOnlyNeighbouringSizesWithOneChoice) {
  const auto at = [](int64_t size) {
    return CollectiveShape{Kind::kAllReduce, 16, 2, Bytes(size)};
  };
  const AlgorithmChoice tree = {"Tree", "Simple"};
  std::vector<std::string> lines;
  for (const TunerRule& rule :
       RulesFor({{at(1), tree}, {at(4), tree}, {at(16), tree}}, {at(1), at(4), at(8), at(16)}))
    lines.push_back(FormatTunerRule(rule));
  EXPECT_THAT(lines, ElementsAre(StartsWith("allreduce,1,4,tree,simple,-1,2,16"),
                                 StartsWith("allreduce,16,16,tree,simple,-1,2,16")));
}

TEST(JointPoints, HaveEachValueOnce) {
  Space space = ThreeVariables();
  EXPECT_THAT(JointPoints(space), ElementsAre(Point{1, 1, 1}, Point{2, 2, 2}, Point{3, 0, 3}));
}

// The rules win by NVLS, which cannot average. `fallback_us` is what the tensor groups' large calls
// then cost with the rules loaded.
Tuning TunedWithAssumedSum(double fallback_us) {
  std::vector<RankWriter> writers = Writers(2);
  for (RankWriter& writer : writers) {
    Op op = AllReduce(64);
    op.reduce_op_assumed = true;
    writer.Sync({op});
  }
  const CheckedJob job = Checked(writers).value();
  EXPECT_TRUE(HasAssumedSumOnGpus(job));
  PlantedCluster cluster(1);
  cluster.MakeAllChoicesEqual();
  cluster.noise = 0;
  const AlgorithmChoice nvls = {"NVLS", "Simple", PlantedCluster::kOwnChannels};
  cluster.cost_us[PlantedCluster::kLargeTensor][nvls] = 200;
  TuneOptions options = cluster.Options();
  options.job_with_assumed_sums = &job;
  return TunedBy(
      [&](const Round& round, const Variant& variant) {
        if (round.job == nullptr) return cluster.Launch(round, variant);
        EXPECT_EQ(round.plan->ranks[0].calls[0].ops[0].op.reduce_op, ReduceOp::kAverage);
        PlantedCluster averaging = cluster;
        averaging.cost_us[PlantedCluster::kLargeTensor].erase(nvls);
        if (!variant.variables.empty())
          averaging.cost_us[PlantedCluster::kLargeTensor][PlantedCluster::kOwn] = fallback_us;
        return averaging.Launch(round, variant);
      },
      options);
}

TEST(Average, SaysThatAGainHoldsOnlyForSums) {
  const Tuning tuning = TunedWithAssumedSum(1000);
  ASSERT_TRUE(tuning.settings);
  EXPECT_THAT(tuning.settings->conditions.front(), HasSubstr("only if the job sums"));
  EXPECT_THAT(TextOf(tuning, kExportsName), HasSubstr("only if the job sums"));
}

TEST(Average, RejectsAWinnerThatWouldSlowAJobThatAverages) {
  const Tuning tuning = TunedWithAssumedSum(1500);
  EXPECT_THAT(tuning.files, IsEmpty());
  EXPECT_EQ(tuning.confirmations.back().fault.value().cause, Fault::Cause::kLosesWithAverage);
  EXPECT_THAT(tuning.advice, HasSubstr("--reduce-op sum"));
}

}  // namespace
}  // namespace commreplay
