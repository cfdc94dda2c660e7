#include "replay/experiment/tune/tune.h"

#include <cstdlib>

#include "absl/strings/match.h"
#include "replay/backends/nccl/settings/nccl_conf.h"
#include "replay/experiment/tune/libraries/settings_files.h"
#include "replay/experiment/tune/space.h"
#include "replay/report/text/experiment/experiment_text.h"
#include "tests/support/files.h"
#include "tests/support/scripted_trials.h"

namespace commreplay {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

// Tunes a job on NCCL and MPI whose variables all take effect, unless the script says otherwise.
Tuning Tuned(const std::vector<std::string>& flags, const ScriptedTrials::Script& script,
             ScriptOptions noise = {}, const TuneOptions& options = {}) {
  const TuningTarget target = {.library = {.backend = "nccl", .version = "2.28.9"},
                               .nccl_kinds = {{Kind::kAllReduce, Kind::kAllGather}},
                               .mpi_functions = {{{MpiFunction{"allreduce", true}, {2}}}}};
  std::vector<Factor> factors;
  for (const std::string& flag : flags) EXPECT_TRUE(AddVariedSetting(flag, factors).ok());
  Space space = MakeSpace(factors, target);
  ScriptedTrials trials(
      [&](const Round& round, const Variant& variant) {
        Trial trial = script(round, variant);
        if (trial.measurement) {
          for (const auto& [name, value] : variant.variables)
            trial.measurement->settings.emplace(name, SettingOutcome::kEffective);
        }
        return trial;
      },
      noise);
  return Tune(space, target, options, trials).value();
}

std::string FileOf(const Tuning& tuning, std::string_view name) {
  for (const TunedFile& file : tuning.files) {
    if (file.name == name) return file.text;
  }
  return "";
}

// Each setting takes a tenth off.
Trial MoreIsFaster(const Round& /*round*/, const Variant& variant) {
  return Takes(1000 * std::pow(0.9, variant.variables.size() + (variant.registration ? 1 : 0)));
}

TEST(Tuning, AdvisesMoreRoundsOnlyWhereTheyMayShowAGain) {
  const auto confirmed_as = [](std::vector<double> steps_us) {
    return Tuned({"A=1"},
                 [&](const Round& round, const Variant& variant) {
                   if (variant.variables.empty()) return Takes(1000);
                   return Takes(round.stage == kSearchStage
                                    ? 500
                                    : steps_us[round.number % steps_us.size()]);
                 },
                 {.noise = 0});
  };
  const Tuning unclear = confirmed_as({700, 1200});
  EXPECT_THAT(unclear.answer, HasSubstr("as far as these trials can tell"));
  EXPECT_THAT(unclear.advice, HasSubstr("More --confirm-rounds"));
  const Tuning slower = confirmed_as({1100});
  EXPECT_EQ(slower.answer, "Nothing beats the default by more than 1%.");
  EXPECT_THAT(slower.advice, testing::Not(HasSubstr("More --confirm-rounds")));
}

TEST(Tuning, ReportsTheGainOfTheConfirmationAndNotOfTheSearch) {
  const Tuning tuning = Tuned({"A=1,2"}, [](const Round& round, const Variant& variant) {
    if (variant.name != "A=2") return Takes(1000);
    return Takes(round.stage == kSearchStage ? 500 : 900);
  });
  ASSERT_TRUE(tuning.settings);
  EXPECT_EQ(tuning.settings->variant.name, "A=2");
  EXPECT_TRUE(tuning.confirmations.back().verified);
  EXPECT_NEAR(tuning.step.value().ratio, 0.9, 0.01);
}

TEST(Tuning, SeldomRecommendsAnythingWhereAllIsEqual) {
  int recommended = 0;
  for (uint32_t seed = 1; seed <= 100; ++seed) {
    const Tuning tuning =
        Tuned({"A=1,2,3", "B=1,2"}, [](const Round&, const Variant&) { return Takes(1000); },
              {.seed = seed, .noise = 0.05});
    if (tuning.settings) {
      ++recommended;
      continue;
    }
    EXPECT_THAT(tuning.files, IsEmpty());
    EXPECT_THAT(FormatTuning(tuning, Detail::kSummary), StartsWith("Nothing "));
  }
  EXPECT_LE(recommended, 2);
}

TEST(Tuning, SeldomAsksForARegistrationThatDoesNothing) {
  int asked = 0;
  for (uint32_t seed = 1; seed <= 40; ++seed) {
    const Tuning tuning = Tuned({"A=1,2", "register=local,window"},
                                [](const Round&, const Variant& variant) {
                                  return Takes(absl::StrContains(variant.name, "A=2") ? 700 : 1000);
                                },
                                {.seed = seed, .noise = 0.04});
    asked += tuning.settings.value().variant.registration ? 1 : 0;
  }
  EXPECT_LE(asked, 4);
}

TEST(Tuning, DisqualifiesWrongDataLoudlyAndGoesOnToTheNext) {
  const Tuning tuning = Tuned({"A=1,2"}, [](const Round& round, const Variant& variant) {
    if (variant.name == "A=1") return round.verify ? GivesWrongData() : Takes(500);
    return Takes(variant.name == "A=2" ? 800 : 1000);
  });
  ASSERT_TRUE(tuning.settings);
  EXPECT_EQ(tuning.settings->variant.name, "A=2");
  EXPECT_EQ(tuning.search.ranking.back().variant.name, "A=1");
  EXPECT_THAT(FormatTuning(tuning, Detail::kSummary), StartsWith("WRONG DATA: A=1"));
}

TEST(Tuning, NeverRecommendsWhatFailsInTheConfirmation) {
  const Tuning tuning = Tuned({"A=1"}, [](const Round& round, const Variant& variant) {
    const bool hangs =
        round.stage.starts_with("confirm") && round.number == 3 && variant.name == "A=1";
    return hangs ? Fails("hung") : MoreIsFaster(round, variant);
  });
  EXPECT_FALSE(tuning.settings);
  EXPECT_THAT(FormatTuning(tuning, Detail::kSummary), HasSubstr("A=1: hung"));
}

TEST(Tuning, NeverRecommendsASettingThatHadNoEffect) {
  const Tuning tuning = Tuned({"NCCL_MAX_CTAS=8"}, [](const Round& round, const Variant& variant) {
    Trial trial = MoreIsFaster(round, variant);
    trial.measurement.value().settings["NCCL_MAX_CTAS"] = SettingOutcome::kIgnored;
    return trial;
  });
  EXPECT_FALSE(tuning.settings);
  EXPECT_EQ(tuning.search.ranking.back().fault.value().cause, Fault::Cause::kNoEffect);
}

TEST(Tuning, HasNoAnswerIfFailuresLeftNothingToCompare) {
  const Tuning others_fail = Tuned({"A=1,2"}, [](const Round&, const Variant& variant) {
    return variant.variables.empty() ? Takes(1000) : Fails("hung");
  });
  EXPECT_THAT(FormatTuning(others_fail, Detail::kSummary), StartsWith("There is no answer: every"));
  const Tuning default_fails = Tuned({"A=1"}, [](const Round& round, const Variant& variant) {
    const bool fails = variant.variables.empty() && round.stage != kSearchStage;
    return fails ? Fails("hung") : MoreIsFaster(round, variant);
  });
  EXPECT_THAT(default_fails.no_answer, HasSubstr("the default failed"));
}

TEST(Tuning, HasNoAnswerIfTheBudgetRanOut) {
  const std::vector<std::string> space = {"A=1,2,3,4", "B=1,2,3,4,5", "C=1,2,3,4,5,6", "D=1,2,3,4"};
  const auto all_equal = [](const Round&, const Variant&) { return Takes(1000); };
  const Tuning few = Tuned(space, all_equal, {}, {.search = {.max_trials = 2}});
  EXPECT_EQ(few.answer,
            "There is no answer: the budget ran out after 2 trials, which tried 2 of 1050 points "
            "and left 18 values untried.");
  EXPECT_THAT(few.advice, HasSubstr("--max-trials"));
  const Tuning brief = Tuned(space, all_equal, {.budget = 20});
  EXPECT_THAT(brief.no_answer, StartsWith("the budget ran out"));
  EXPECT_THAT(brief.advice, HasSubstr("--max-time"));
}

// As when a resumed search ends with another leader. ScriptedTrials refuses to give a trial twice.
TEST(Confirm, SharesNoLaunchOfTheDefaultBetweenCandidates) {
  ScriptedTrials trials(MoreIsFaster);
  EXPECT_TRUE(Confirm({.name = "first"}, "", {}, trials).ok());
  EXPECT_TRUE(Confirm({.name = "second"}, "", {}, trials).ok());
}

TEST(Tuning, ConfirmsWithinATimeBudget) {
  const Tuning tuning = Tuned({"A=1,2,3,4", "B=1,2,3,4", "C=1,2,3"}, MoreIsFaster, {.budget = 45});
  EXPECT_TRUE(tuning.search.out_of_time);
  EXPECT_TRUE(tuning.settings);
  EXPECT_LE(tuning.trials.size(), 45);
}

TEST(Tuning, AsksForTheSameTrialsAgain) {
  const auto document = [] { return EncodeDocument(Tuned({"A=1,2,3", "B=1,2,3"}, MoreIsFaster)); };
  EXPECT_EQ(document(), document());
}

TEST(SettingsFiles, ReadBackAsTheWinnersSettings) {
  const std::string odd = "it's $(false) `a` \"b\" \\ c";
  const Tuning tuning = Tuned(
      {"NCCL_ALGO=Ring;allreduce:Tree\\,Ring", "ODD=" + odd, "register=window"}, MoreIsFaster);
  const NcclConf conf = ParseNcclConf({"nccl.conf", FileOf(tuning, kNcclConfName)}, {2, 28, 9});
  ASSERT_EQ(conf.settings.size(), 1);
  EXPECT_EQ(conf.settings[0].name, "NCCL_ALGO");
  EXPECT_EQ(conf.settings[0].requested, "Ring;allreduce:Tree,Ring");
  EXPECT_THAT(conf.lost.findings, IsEmpty());
  EXPECT_THAT(FileOf(tuning, kNcclConfName), HasSubstr("must also register its buffers"));

  const ScratchDirectory scratch;
  scratch.Write("exports.sh", FileOf(tuning, kExportsName));
  const std::string command = fmt::format(
      "cd '{}' && . ./exports.sh && printenv NCCL_ALGO ODD > seen", scratch.path().string());
  ASSERT_EQ(std::system(command.c_str()), 0);
  EXPECT_EQ(Contents(scratch.path() / "seen"), "Ring;allreduce:Tree,Ring\n" + odd + "\n");
}

TEST(SettingsFiles, AreReadByOpenMpi) {
  if (std::system("command -v ompi_info > /dev/null") != 0) GTEST_SKIP() << "needs ompi_info";
  const Tuning tuning = Tuned({"OMPI_MCA_coll_tuned_allreduce_algorithm=ring"}, MoreIsFaster);
  const ScratchDirectory home;
  home.Write(".openmpi/mca-params.conf", FileOf(tuning, kMcaFileName));
  const std::string command =
      fmt::format("HOME='{0}' ompi_info --param coll tuned --level 9 --parsable > '{0}/seen'",
                  home.path().string());
  ASSERT_EQ(std::system(command.c_str()), 0);
  const std::string seen = Contents(home.path() / "seen");
  EXPECT_TRUE(absl::StrContains(seen, "coll_tuned_allreduce_algorithm:value:ring\n"));
  EXPECT_TRUE(absl::StrContains(seen, "coll_tuned_use_dynamic_rules:value:true\n"));
}

}  // namespace
}  // namespace commreplay
