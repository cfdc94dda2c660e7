#include "replay/report/comparison/comparison_tables.h"

#include <algorithm>
#include <map>
#include <set>

#include "fmt/format.h"
#include "replay/analysis/statistics.h"
#include "replay/report/environment_text.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using enum Table::Align;

constexpr size_t kMostClassesShown = 10;
constexpr size_t kMostValueBytes = 120;

bool ChoiceChanged(const ClassChange& change) {
  return !change.baseline_choices.empty() && !change.candidate_choices.empty() &&
         change.baseline_choices != change.candidate_choices;
}

std::vector<std::string> ClassRow(const ClassChange& change, bool name_is_shared) {
  std::string group = Abbreviated(change.id.group);
  if (name_is_shared) group += fmt::format(" (rank {})", change.id.first_rank.value());
  std::string choices = FormatChoices(change.baseline_choices);
  if (change.baseline_choices != change.candidate_choices) {
    choices += " -> " + FormatChoices(change.candidate_choices);
  }
  return {group,
          std::string(Name(change.id.kind)),
          FormatBytes(change.id.size),
          std::to_string(change.count),
          FormatTime(change.baseline_us),
          FormatTime(change.candidate_us),
          FormatChange(change.estimate.ratio),
          FormatInterval(change.estimate),
          change.changed ? fmt::format("{:.0f}%", 100 * change.share) : std::string(kMissing),
          choices};
}

template <typename Belongs>
TitledTable ClassTable(std::string_view title, const Comparison& comparison, Detail detail,
                       Belongs belongs) {
  TitledTable table{
      .rows = {{"group", "kind", "size", "calls", "baseline", "candidate", "change", "interval",
                "share", "algorithm"}},
      .aligns = {kLeft, kLeft, kRight, kRight, kRight, kRight, kRight, kRight, kRight, kLeft}};
  std::map<std::string_view, std::set<GlobalRank>> groups_by_name;
  for (const ClassChange& change : comparison.classes) {
    groups_by_name[change.id.group].insert(change.id.first_rank);
  }
  const size_t most = detail == Detail::kAll ? SIZE_MAX : kMostClassesShown;
  size_t total = 0;
  for (const ClassChange& change : comparison.classes) {
    if (!belongs(change) || ++total > most) continue;
    table.rows.push_back(ClassRow(change, groups_by_name[change.id.group].size() > 1));
  }
  table.title = title;
  if (total > most) table.title += fmt::format(" ({} of {}; the JSON has all)", most, total);
  return table;
}

// A large job's hosts would fill the screen.
std::string ValueCell(const std::optional<std::string>& value, Detail detail) {
  if (!value) return "(unset)";
  if (detail == Detail::kAll || value->size() <= kMostValueBytes) return *value;
  const size_t last_break = value->rfind(" | ", kMostValueBytes);
  return last_break == std::string::npos ? *value : value->substr(0, last_break) + " | ...";
}

TitledTable EnvironmentTable(const Comparison& comparison, Detail detail) {
  TitledTable table{"What differs", {{"name", "baseline", "candidate"}}, {kLeft, kLeft, kLeft}};
  for (const EnvironmentChange& change : comparison.environment) {
    table.rows.push_back(
        {change.name, ValueCell(change.baseline, detail), ValueCell(change.candidate, detail)});
  }
  return table;
}

bool Holds(const Notes& notes, const Note& note) { return std::ranges::count(notes, note) > 0; }

}  // namespace

TitledTable VerdictTable(std::span<const NamedComparison> comparisons) {
  TitledTable table{.rows = {{"candidate", "verdict", "baseline median", "its median", "change",
                              "interval", "launches"}},
                    .aligns = {kLeft, kLeft, kRight, kRight, kRight, kRight, kRight}};
  for (const NamedComparison& named : comparisons) {
    const Comparison& comparison = named.comparison;
    table.rows.push_back(
        {named.candidate, named.error ? "failed" : std::string(Name(comparison.verdict)),
         FormatTime(Median(comparison.baseline_us)), FormatTime(Median(comparison.candidate_us)),
         comparison.step ? FormatChange(comparison.step->ratio) : std::string(kMissing),
         FormatInterval(comparison.step.value_or(RatioEstimate())),
         fmt::format("{} + {}", comparison.baseline_us.size(), comparison.candidate_us.size())});
  }
  return table;
}

std::vector<TitledTable> DetailTables(const Comparison& comparison, Detail detail) {
  const bool shows_others =
      detail == Detail::kAll || (comparison.verdict != Verdict::kSame &&
                                 std::ranges::none_of(comparison.classes, &ClassChange::changed));
  const bool has_intervals = std::ranges::any_of(comparison.classes, [](const ClassChange& change) {
    return change.estimate.low.has_value();
  });
  std::vector<TitledTable> tables = {
      ClassTable("Calls that changed", comparison, detail,
                 [](const ClassChange& change) { return change.changed; }),
      ClassTable(has_intervals ? "Calls with no clear change in time"
                               : "Calls (too few launches to say which changed)",
                 comparison, detail,
                 [&](const ClassChange& change) {
                   return !change.changed && (shows_others || ChoiceChanged(change));
                 }),
      EnvironmentTable(comparison, detail)};
  std::erase_if(tables, [](const TitledTable& table) { return table.rows.size() == 1; });
  return tables;
}

Notes SharedNotes(std::span<const NamedComparison> comparisons, const Notes& more) {
  Notes shared = more;
  for (const NamedComparison& named : comparisons) {
    for (const Note& note : named.comparison.notes) {
      const auto agrees = [&](const NamedComparison& other) {
        return (other.error && !named.error) || Holds(other.comparison.notes, note);
      };
      if (std::ranges::all_of(comparisons, agrees)) AddNote(shared, note);
    }
  }
  return shared;
}

Notes OwnNotes(const Comparison& comparison, const Notes& shared) {
  Notes own = comparison.notes;
  std::erase_if(own, [&](const Note& note) { return Holds(shared, note); });
  return own;
}

}  // namespace commreplay
