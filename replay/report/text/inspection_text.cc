#include "replay/report/text/inspection_text.h"

#include <algorithm>
#include <span>

#include "fmt/ranges.h"
#include "replay/report/text/table.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Align = Table::Align;

constexpr size_t kSummaryGroups = 12;
constexpr size_t kLateRanks = 3;

std::string FormatJob(const Inspection& inspection) {
  std::string text = fmt::format("A job of {}", Counted(inspection.world_size, "rank"));
  const RecordedSetup& setup = inspection.recorded_on;
  if (!setup.devices.empty()) text += fmt::format(" on {}", fmt::join(setup.devices, " and "));
  if (!setup.library_versions.empty()) {
    text += fmt::format(" with NCCL {}", fmt::join(setup.library_versions, " and "));
  }
  text += fmt::format("; {} recorded", Counted(std::ssize(inspection.ranks), "rank"));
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
    if (recorded->transfer_us) {
      text += fmt::format(" All transfers together take {}.", FormatTime(recorded->transfer_us));
    }
  }
  return Wrapped("", text);
}

std::string FormatGroups(std::vector<GroupInspection> groups, size_t most) {
  if (groups.empty()) return "";
  std::ranges::stable_sort(groups, std::greater(), &GroupInspection::bytes);
  Table table({{"group", Align::kLeft},
               {"ranks", Align::kLeft},
               {"on", Align::kLeft},
               {"calls"},
               {"bytes"},
               {"likely role", Align::kLeft},
               {"described as", Align::kLeft}});
  for (const GroupInspection& row : std::span(groups).first(std::min(groups.size(), most))) {
    const std::string& description = row.group.description;
    table.AddRow(
        {Abbreviated(row.group.name), FormatRankList(row.group.members),
         row.group.fabric == Fabric::kDevice ? "GPU" : "CPU", std::to_string(row.calls),
         FormatBytes(row.bytes), row.likely_role.empty() ? "unused" : row.likely_role,
         description.empty() || description == "undefined" ? std::string(kMissing) : description});
  }
  return Section("Groups" + CutNotice(most, groups.size()), table.Render());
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
  std::string text = FormatLateRanks(inspection.late_ranks);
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

}  // namespace

std::string FormatLateRanks(std::span<const LateRank> worst_first) {
  std::string text;
  for (const LateRank& rank : worst_first.first(std::min(worst_first.size(), kLateRanks))) {
    // A rank that costs a tenth of the worst is not worth a line.
    if (rank.wait_caused_us < worst_first.front().wait_caused_us / 10) break;
    text += Wrapped(
        "  - ", fmt::format("Rank {} comes last to {}, where a member waits {} in all.", rank.rank,
                            Counted(rank.times_last, "call"), FormatMicros(rank.wait_caused_us)));
  }
  return text;
}

std::string FormatInspection(const Inspection& inspection, Detail detail) {
  return WithNotes(
      FormatJob(inspection) + FormatGroups(inspection.groups, MostShown(detail, kSummaryGroups)) +
          FormatSizes(inspection.sizes) + FormatFindings(inspection) + FormatMissing(inspection),
      inspection.notes, detail);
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
