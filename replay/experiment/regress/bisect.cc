#include "replay/experiment/regress/bisect.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// For releases that give no verdict. Each takes its share of the error rate, used or not.
constexpr int32_t kSpareSteps = 2;

// The newest release, and then the halvings.
int32_t StepsFor(int32_t releases) {
  return 1 + static_cast<int32_t>(std::bit_width(static_cast<uint32_t>(releases - 1)));
}

// Of the releases between `good` and `slow` that are not in `tried`, the one nearest the middle.
std::optional<int32_t> Middle(int32_t good, int32_t slow, const std::map<int32_t, Contest>& tried) {
  const auto distance = [&](int32_t index) { return std::abs(2 * index - good - slow); };
  std::optional<int32_t> best;
  for (int32_t index = good + 1; index < slow; ++index) {
    if (!tried.contains(index) && (!best || distance(index) < distance(*best))) best = index;
  }
  return best;
}

}  // namespace

absl::StatusOr<Bisection> Bisect(Trials& trials, const Variant& baseline,
                                 std::span<const Variant> releases, const ContestRule& rule,
                                 bool verify) {
  const auto count = static_cast<int32_t>(releases.size());
  const int32_t most_steps = std::min(count, StepsFor(count) + kSpareSteps);
  const ContestRule step_rule = SharedAmong(rule, most_steps);
  const int64_t trials_in_a_step = int64_t{2} * FewestRoundsFor(step_rule.comparison.error_rate);

  std::map<int32_t, Contest> tried;
  // The baseline stands before the first release.
  int32_t good = -1;
  std::optional<int32_t> slow;
  std::optional<int32_t> next = count - 1;
  while (next && std::ssize(tried) < most_steps) {
    const Round round{.stage = fmt::format("bisect-{}", *next + 1), .verify = verify};
    Contest& contest =
        tried.try_emplace(*next, trials, round, baseline, releases.subspan(*next, 1), step_rule)
            .first->second;
    contest.set_trials_after(trials_in_a_step *
                             std::max<int64_t>(StepsFor(count) - std::ssize(tried), 0));
    CR_RETURN_IF_ERROR(contest.RunToVerdicts());
    const Outcome outcome = contest.Outcomes().front();
    if (outcome.comparison.verdict == Verdict::kSlower) {
      slow = next;
    } else if (outcome.ending == Ending::kClear) {
      good = *next;
    }
    if (outcome.ending == Ending::kTimeBudget || contest.has_lost_baseline()) break;
    if (slow) {
      next = Middle(good, *slow, tried);
    } else {
      // The one before stands in for a newest release that does not work.
      next = !outcome.failure.empty() && *next > 0 ? std::optional(*next - 1) : std::nullopt;
    }
  }

  Bisection bisection;
  if (slow) {
    bisection.suspects.assign(releases.begin() + good + 1, releases.begin() + *slow + 1);
    tried.at(*slow).set_trials_after(0);
    CR_RETURN_IF_ERROR(tried.at(*slow).RunToClasses());
  }
  for (const auto& [index, contest] : tried)
    bisection.outcomes.push_back(contest.Outcomes().front());
  return bisection;
}

}  // namespace commreplay
