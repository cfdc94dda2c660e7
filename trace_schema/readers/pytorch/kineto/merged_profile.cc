#include "trace_schema/readers/pytorch/kineto/merged_profile.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::pytorch {
namespace {

// Each gets a copy of the table of groups.
constexpr size_t kMaxMergedProcesses = 4096;
constexpr std::string_view kGiveSources = "give the profiles that it was merged from";

// The number after `word`, as in "[TP01-PP02]" or "rank 3".
std::optional<int32_t> NumberInLabel(const std::string& label, std::string_view word) {
  const std::string lower = absl::AsciiStrToLower(label);
  const size_t start = lower.find(word);
  const size_t digits =
      start == std::string::npos ? start : lower.find_first_not_of(" _-", start + word.size());
  int32_t number = kMaxRanks;
  if (digits != std::string::npos) {
    std::from_chars(lower.data() + digits, lower.data() + lower.size(), number);
  }
  return number < kMaxRanks ? std::optional(number) : std::nullopt;
}

// SGLang numbers its ranks by pipeline stage, and within one by their tensor-parallel rank.
int32_t StageSizeOf(std::span<const Pid> processes) {
  int32_t size = 0;
  for (const Pid& process : processes) {
    size = std::max(size, NumberInLabel(process.label, "tp").value_or(-1) + 1);
  }
  return size;
}

std::optional<GlobalRank> RankInLabel(const std::string& label, int32_t stage_size) {
  if (const std::optional<int32_t> rank = NumberInLabel(label, "rank")) return GlobalRank(*rank);
  const std::optional<int32_t> in_stage = NumberInLabel(label, "tp");
  if (!in_stage) return std::nullopt;
  const int64_t rank = int64_t{NumberInLabel(label, "pp").value_or(0)} * stage_size + *in_stage;
  return rank < kMaxRanks ? std::optional(GlobalRank(static_cast<int32_t>(rank))) : std::nullopt;
}

// A GPU has the label of its process. Without labels, the two are numbered in the same order.
absl::StatusOr<size_t> OwnerOf(const Pid& gpu, std::span<const Pid> processes,
                               std::span<const Pid> gpus) {
  if (processes.size() <= 1) return 0;
  const auto namesakes = std::ranges::equal_range(processes, gpu.label, {}, &Pid::label);
  if (namesakes.size() == 1) return namesakes.begin() - processes.begin();
  if (gpus.size() == processes.size()) return std::ranges::lower_bound(gpus, gpu) - gpus.begin();
  return InputError(
      "it holds {} processes and {} GPUs, and does not show which belong together; {}",
      processes.size(), gpus.size(), kGiveSources);
}

}  // namespace

Pid PidOf(JsonView pid) {
  if (const std::optional<int64_t> number = pid.AsInt()) return {.number = *number};
  const std::string_view text = pid.AsString().value_or("");
  const size_t digits = text.find_last_not_of("0123456789") + 1;
  return {std::string(text.substr(0, digits)), ParseInteger(text.substr(digits)).value_or(-1)};
}

absl::StatusOr<std::vector<Recording>> SplitByProcess(ObservationsByPid seen,
                                                      const Recording& common) {
  std::vector<Pid> processes;
  std::vector<Pid> gpus;
  for (const auto& [pid, one] : seen) {
    const bool is_rank =
        !one.layers.empty() || !one.steps.empty() || !one.device.runtime_calls.empty();
    if (is_rank) processes.push_back(pid);
    if (!is_rank && !one.device.events.empty()) gpus.push_back(pid);
  }
  if (processes.size() > kMaxMergedProcesses) {
    return InputError("it holds more than the limit of {} processes; {}", kMaxMergedProcesses,
                      kGiveSources);
  }
  const bool is_merged = processes.size() > 1;
  const int32_t stage_size = StageSizeOf(processes);
  std::vector<Recording> recordings;
  for (size_t i = 0; i < std::max<size_t>(processes.size(), 1); ++i) {
    recordings.push_back({.groups = common.groups, .backend = common.backend, .file = common.file});
    if (!is_merged) break;
    std::optional<GlobalRank>& rank = recordings.back().file.summary.rank;
    rank = RankInLabel(processes[i].label, stage_size);
    recordings.back().groups.KeepGroupsOf(rank, stage_size);
  }
  for (auto& [pid, one] : seen) {
    size_t owner = std::ranges::lower_bound(processes, pid) - processes.begin();
    if (!is_merged || std::ranges::binary_search(gpus, pid)) {
      CR_ASSIGN_OR_RETURN(owner, OwnerOf(pid, processes, gpus));
    } else if (!std::ranges::binary_search(processes, pid)) {
      continue;
    }
    Recording& recording = recordings[owner];
    if (one.host_extent && pid.number >= 0) recording.file.summary.pid = pid.number;
    CR_RETURN_IF_ERROR(recording.seen.Append(std::move(one)));
  }
  return recordings;
}

absl::Status SettleMergedRanks(std::vector<FileRecord>& records) {
  std::set<GlobalRank> taken;
  for (const FileRecord& record : records) {
    if (record.summary.rank && !taken.insert(*record.summary.rank).second) {
      return InputError("it holds two processes of rank {}, as from two jobs or replicas; {}",
                        *record.summary.rank, kGiveSources);
    }
  }
  GlobalRank next(0);
  for (FileRecord& record : records) {
    if (record.summary.rank) continue;
    while (!taken.insert(next).second) next += GlobalRank(1);
    record.summary.rank = next;
    AddNote(record.record.notes, NoteCode::kRankAssumed,
            "A merged profile does not show the ranks of its processes, which are numbered in the "
            "order of their ids.");
  }
  return absl::OkStatus();
}

}  // namespace commreplay::pytorch
