#include "trace_schema/link/join/join_rank.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/readers/chakra/chakra_trace.h"
#include "trace_schema/readers/flight_recorder/flight_recorder.h"

namespace commreplay {
namespace {

// Completes the groups of `record` from another file's, and adds those that `rank` is in.
void MergeGroups(const std::vector<RecordedGroup>& others, GlobalRank rank, RankRecord& record) {
  std::multimap<std::string, size_t> by_name;
  for (size_t i = 0; i < record.groups.size(); ++i) by_name.emplace(record.groups[i].name, i);
  for (const RecordedGroup& other : others) {
    if (other.name.empty() || !other.members.Contains(rank)) continue;
    const auto [begin, end] = by_name.equal_range(other.name);
    if (begin == end) record.groups.push_back(other);
    for (auto entry = begin; entry != end; ++entry) {
      RecordedGroup& group = record.groups[entry->second];
      const auto size = static_cast<int32_t>(other.members.size());
      if (group.description.empty()) group.description = other.description;
      if (!group.members.empty() || group.size.value_or(size) != size) continue;
      group.members = other.members;
      group.size = size;
    }
  }
}

// Takes what describes the rank rather than its calls.
void MergeSurroundings(const RankRecord& other, GlobalRank rank, RankRecord& record) {
  for (const auto field : {&RankRecord::host, &RankRecord::device, &RankRecord::library_version}) {
    if ((record.*field).empty()) record.*field = other.*field;
  }
  record.environment.insert(other.environment.begin(), other.environment.end());
  MergeGroups(other.groups, rank, record);
}

void ApplyCaptureHeader(FileRecord& file) {
  if (file.summary.role != Role::kProfile || !file.captured || !file.record.timeline) return;
  if (file.captured->profile_was_traced)
    file.record.timeline->cost_per_event += kExecutionTraceCost;
  DropStepAfterLoop(file);
}

absl::StatusOr<RankRecord> JoinRecorders(FileRecord trace, FileRecord profile, GlobalRank rank) {
  // An execution trace has the calls of a graph's capture in place of those of its launches, and
  // none through a server's own binding.
  const Notes& notes = profile.record.notes;
  const bool profile_shows_more =
      std::ranges::any_of(profile.record.calls, &RecordedCall::in_graph) ||
      HasNote(notes, NoteCode::kCapturePassSkipped) ||
      HasNote(notes, NoteCode::kCallsFromOperators);
  if (profile_shows_more) profile.record.source = profile.summary.source;
  const bool are_apart = trace.captured && trace.captured->are_apart();
  if ((!are_apart && !profile_shows_more) || !profile.record.timeline) {
    return AttachTimings(std::move(trace), std::move(profile));
  }
  MergeSurroundings(trace.record, rank, profile.record);
  return CompleteProfile(trace, std::move(profile));
}

}  // namespace

absl::StatusOr<RankRecord> JoinRank(GlobalRank rank, std::optional<int32_t> world_size,
                                    std::vector<FileRecord> files,
                                    std::span<const FileRecord> group_tables) {
  std::ranges::for_each(files, ApplyCaptureHeader);
  const auto primary = std::ranges::min_element(files, {}, [](const FileRecord& file) {
    return std::pair(file.record.calls.empty(), file.summary.role);
  });
  const FileSummary summary = primary->summary;
  FileRecord* profile = nullptr;
  const FileRecord* dump = nullptr;
  for (FileRecord& file : files) {
    if (&file == &*primary) continue;
    MergeSurroundings(file.record, rank, primary->record);
    if (file.summary.format == flight_recorder::kFormatName) dump = &file;
    if (primary->record.calls.empty()) {
      AddNotes(primary->record.notes, file.record.notes);
      if (file.record.timeline) primary->record.omitted = file.record.omitted;
    } else if (summary.role == Role::kOperators && file.summary.role == Role::kProfile) {
      profile = &file;
    } else if (!file.record.calls.empty()) {
      AddNote(primary->record.notes, NoteCode::kOtherFormatPreferred,
              fmt::format("A rank's calls are taken from its {}, not from its {}.", summary.format,
                          file.summary.format));
    }
  }
  for (const FileRecord& table : group_tables) {
    // Unrelated JSON can look like a group file, so one counts only beside the traces it is for.
    if (table.summary.format == chakra::kGroupFileFormat &&
        summary.format != chakra::kTraceFormat) {
      continue;
    }
    MergeGroups(table.record.groups, rank, primary->record);
  }

  CR_ASSIGN_OR_RETURN(RankRecord record,
                      profile ? JoinRecorders(std::move(*primary), std::move(*profile), rank)
                              : std::move(primary->record));
  if (dump) TakeGroupsFromDump(dump->record, record);
  record.rank = rank;
  record.world_size = world_size;
  if (record.source.empty()) record.source = summary.source;
  for (RecordedGroup& group : record.groups) {
    if (!group.own_rank) group.own_rank = group.members.Find(rank);
  }
  return record;
}

}  // namespace commreplay
