#include "replay/report/tune/tune_answer.h"

#include "replay/analysis/statistics.h"
#include "replay/report/comparison/comparison_report.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

TuneAnswer AnswerWithoutGain(const Confirmation& best, const Comparison& comparison) {
  const double threshold = comparison.rule.threshold;
  const RatioEstimate step = comparison.step.value_or(RatioEstimate());
  return {step.low.value_or(0) < 1 - threshold
              ? "Nothing beats the default, as far as these trials can tell."
              : fmt::format("Nothing beats the default by more than {:g}%.", 100 * threshold),
          fmt::format("With the search's best, {}, {}.{}", best.variant.name, DescribeGain(best),
                      step.ratio < 1 - threshold
                          ? " More --confirm-rounds or --iterations may show a gain."
                          : "")};
}

}  // namespace

std::string LibraryOf(const Subject& subject) {
  if (subject.backend.empty()) return "this job";
  if (subject.backend == "mpi") return subject.library_version;
  return fmt::format("{} {}{}", subject.backend == "rccl" ? "RCCL" : "NCCL",
                     subject.library_version,
                     subject.on_mocks ? " (a mock, which says nothing of a GPU)" : "");
}

std::string DescribeGain(const Confirmation& confirmation) {
  if (confirmation.fault) return FirstLine(*confirmation.fault);
  const std::optional<Comparison>& comparison = confirmation.comparison;
  if (!comparison || !comparison->step) return "the default failed in every round";
  return fmt::format("the step of {} changes by {} ({} at {:g}% confidence, {})",
                     FormatTime(Median(comparison->baseline_us)),
                     FormatChange(comparison->step->ratio), FormatInterval(*comparison->step),
                     100 * (1 - comparison->rule.error_rate),
                     Counted(std::ssize(comparison->baseline_us), "fresh round"));
}

TuneAnswer AnswerOf(const Tuning& tuning) {
  if (const Confirmation* winner = tuning.winner()) {
    return {
        fmt::format("These settings beat the default: {}. Data verified.", DescribeGain(*winner))};
  }
  if (tuning.rules_confirmation && tuning.offers_rules()) {
    return {"No setting was shown to beat the default, but rules by size do."};
  }
  if (const std::string why = tuning.WhyNoAnswer(); !why.empty()) {
    return {fmt::format("There is no answer: {}.", why)};
  }
  if (tuning.points == 1) {
    return {"Nothing beats the default: no known setting steers this job's calls.",
            "Name others with --vary."};
  }
  if (tuning.confirmations.empty()) return {"Nothing beats the default: it led the search."};
  const Confirmation& last = tuning.confirmations.back();
  if (!last.comparison) return {"Nothing beats the default: what led the search did not hold up."};
  return AnswerWithoutGain(last, *last.comparison);
}

std::string FirstLine(const Fault& fault) {
  return fault.message.substr(0, fault.message.find('\n'));
}

}  // namespace commreplay
