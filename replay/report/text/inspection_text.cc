#include "replay/report/text/inspection_text.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "fmt/ranges.h"
#include "replay/report/text/analysis_text.h"
#include "replay/report/text/table.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Align = Table::Align;

constexpr size_t kSummaryGroups = 12;

// A summary has one row for each dimension.
std::string FormatGroups(std::vector<GroupInspection> groups, Detail detail) {
  std::ranges::stable_sort(groups, std::greater(), &GroupInspection::bytes);
  const size_t total = groups.size();
  std::map<std::string, int64_t> groups_of_dimension;
  const bool has_dimension =
      std::ranges::any_of(groups, [](const auto& row) { return !row.dimension.empty(); });
  if (detail == Detail::kSummary && has_dimension) {
    std::erase_if(groups, [&](const GroupInspection& row) {
      return row.dimension.empty() || ++groups_of_dimension[row.dimension] > 1;
    });
  }
  if (groups.empty()) return "";
  const size_t most = std::min(MostShown(detail, kSummaryGroups), groups.size());
  Table table({{"dimension", Align::kLeft},
               {"groups"},
               {"group", Align::kLeft},
               {"ranks", Align::kLeft},
               {"on", Align::kLeft},
               {"calls"},
               {"bytes"},
               {"likely role", Align::kLeft}});
  for (const GroupInspection& row : std::span(groups).first(most)) {
    const auto count = groups_of_dimension.find(row.dimension);
    table.AddRow(
        {OriginCell(row.dimension, detail),
         count == groups_of_dimension.end() ? std::string(kMissing) : std::to_string(count->second),
         Abbreviated(row.group.name), FormatRankList(row.group.members),
         row.group.fabric == Fabric::kDevice ? "GPU" : "CPU", std::to_string(row.calls),
         FormatBytes(row.bytes), row.likely_role.empty() ? "unused" : row.likely_role});
  }
  return Section(
      most < total ? fmt::format("Groups, the busiest of each dimension (--all for all {})", total)
                   : "Groups",
      table.Render());
}

std::string FormatSizes(const std::vector<SizeBand>& bands) {
  if (bands.empty()) return "";
  Table table({{"kind", Align::kLeft}, {"size", Align::kLeft}, {"calls"}, {"bytes"}});
  for (const SizeBand& band : bands) {
    const std::string smallest = FormatBytes(band.smallest);
    const std::string largest = FormatBytes(band.largest);
    table.AddRow({std::string(Name(band.kind)),
                  smallest == largest ? smallest : smallest + " to " + largest,
                  std::to_string(band.count), FormatBytes(band.bytes)});
  }
  return Section("Traffic of one rank (the busiest in each row)", table.Render());
}

std::string FormatFindings(const Inspection& inspection) {
  std::string text = inspection.analysis ? FormatAwaitedRanks(inspection.analysis->breakdown) : "";
  const auto add = [&](const std::string& finding) { text += Wrapped("  - ", finding); };
  if (const std::optional<Imbalance>& uneven = inspection.uneven_all_to_all) {
    add(fmt::format("Uneven all-to-alls: {}. The largest share is {} the mean on {}.",
                    uneven->calls, FormatRatio(uneven->worst_ratio), uneven->worst_call));
  }
  if (const std::optional<Misalignment>& misaligned = inspection.misaligned) {
    add(fmt::format(
        "Calls whose per-rank size is not a multiple of 16 bytes, which slows NCCL: {}. "
        "The largest is on {}.",
        misaligned->calls, misaligned->largest_call));
  }
  return Section("Findings", text);
}

std::string FormatMissing(const Inspection& inspection) {
  std::string text;
  if (!inspection.absent_ranks.empty()) {
    text += Wrapped("  - ",
                    fmt::format("There is no trace of {}.{}", FormatRanks(inspection.absent_ranks),
                                inspection.problem ? "" : " A replay infers them."));
  }
  if (!inspection.problem && (!inspection.recorded || !inspection.recorded->transfer_us)) {
    text +=
        Wrapped("  - ",
                "There are no transfer times to compare a replay with. A torch.profiler trace of "
                "the same steps supplies them.");
  }
  return Section("Missing", text) +
         Section("Cannot be replayed",
                 inspection.problem ? Wrapped("  ", *inspection.problem) : "");
}

std::string FormatRecordedAnalysis(const RunAnalysis& analysis, Detail detail) {
  constexpr std::string_view kRun = "recorded";
  const StepBreakdown& breakdown = analysis.breakdown;
  const NamedBreakdown run{std::string(kRun), &breakdown};
  return FormatStepParts({&run, 1}) +
         (breakdown.TransferUs() ? FormatDimensions(breakdown, kRun, detail) : "") +
         FormatOrigins(breakdown, kRun, detail) + FormatBandwidthCheck(analysis, kRun, detail) +
         FormatLikeGroups(analysis, kRun, detail);
}

std::string FormatNcclTestsRun(const NcclTestsRun& run) {
  Table table({{"size"},
               {"type", Align::kLeft},
               {"time"},
               {"in place"},
               {"algbw"},
               {"busbw"},
               {"expected"},
               {"reached"},
               {"data", Align::kLeft}});
  for (const NcclTestsRow& row : run.rows) {
    const std::vector<std::string> expected = ExpectationCells(row.expected, row.bandwidth->bus);
    table.AddRow(
        {FormatBytes(row.row.size), std::string(Name(row.row.series.type)),
         FormatMicros(row.time_us), FormatTime(row.in_place_us),
         fmt::format("{:.2f}", row.bandwidth->algorithm), fmt::format("{:.2f}", row.bandwidth->bus),
         expected[0], expected[1], std::string(row.wrong ? "wrong" : kMissing)},
        row.expected && row.expected->far_below ? std::optional(Table::Highlight{7, Style::kBad})
                                                : std::nullopt);
  }
  return Section(Printable(run.Place()), Wrapped("  ", DescribeRun(run)) + table.Render());
}

}  // namespace

std::string DescribeJob(const Inspection& inspection) {
  std::string text = fmt::format("A job of {}", Counted(inspection.world_size, "rank"));
  const RecordedSetup& setup = inspection.recorded_on;
  if (!setup.devices.empty()) text += fmt::format(" on {}", fmt::join(setup.devices, " and "));
  if (!setup.library_versions.empty()) {
    text += fmt::format(" with NCCL {}", fmt::join(setup.library_versions, " and "));
  }
  text += fmt::format("; {} {}", Counted(std::ssize(inspection.ranks), "rank"),
                      HasNote(inspection.notes, NoteCode::kGeneratedJob) ? "generated"
                      : HasNote(inspection.notes, NoteCode::kJobResized) ? "recorded or copied"
                                                                         : "recorded");
  if (inspection.steps > 0) text += fmt::format(" for {}", Counted(inspection.steps, "step"));
  text += ".";
  if (const std::optional<Totals>& recorded = inspection.recorded) {
    if (recorded->step_us) {
      text +=
          fmt::format(" {} takes {}.", inspection.steps > 0 ? "A recorded step" : "The recording",
                      FormatTime(recorded->step_us));
    }
    if (inspection.own_step_us) {
      text +=
          fmt::format(" Without recorders a step takes {}.", FormatTime(inspection.own_step_us));
    }
  }
  return text;
}

std::string DescribeRun(const NcclTestsRun& run) {
  std::string text(Name(run.call()));
  if (run.ranks) text += " on " + Counted(*run.ranks, "rank");
  if (!run.hosts.empty())
    text += " of " + Counted(std::ssize(std::set(run.hosts.begin(), run.hosts.end())), "host");
  if (!run.device.empty()) text += ", " + run.device;
  if (!run.library_version.empty()) text += ", NCCL " + run.library_version;
  if (run.machine) return text + ". " + DescribeExpectations(*run.machine);
  return text + (run.device.empty()
                     ? ". It names no one GPU, so nothing is expected; --cluster says which it is."
                 : !run.ranks ? ". It does not show its number of ranks, so nothing is expected."
                              : ". No preset covers this call on these GPUs as they are placed, so "
                                "nothing is expected.");
}

std::string DescribeRuns(const std::vector<NcclTestsRun>& runs) {
  int64_t expected = 0;
  int64_t far_below = 0;
  for (const NcclTestsRun& run : runs) {
    for (const NcclTestsRow& row : run.rows) {
      expected += row.expected.has_value();
      far_below += row.expected && row.expected->far_below;
    }
  }
  const std::string text = Counted(std::ssize(runs), "run") + " of nccl-tests";
  if (expected == 0) return text + ".";
  return fmt::format("{}: {} {} far below the expected bandwidth.", text,
                     far_below == 0 ? "no size" : Counted(far_below, "size"),
                     far_below > 1 ? "are" : "is");
}

std::string FormatInspection(const Inspection& inspection, Detail detail) {
  std::string text;
  if (inspection.nccl_tests.empty()) {
    text = Wrapped("", DescribeJob(inspection)) + FormatGroups(inspection.groups, detail) +
           FormatSizes(inspection.sizes) +
           (inspection.analysis ? FormatRecordedAnalysis(*inspection.analysis, detail) : "") +
           FormatFindings(inspection) + FormatMissing(inspection);
  } else {
    text = Wrapped("", fmt::format("{} {}", DescribeRuns(inspection.nccl_tests), kHowToReadRuns));
    for (const NcclTestsRun& run : inspection.nccl_tests) text += FormatNcclTestsRun(run);
  }
  return WithNotes(text, inspection.notes, detail);
}

std::string FormatCheck(const CheckResult& check) {
  const std::string calls = fmt::format("{} of {}", Counted(check.matched_calls, "call"),
                                        Counted(check.world_size, "rank"));
  const std::string verdict =
      HasNote(check.notes, NoteCode::kJobHung)
          ? fmt::format("The job did not finish. What it did finish can be replayed: {}.", calls)
          : fmt::format("OK: {} matched, with no deadlock.", calls);
  return WithNotes(
      Wrapped("", fmt::format("{} Rank {} needs the most memory for buffers: {}.", verdict,
                              check.neediest_rank, FormatBytes(check.memory))),
      check.notes, Detail::kAll);
}

}  // namespace commreplay
