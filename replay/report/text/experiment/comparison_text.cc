#include "replay/report/text/experiment/experiment_text.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "replay/report/text/analysis_text.h"
#include "replay/report/text/environment_text.h"
#include "replay/report/text/layout.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using enum Table::Align;
using Comparisons = std::vector<const Comparison*>;

// What the terminal, Markdown and JUnit all show, as plain text.
struct TitledTable {
  std::string title;
  // The first row holds the headings.
  std::vector<std::vector<std::string>> rows;
  std::vector<Table::Align> aligns;
};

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

TitledTable VerdictTable(const Comparisons& comparisons) {
  TitledTable table{.rows = {{"candidate", "verdict", "baseline median", "its median", "change",
                              "interval", "launches"}},
                    .aligns = {kLeft, kLeft, kRight, kRight, kRight, kRight, kRight}};
  if (!comparisons.empty() && comparisons.front()->recordings) {
    table.rows = {
        {"candidate", "verdict", "baseline step", "its step", "change", "range", "steps"}};
  }
  for (const Comparison* each : comparisons) {
    table.rows.push_back(
        {each->candidate, std::string(each->outcome()), FormatTime(each->baseline_median_us),
         FormatTime(each->candidate_median_us),
         each->step ? FormatChange(each->step->ratio) : std::string(kMissing),
         FormatInterval(each->step.value_or(RatioEstimate())),
         fmt::format("{} + {}", each->baseline_us.size(), each->candidate_us.size())});
  }
  return table;
}

// It has rows only if some launch was slow, hung or failed.
TitledTable LaunchTable(const Comparison& comparison) {
  TitledTable table{
      "Launches",
      {{"side", "usual", "usual step", "slow", "slow step", "mean step", "hung", "failed"}},
      {kLeft, kRight, kRight, kRight, kRight, kRight, kRight, kRight}};
  const LaunchModes modes = comparison.launches.value_or(LaunchModes());
  const auto unusual = [](const SideLaunches& side) { return side.slow + side.hung + side.failed; };
  if (unusual(modes.baseline) + unusual(modes.candidate) == 0) return table;
  const auto rate = [](int64_t count, int64_t total) {
    return total == 0 ? std::string(kMissing)
                      : fmt::format("{}/{} ({})", count, total, FormatRate(count, total));
  };
  const auto add = [&](const std::string& name, const SideLaunches& side) {
    table.rows.push_back({name, rate(side.compared - side.slow, side.compared),
                          FormatTime(side.usual_us), rate(side.slow, side.compared),
                          FormatTime(side.slow_us), FormatTime(side.mean_us),
                          rate(side.hung, side.tried), rate(side.failed, side.tried)});
  };
  add("baseline", modes.baseline);
  add("candidate", modes.candidate);
  return table;
}

std::vector<std::string> RecordedClassRow(const RecordedClassChange& change, Detail detail) {
  // One text if both sides have the same.
  const auto both = [&](auto text_of) {
    if (!change.baseline || !change.candidate)
      return text_of(change.baseline ? *change.baseline : *change.candidate);
    const std::string from = text_of(*change.baseline);
    return from == text_of(*change.candidate) ? from : from + " -> " + text_of(*change.candidate);
  };
  const auto time = [](const std::optional<RecordedClass>& side) {
    return (side && side->upper_bound ? "<" : "") +
           FormatTime(side ? side->transfer_us : std::nullopt);
  };
  return {OriginCell(change.dimension, detail),
          std::string(Name(change.kind)),
          FormatBytes(change.size) + (change.uneven ? "+" : ""),
          both([](const RecordedClass& side) { return FormatCallsInStep(side.calls); }),
          time(change.baseline),
          time(change.candidate),
          change.ChangeUs() ? FormatTimeChange(*change.ChangeUs()) : std::string(kMissing),
          both([&](const RecordedClass& side) { return OriginCell(side.origin, detail); })};
}

std::vector<TitledTable> RecordingTables(const RecordingChanges& changes, Detail detail) {
  const NamedBreakdown sides[] = {{"baseline", &changes.baseline},
                                  {"candidate", &changes.candidate}};
  std::vector<TitledTable> tables = {{"Where a step goes, on the mean rank",
                                      StepPartRows(sides, /*shows_change=*/true),
                                      {kLeft, kRight, kRight, kRight, kRight, kRight}}};
  const size_t most = MostShown(detail, kMostClassesShown);
  for (const auto& [status, title] :
       {std::pair("matched", "Calls in both, with the usual transfer of one"),
        {"came", "Calls that came"},
        {"went", "Calls that went"}}) {
    TitledTable table{title,
                      {{"dimension", "kind", "size", "calls a step", "baseline", "candidate",
                        "change a step", "origin"}},
                      {kLeft, kLeft, kRight, kRight, kRight, kRight, kRight, kLeft}};
    size_t total = 0;
    for (const RecordedClassChange& change : changes.calls) {
      if (change.status() == status && ++total <= most)
        table.rows.push_back(RecordedClassRow(change, detail));
    }
    table.title += CutNotice(most, total);
    tables.push_back(std::move(table));
  }
  return tables;
}

// The launches, the classes and the environment. Tables without rows are left out.
std::vector<TitledTable> DetailTables(const Comparison& comparison, Detail detail) {
  const bool shows_others =
      detail == Detail::kAll || (comparison.verdict != Verdict::kSame &&
                                 std::ranges::none_of(comparison.classes, &ClassChange::changed));
  const bool has_intervals = std::ranges::any_of(comparison.classes, [](const ClassChange& change) {
    return change.estimate.low.has_value();
  });
  std::vector<TitledTable> tables = {
      LaunchTable(comparison),
      ClassTable("Calls that changed", comparison, detail,
                 [](const ClassChange& change) { return change.changed; }),
      ClassTable(has_intervals ? "Calls with no clear change in time"
                               : "Calls (too few launches to say which changed)",
                 comparison, detail,
                 [&](const ClassChange& change) {
                   return !change.changed && (shows_others || ChoiceChanged(change));
                 }),
      EnvironmentTable(comparison, detail)};
  if (comparison.recordings) {
    tables = RecordingTables(*comparison.recordings, detail);
    tables.push_back(EnvironmentTable(comparison, detail));
  }
  std::erase_if(tables, [](const TitledTable& table) { return table.rows.size() <= 1; });
  return tables;
}

// A paragraph that follows the tables.
struct Conclusion {
  std::string heading;
  std::string text;
  // A command line that follows the text, or empty.
  std::string command;
};

std::vector<Conclusion> ConclusionsOf(const Regression& regression) {
  std::vector<Conclusion> all;
  for (const Outcome& outcome : regression.outcomes) {
    if (!outcome.advice.empty()) all.push_back({"Inconclusive", outcome.advice});
  }
  if (regression.bisection) all.push_back({"Bisection", regression.bisection->answer});
  if (const auto& reproducer = regression.reproducer)
    all.push_back({"Reproducer", reproducer->answer, reproducer->command});
  if (regression.bug_report) all.push_back({"Bug report", regression.bug_report->answer});
  return all;
}

Comparisons ComparisonsOf(const Regression& regression) {
  Comparisons comparisons;
  for (const Outcome& outcome : regression.outcomes) comparisons.push_back(&outcome.comparison);
  return comparisons;
}

Table WithHeadingsOf(const TitledTable& titled) {
  std::vector<Table::Column> columns;
  for (size_t column = 0; column < titled.aligns.size(); ++column) {
    columns.push_back({titled.rows.front()[column], titled.aligns[column]});
  }
  return Table(columns);
}

std::string Rendered(const TitledTable& titled) {
  Table table = WithHeadingsOf(titled);
  for (const auto& row : std::span(titled.rows).subspan(1)) table.AddRow(row);
  return table.Render();
}

std::string RenderedVerdicts(const Comparisons& comparisons) {
  const TitledTable verdicts = VerdictTable(comparisons);
  Table table = WithHeadingsOf(verdicts);
  for (size_t index = 0; index < comparisons.size(); ++index) {
    const Comparison& each = *comparisons[index];
    const Style style = !each.error.empty() || each.verdict == Verdict::kSlower ? Style::kBad
                        : each.verdict == Verdict::kInconclusive                ? Style::kWarning
                                                                                : Style::kGood;
    table.AddRow(verdicts.rows[index + 1], Table::Highlight{1, style});
  }
  return table.Render();
}

std::string TerminalText(const Comparisons& comparisons, std::span<const Conclusion> conclusions,
                         const Notes& notes, Detail detail) {
  std::string text;
  for (const Comparison* each : comparisons) text += Wrapped("", each->answer);
  text += "\n" + RenderedVerdicts(comparisons);
  for (const Comparison* each : comparisons) {
    const std::vector<TitledTable> tables = DetailTables(*each, detail);
    if (comparisons.size() > 1 && !tables.empty()) text += "\n" + Wrapped("== ", each->candidate);
    for (const TitledTable& table : tables) text += Section(table.title, Rendered(table));
  }
  for (const auto& [heading, words, command] : conclusions) {
    text +=
        Section(heading, Wrapped("  ", words) + (command.empty() ? "" : "    " + command + "\n"));
  }
  return WithNotes(text, notes, detail);
}

std::string MarkdownReport(const Comparisons& comparisons, std::span<const Conclusion> conclusions,
                           const Notes& notes) {
  const bool of_recordings = !comparisons.empty() && comparisons.front()->recordings;
  std::string text = of_recordings ? "## Recorded steps\n" : "## Replayed communication\n";
  std::string other_notes;
  for (const Note& note : Ranked(notes)) {
    if (note.severity() == Severity::kWarning) {
      text += fmt::format("\n> **Warning:** {}\n", MarkdownText(note.message));
    } else {
      other_notes += fmt::format("- {}\n", MarkdownText(note.message));
    }
  }
  for (const Comparison* each : comparisons)
    text += fmt::format("\n**{}**: {}\n", each->outcome(), MarkdownText(each->answer));
  text += "\n" + MarkdownTable(VerdictTable(comparisons).rows);
  for (const Comparison* each : comparisons) {
    const std::vector<TitledTable> tables = DetailTables(*each, Detail::kSummary);
    if (!tables.empty()) text += fmt::format("\n### {}\n", MarkdownText(each->candidate));
    for (const TitledTable& table : tables)
      text += fmt::format("\n**{}**\n\n{}", table.title, MarkdownTable(table.rows));
  }
  for (const auto& [heading, words, command] : conclusions) {
    text += fmt::format("\n### {}\n\n{}\n", heading, MarkdownText(words));
    // Nothing on its one line can end an indented block.
    if (!command.empty()) text += fmt::format("\n    {}\n", command);
  }
  return other_notes.empty() ? text : text + "\n### Notes\n\n" + other_notes;
}

// The element that marks the test case; empty if it passed.
std::string_view JunitElement(const Comparison* comparison) {
  if (!comparison->error.empty()) return "error";
  if (comparison->fails()) return "failure";
  return comparison->verdict == Verdict::kInconclusive ? "skipped" : "";
}

// Never in colour, even if the terminal is.
std::string JunitOutput(const Comparison& comparison) {
  std::string warnings;
  std::string text = Wrapped("", comparison.answer) + "\n" + Rendered(VerdictTable({&comparison}));
  for (const TitledTable& table : DetailTables(comparison, Detail::kSummary))
    text += "\n" + table.title + "\n" + Rendered(table);
  text += "\n";
  for (const Note& note : Ranked(comparison.notes)) {
    const bool is_warning = note.severity() == Severity::kWarning;
    (is_warning ? warnings : text) += Wrapped(is_warning ? "Warning: " : "Note: ", note.message);
  }
  std::string escaped;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(warnings + text, '\n')))
    escaped += XmlText(line) + "\n";
  return escaped;
}

std::string JunitReport(const Comparisons& comparisons, std::string_view suite) {
  const auto count = [&](std::string_view element) {
    return std::ranges::count(comparisons, element, JunitElement);
  };
  std::string text = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
      suite, comparisons.size(), count("failure"), count("error"), count("skipped"));
  for (const Comparison* each : comparisons) {
    text += fmt::format("    <testcase classname=\"{}\" name=\"{} against {}\">\n", suite,
                        XmlText(each->candidate), XmlText(each->baseline));
    if (const std::string_view element = JunitElement(each); !element.empty()) {
      text += fmt::format("      <{} message=\"{}\"/>\n", element, XmlText(each->answer));
    }
    text += fmt::format("      <system-out>{}      </system-out>\n    </testcase>\n",
                        JunitOutput(*each));
  }
  return text + "  </testsuite>\n</testsuites>\n";
}

// GitHub finds mentions, references, emoji and addresses after it has undone escapes. It does not
// find them across this, which takes no room.
constexpr std::string_view kZeroWidthSpace = "&#8203;";

bool MayStartLink(const std::string& text, size_t at) {
  const bool has_more = at + 1 < text.size() && text[at + 1] != ' ';
  if (text[at] == '.') return at >= 3 && absl::EqualsIgnoreCase(text.substr(at - 3, 3), "www");
  return has_more && (text[at] == '@' || text[at] == '#' || text[at] == ':');
}

bool NeedsBackslash(const std::string& text, size_t at) {
  if (text[at] != '_') return std::string_view("\\`*[]|~$#").find(text[at]) != std::string::npos;
  // Inside a word, as in all_reduce, it is no emphasis.
  return at == 0 || !absl::ascii_isalnum(text[at - 1]) || !absl::ascii_isalnum(text[at + 1]);
}

}  // namespace

std::string FormatComparison(const Comparison& comparison, Detail detail) {
  return TerminalText({&comparison}, {}, comparison.notes, detail);
}

std::string FormatRegression(const Regression& regression, Detail detail) {
  return TerminalText(ComparisonsOf(regression), ConclusionsOf(regression), regression.notes,
                      detail);
}

std::string MarkdownOf(const Comparison& comparison) {
  return MarkdownReport({&comparison}, {}, comparison.notes);
}

std::string MarkdownOf(const Regression& regression) {
  return MarkdownReport(ComparisonsOf(regression), ConclusionsOf(regression), regression.notes);
}

std::string JunitOf(const Comparison& comparison) {
  return JunitReport({&comparison}, "commreplay.compare");
}

std::string JunitOf(const Regression& regression) {
  return JunitReport(ComparisonsOf(regression), "commreplay.regress");
}

std::string MarkdownText(std::string_view text) {
  const std::string printable =
      absl::StrReplaceAll(Printable(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
  std::string escaped;
  for (size_t at = 0; at < printable.size(); ++at) {
    if (NeedsBackslash(printable, at)) escaped += '\\';
    escaped += printable[at];
    if (MayStartLink(printable, at)) escaped += kZeroWidthSpace;
  }
  return escaped;
}

std::string MarkdownTable(const std::vector<std::vector<std::string>>& rows) {
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (const std::string& cell : row) text += "| " + MarkdownText(cell) + " ";
    text += "|\n";
    if (&row != &rows.front()) continue;
    for (size_t column = 0; column < row.size(); ++column) text += "|---";
    text += "|\n";
  }
  return text;
}

std::string XmlText(std::string_view text) {
  // The last two are good UTF-8, but no characters of XML.
  return absl::StrReplaceAll(Printable(text), {{"&", "&amp;"},
                                               {"<", "&lt;"},
                                               {">", "&gt;"},
                                               {"\"", "&quot;"},
                                               {"'", "&apos;"},
                                               {"\xef\xbf\xbe", R"(\xef\xbf\xbe)"},
                                               {"\xef\xbf\xbf", R"(\xef\xbf\xbf)"}});
}

}  // namespace commreplay
