#include <algorithm>

#include "fmt/ranges.h"
#include "replay/experiment/trials/variant_parsing.h"
#include "replay/report/tune/settings_files.h"
#include "replay/report/tune/tune_answer.h"
#include "replay/report/tune/tune_report.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

size_t Most(size_t in_summary, Detail detail) {
  return detail == Detail::kAll ? SIZE_MAX : in_summary;
}

std::string Answer(const Tuning& tuning) {
  const auto [outcome, advice] = AnswerOf(tuning);
  std::string text = Wrapped("", advice.empty() ? outcome : outcome + " " + advice);
  const Confirmation* winner = tuning.winner();
  if (winner == nullptr) return text;
  for (const std::string& setting : ShownSettings(winner->variant))
    text += "  " + Printable(setting) + "\n";
  for (const std::string& condition : Conditions(tuning)) text += Wrapped("", condition);
  return text;
}

std::string WrongData(const Tuning& tuning) {
  std::string text;
  for (const std::string& name : tuning.WithWrongData()) {
    text += Wrapped("WRONG DATA: ", name +
                                        " gave wrong results. Do not use it, and report it to "
                                        "the library's makers.");
  }
  return text.empty() ? text : text + "\n";
}

std::string Rules(const Tuning& tuning) {
  if (tuning.rules.empty()) return "";
  std::string text = Counted(std::ssize(tuning.rules), "rule") + " by size for the tuner plugin";
  if (!tuning.rules_confirmation) {
    text += ", unconfirmed.";
  } else {
    text += fmt::format(", {}: {}.", tuning.offers_rules() ? "confirmed" : "not recommended",
                        DescribeGain(*tuning.rules_confirmation));
  }
  if (tuning.offers_rules() && tuning.winner() != nullptr) {
    text += " Use the rules or the settings, not both: NCCL_ALGO and NCCL_PROTO outrank a tuner.";
  }
  return "\n" + Wrapped("", text);
}

std::string Files(const Tuning& tuning) {
  std::string text;
  for (const OutputFile& file : SettingsFiles(tuning)) {
    text += fmt::format("  {:17}{}\n", file.name, file.use);
  }
  return text.empty() ? text : "\nFiles beside the result\n" + text;
}

std::string Size(const Tuning& tuning) {
  return tuning.points
             ? Counted(*tuning.points, "point")
             : fmt::format("{:.0f} combinations", CountCombinations(tuning.space.factors));
}

std::string Ranking(const Tuning& tuning, Detail detail) {
  const std::vector<Standing>& ranking = tuning.search.ranking;
  Table table({{"Step"}, {"Trials"}, {"Settings", Table::Align::kLeft}});
  size_t sound = 0;
  for (const Standing& each : ranking) {
    if (each.fault || ++sound > Most(8, detail)) continue;
    table.AddRow({FormatRatio(each.ratio), std::to_string(each.launches), each.variant.name});
  }
  if (sound == 0) return "";
  return "\n" +
         Wrapped("", fmt::format(
                         "The search tried {} of {} in {} on {}. The most promising come first{}, "
                         "by the search's estimate. Their steps are measured, over the default's, "
                         "and chance flatters them.",
                         ranking.size(), Size(tuning), Counted(tuning.search.trials, "trial"),
                         LibraryOf(tuning.subject), CutNotice(Most(8, detail), sound))) +
         table.Render();
}

std::string Listing(std::string_view heading, const std::vector<std::string>& items, size_t most) {
  if (items.empty()) return "";
  std::string text = fmt::format("\n{}{}\n", heading, CutNotice(most, items.size()));
  for (size_t i = 0; i < std::min(most, items.size()); ++i) text += Wrapped("  - ", items[i]);
  return text;
}

std::string Faults(const Tuning& tuning, Detail detail) {
  std::vector<std::string> items;
  for (const Standing& each : tuning.search.ranking) {
    if (each.fault) items.push_back(each.variant.name + ": " + FirstLine(*each.fault));
  }
  return Listing("Failed, or had no effect", items, Most(5, detail));
}

std::string LeftOutPoints(const Tuning& tuning, size_t most) {
  std::vector<std::string> items;
  for (const LeftOut& each : tuning.space.left_out) {
    std::string item =
        each.reason.starts_with(each.settings) ? each.reason : each.settings + ": " + each.reason;
    if (each.points > 1) item += fmt::format(" ({})", Counted(each.points, "point"));
    items.push_back(std::move(item));
  }
  return Listing("Left out", items, most);
}

}  // namespace

std::string FormatTuning(const Tuning& tuning, Detail detail) {
  return WrongData(tuning) + Answer(tuning) + Rules(tuning) + Files(tuning) +
         Ranking(tuning, detail) + Faults(tuning, detail) + LeftOutPoints(tuning, Most(3, detail)) +
         FormatNotes(tuning.notes, Most(5, detail));
}

std::string FormatSpace(const Tuning& planned, Detail detail) {
  std::string text =
      Wrapped("", fmt::format("The space for {} has {}. The search would take up to {}, and the "
                              "confirmation more. Each of these is also tried as it is:",
                              LibraryOf(planned.subject), Size(planned),
                              Counted(planned.planned_trials, "trial")));
  for (const Factor& factor : planned.space.factors) {
    text += "\n" + Printable(factor.name) + "\n";
    for (const Level& level : factor.levels) text += "  " + Printable(Describe(level)) + "\n";
  }
  return text + LeftOutPoints(planned, Most(40, detail)) + FormatNotes(planned.notes);
}

}  // namespace commreplay
