#include "replay/experiment/tune/search.h"

#include <cmath>
#include <map>
#include <random>

#include "tests/support/files.h"
#include "tests/support/scripted_trials.h"

namespace commreplay {
namespace {

using ::testing::HasSubstr;

// Factors F0, F1, ... with the values 1 up to `levels`.
Space Cube(int factors, int levels) {
  SpaceDesign design;
  for (int f = 0; f < factors; ++f) {
    Factor& factor = design.factors.emplace_back(Factor{.name = fmt::format("F{}", f)});
    for (int l = 1; l <= levels; ++l) factor.levels.push_back({{{factor.name, std::to_string(l)}}});
  }
  return {
      design, {}, [](const Variant& variant) { return Screening{.effective = variant.variables}; }};
}

struct Terrain {
  std::string name;
  // Standard deviations of the logarithm: of what two settings add together, and of a launch.
  double interaction = 0;
  double noise = 0.01;
  // The machine slows by this much with each round.
  double drift = 0;
  bool has_failures = false;
};

// True steps, drawn from a seed. Each setting alone changes the step by about 6%.
class Landscape {
 public:
  Landscape(Terrain terrain, uint32_t seed) : terrain_(std::move(terrain)), seed_(seed) {}

  double StepOf(const Variant& variant) const {
    double logarithm = 0;
    for (const auto& [name, value] : variant.variables) {
      logarithm += 0.06 * Draw(name + value);
      for (const auto& [other, its] : variant.variables) {
        if (name < other)
          logarithm +=
              terrain_.interaction * Draw(fmt::format("{}{}{}{}", name, value, other, its));
      }
    }
    return 1000 * std::exp(logarithm);
  }

  SearchOutcome SearchIn(Space space, const SearchOptions& options) const {
    ScriptedTrials trials(
        [this](const Round& round, const Variant& variant) {
          if (terrain_.has_failures &&
              (variant.name.starts_with("F0=2") || variant.name.ends_with("F1=1 F2=3"))) {
            return Fails("hung");
          }
          return Takes(StepOf(variant) * std::pow(1 + terrain_.drift, round.number));
        },
        {.seed = seed_, .noise = terrain_.noise});
    return Search(space, options, 0, trials).value();
  }

 private:
  double Draw(const std::string& key) const {
    const auto [entry, is_new] = draws_.try_emplace(key);
    if (is_new) {
      const std::string text = fmt::format("{} {}", seed_, key);
      std::seed_seq seeds(text.begin(), text.end());
      std::mt19937 random(seeds);
      entry->second = std::normal_distribution<double>()(random);
    }
    return entry->second;
  }

  Terrain terrain_;
  uint32_t seed_;
  mutable std::map<std::string, double> draws_;
};

class BudgetedSearch : public testing::TestWithParam<Terrain> {};

TEST_P(BudgetedSearch, EndsWithinTwoPercentOfTheGridWithAThirdOfItsTrials) {
  constexpr uint32_t kSeeds = 40;
  uint32_t close = 0;
  for (uint32_t seed = 1; seed <= kSeeds; ++seed) {
    const Landscape landscape(GetParam(), seed);
    const SearchOutcome grid = landscape.SearchIn(Cube(3, 3), {.method = SearchMethod::kGrid});
    const SearchOutcome budgeted = landscape.SearchIn(Cube(3, 3), {});
    ASSERT_LE(3 * budgeted.trials, grid.trials);
    ASSERT_FALSE(budgeted.ranking.front().fault);
    const double ratio = landscape.StepOf(budgeted.ranking.front().variant) /
                         landscape.StepOf(grid.ranking.front().variant);
    close += ratio <= 1.02 ? 1 : 0;
  }
  RecordProperty("close", static_cast<int>(close));
  EXPECT_GE(close, kSeeds * 9 / 10);
}

INSTANTIATE_TEST_SUITE_P(
    Terrains, BudgetedSearch,
    testing::Values(Terrain{"Additive"}, Terrain{"Interacting", 0.04}, Terrain{"Noisy", 0.02, 0.03},
                    Terrain{"Drifting", 0.02, 0.01, 0.1}, Terrain{"Failing", 0.02, 0.01, 0, true}),
    [](const testing::TestParamInfo<Terrain>& each) { return each.param.name; });

TEST(Search, CombinesSettingsInASpaceTooLargeToList) {
  for (uint32_t seed = 1; seed <= 5; ++seed) {
    const Landscape landscape({}, seed);
    const Space space = Cube(8, 4);
    double best = 1000;
    for (const Factor& factor : space.design().factors) {
      double least = 1;
      for (const Level& level : factor.levels) {
        least = std::min(least, landscape.StepOf({.variables = level.variables}) / 1000);
      }
      best *= least;
    }
    const SearchOutcome outcome = landscape.SearchIn(space, {});
    EXPECT_LE(outcome.trials, 128);
    EXPECT_LE(landscape.StepOf(outcome.ranking.front().variant), 1.02 * best) << seed;
  }
}

TEST(Search, GridRunsEachPointInEachRoundAndGivesRatiosDespiteDrift) {
  const Landscape landscape({.noise = 0, .drift = 0.5}, 1);
  const SearchOutcome grid =
      landscape.SearchIn(Cube(2, 4), {.method = SearchMethod::kGrid, .repeats = 3});
  ASSERT_EQ(grid.ranking.size(), 25);
  for (const RankedPoint& each : grid.ranking) {
    EXPECT_EQ(each.launches, 3);
    EXPECT_NEAR(each.ratio.value_or(0), landscape.StepOf(each.variant) / 1000, 1e-9);
  }
}

TEST(Search, ListsAFailingValueOnceAndCombinesItWithNothing) {
  const SearchOutcome outcome = Landscape({.has_failures = true}, 1).SearchIn(Cube(2, 3), {});
  const auto has_it = [](const RankedPoint& each) { return each.variant.name.starts_with("F0=2"); };
  EXPECT_EQ(std::ranges::count_if(outcome.ranking, has_it), 1);
  EXPECT_EQ(outcome.ranking.back().variant.name, "F0=2");
  EXPECT_EQ(outcome.ranking.back().launches, 1);
  EXPECT_EQ(outcome.ranking.back().ratio, std::nullopt);
}

TEST(Search, KeepsToItsBudgetOfTrials) {
  for (const int32_t most : {2, 3, 9, 20}) {
    const int32_t trials = Landscape({}, 1).SearchIn(Cube(3, 3), {.max_trials = most}).trials;
    EXPECT_LE(trials, most);
    EXPECT_GE(trials, most - 1);
  }
}

TEST(Search, LeavesTimeForWhatFollows) {
  for (const SearchMethod method : {SearchMethod::kBudgeted, SearchMethod::kGrid}) {
    Space space = Cube(4, 3);
    ScriptedTrials trials([](const Round&, const Variant&) { return Takes(100); }, {.budget = 56});
    CR_ASSERT_OK_AND_ASSIGN(const SearchOutcome outcome, Search(space, {method}, 24, trials));
    EXPECT_TRUE(outcome.out_of_time);
    EXPECT_LE(outcome.trials, 32);
  }
}

TEST(Search, SurvivesWhenEverythingFails) {
  Space space = Cube(2, 2);
  ScriptedTrials trials([](const Round&, const Variant&) { return Fails("no"); });
  CR_ASSERT_OK_AND_ASSIGN(const SearchOutcome outcome, Search(space, {}, 0, trials));
  EXPECT_EQ(outcome.ranking.size(), 4);
  for (const RankedPoint& each : outcome.ranking) EXPECT_TRUE(each.fault);
}

TEST(Search, RefusesAHugeGrid) {
  const absl::Status status = CheckSize(Cube(20, 9).design().factors, {SearchMethod::kGrid});
  EXPECT_THAT(Message(status), HasSubstr("past the limit of 4096"));
}

}  // namespace
}  // namespace commreplay
