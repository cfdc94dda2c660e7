#include "replay/report/text/experiment/experiment_text.h"

#include <algorithm>
#include <ranges>

#include "replay/report/text/environment_text.h"
#include "replay/report/text/layout.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

std::string LibraryTuned(const TuningPlan& plan) {
  return plan.library ? DescribeLibrary(*plan.library) : "this job";
}

std::string TuneAnswer(const Tuning& tuning) {
  std::string text;
  for (const std::string& name : tuning.wrong_data)
    text += Styled(Style::kBad, Wrapped("WRONG DATA: ", WarnOfWrongData(name))) + "\n";
  text += Wrapped("", tuning.advice.empty() ? tuning.answer : tuning.answer + " " + tuning.advice);
  if (tuning.settings) {
    for (const std::string& setting : ShownSettings(tuning.settings->variant))
      text += "  " + Printable(setting) + "\n";
    for (const std::string& condition : tuning.settings->conditions) text += Wrapped("", condition);
  }
  if (tuning.size_rules && tuning.size_rules->confirmation)
    text += "\n" + Wrapped("", DescribeSizeRules(tuning));
  std::string files;
  for (const TunedFile& file : tuning.files)
    files += fmt::format("  {:17}{}\n", file.name, file.use);
  return text + Section("Files beside the result", files);
}

std::string ChoicesTable(const Tuning& tuning, Detail detail) {
  const Exploration* const exploration = ShownExploration(tuning);
  if (exploration == nullptr) return "";
  const size_t most = MostShown(detail, 8);
  Table table({{"Calls", Table::Align::kLeft},
               {"Size"},
               {"Ranks"},
               {"Nodes"},
               {"NCCL's choice", Table::Align::kLeft},
               {"Time"},
               {"Rule", Table::Align::kLeft},
               {"Ratio"}});
  for (const ExploredCalls& calls : exploration->calls | std::views::take(most)) {
    const std::optional<TriedChoice>& chosen = calls.chosen;
    table.AddRow(
        {std::string(Name(calls.shape.kind)), FormatBytes(calls.shape.size),
         std::to_string(calls.shape.ranks), std::to_string(calls.shape.nodes),
         FormatChoices(calls.own), FormatTime(calls.own_us),
         FormatChoices(chosen ? std::vector{chosen->asked} : std::vector<AlgorithmChoice>()),
         FormatRatio(chosen ? chosen->ratio : std::nullopt)});
  }
  return Section("Algorithms, protocols and channels" + CutNotice(most, exploration->calls.size()),
                 Wrapped("  ", DescribeExploration(tuning)) + table.Render());
}

std::string RankingTable(const Tuning& tuning, Detail detail) {
  const size_t most = MostShown(detail, 8);
  Table table({{"Step"}, {"Trials"}, {"Settings", Table::Align::kLeft}});
  size_t sound = 0;
  for (const RankedPoint& each : tuning.search.ranking) {
    if (each.fault || ++sound > most) continue;
    table.AddRow({FormatRatio(each.ratio), std::to_string(each.launches), each.variant.name});
  }
  if (sound == 0) return "";
  return Section("Ranking" + CutNotice(most, sound),
                 Wrapped("  ", DescribeSearch(tuning)) + table.Render());
}

std::string Listing(const std::string& heading, const std::vector<std::string>& items,
                    size_t most) {
  std::string text;
  for (size_t i = 0; i < std::min(most, items.size()); ++i) text += Wrapped("  - ", items[i]);
  return Section(heading + CutNotice(most, items.size()), text);
}

std::string Faults(const Tuning& tuning, Detail detail) {
  std::vector<std::string> items;
  for (const RankedPoint& each : tuning.search.ranking) {
    if (each.fault) items.push_back(each.variant.name + ": " + each.fault->first_line());
  }
  for (const Confirmation& each : tuning.confirmations) {
    const auto is_ranked = [&](const RankedPoint& point) {
      return point.variant.name == each.variant.name;
    };
    if (each.fault && std::ranges::none_of(tuning.search.ranking, is_ranked))
      items.insert(items.begin(), each.variant.name + ": " + each.fault->first_line());
  }
  return Listing("Failed, or had no effect", items, MostShown(detail, 5));
}

std::string LeftOutPoints(const TuningPlan& plan, size_t most) {
  std::vector<std::string> items;
  for (const LeftOut& each : plan.left_out) {
    std::string item =
        each.reason.starts_with(each.settings) ? each.reason : each.settings + ": " + each.reason;
    if (each.points > 1) item += fmt::format(" ({})", Counted(each.points, "point"));
    items.push_back(std::move(item));
  }
  return Listing("Left out", items, most);
}

}  // namespace

std::string DescribeSpace(const TuningPlan& plan) {
  return plan.points ? Counted(*plan.points, "point")
                     : fmt::format("{:.0f} combinations", plan.combinations);
}

std::string DescribeSearch(const Tuning& tuning) {
  return fmt::format(
      "The search tried {} of {} in {} on {}. The most promising come first, by the search's "
      "estimate. Their steps are measured, over the default's in the same rounds. Chance flatters "
      "them, so only a confirmation shows a gain.",
      tuning.search.ranking.size(), DescribeSpace(tuning), Counted(tuning.search.trials, "trial"),
      LibraryTuned(tuning));
}

const Exploration* ShownExploration(const Tuning& tuning) {
  if (tuning.explorations.empty()) return nullptr;
  const Exploration& last = tuning.explorations.back();
  const bool last_won =
      tuning.settings && tuning.settings->variant.name.starts_with(last.variant) &&
      std::ranges::any_of(last.calls, [](auto& each) { return each.chosen.has_value(); });
  const Exploration& shown = last_won ? last : tuning.explorations.front();
  return shown.calls.empty() ? nullptr : &shown;
}

std::string DescribeExploration(const Tuning& tuning) {
  const Exploration& exploration = *ShownExploration(tuning);
  int64_t asked = 0;
  int64_t ran = 0;
  for (const ExploredCalls& calls : exploration.calls) {
    asked += std::ssize(calls.tried);
    ran += std::ranges::count_if(calls.tried, [](auto& each) { return each.ratio.has_value(); });
  }
  const bool recommended = tuning.settings && tuning.size_rules &&
                           tuning.size_rules->status == SizeRules::Status::kConfirmed;
  const bool has_rules =
      std::ranges::any_of(exploration.calls, [](auto& each) { return each.chosen.has_value(); });
  const bool had_tuner = tuning.library && tuning.library->variables.contains("NCCL_TUNER_PLUGIN");
  return fmt::format(
      "The tuner plugin asked for {} in {} {} of {}{}, and NCCL's log shows that {} ran. {}{}",
      Counted(asked, "choice"), exploration.launches,
      exploration.launches == 1 ? "launch" : "launches", LibraryTuned(tuning),
      exploration.variant == kDefaultVariant ? "" : " with " + exploration.variant, ran,
      !has_rules    ? "None clearly beat NCCL's own."
      : recommended ? "The ratios are of single calls, and chance flatters them."
                    : "These rules are not recommended, since no gain of the step was confirmed.",
      had_tuner ? " NCCL's choice here is that without the default's own tuner." : "");
}

std::string DescribeSizeRules(const Tuning& tuning) {
  if (!tuning.size_rules) return "";
  const auto& [status, rules, confirmation] = *tuning.size_rules;
  const bool rejected = status == SizeRules::Status::kRejected;
  return fmt::format(
      "{} by size for the tuner plugin, {}{}.{}", Counted(std::ssize(rules), "rule"),
      rejected ? "not recommended" : Name(status), confirmation ? ": " + confirmation->answer : "",
      !rejected && confirmation && tuning.settings
          ? " Use the rules or the settings, not both: NCCL_ALGO and NCCL_PROTO outrank a tuner."
          : "");
}

std::string WarnOfWrongData(const std::string& variant) {
  return variant + " gave wrong results. Do not use it, and report it to the library's makers.";
}

std::string FormatTuning(const Tuning& tuning, Detail detail) {
  return WithNotes(TuneAnswer(tuning) + ChoicesTable(tuning, detail) +
                       RankingTable(tuning, detail) + Faults(tuning, detail) +
                       LeftOutPoints(tuning, MostShown(detail, 3)),
                   tuning.notes, detail);
}

std::string FormatSpace(const TuningPlan& plan, Detail detail) {
  std::string text =
      Wrapped("", fmt::format("The space for {} has {}. The search would take up to {}, and the "
                              "confirmation more. Each of these is also left at its default:",
                              LibraryTuned(plan), DescribeSpace(plan),
                              Counted(plan.planned_trials, "trial")));
  if (plan.exploring_launches > 0) {
    text = Wrapped("", fmt::format("Algorithms, protocols and channels would be tried through the "
                                   "tuner plugin, in up to {} launches.",
                                   plan.exploring_launches)) +
           text;
  }
  for (const Factor& factor : plan.factors) {
    std::string values;
    for (const Level& level : factor.levels) values += "  " + Describe(level) + "\n";
    text += Section(Printable(factor.name), values);
  }
  return WithNotes(text + LeftOutPoints(plan, MostShown(detail, 40)), plan.notes, detail);
}

}  // namespace commreplay
