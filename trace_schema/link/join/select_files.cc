#include "trace_schema/link/join/select_files.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "fmt/format.h"
#include "trace_schema/link/join/assign_ranks.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/nccl_log/nccl_log.h"

namespace commreplay {
namespace {

std::string_view LastPartOfSource(const FileSummary& file) {
  return std::string_view(file.source).substr(file.source.find_last_of("/:") + 1);
}

// Removes the profiles for which `is_skipped` holds, with a note that continues "Skipped A: ".
template <typename Predicate>
void SkipProfiles(Summaries& files, Predicate is_skipped, std::string_view why, Notes& notes) {
  Summaries kept;
  Summaries skipped;
  for (const FileSummary* file : files) {
    (file->role == Role::kProfile && is_skipped(*file) ? skipped : kept).push_back(file);
  }
  if (skipped.empty()) return;
  AddNote(notes, NoteCode::kFileSkipped, fmt::format("Skipped {}: {}.", NameSome(skipped), why));
  files = std::move(kept);
}

// The profiler writes the rank of every process that has joined torch.distributed.
void SkipFrontEnds(Summaries& files, Notes& notes) {
  bool some_state_ranks = false;
  bool some_have_calls = false;
  for (const FileSummary* file : files) {
    some_state_ranks |= file->role == Role::kProfile && file->rank;
    some_have_calls |= file->role == Role::kProfile && file->has_calls;
  }
  const auto is_front_end = [&](const FileSummary& file) {
    if (file.rank || file.world_size || file.has_calls || file.cut_short) return false;
    return some_state_ranks || (some_have_calls && !RankInName(file.source, 0));
  };
  SkipProfiles(files, is_front_end,
               "a process with no rank and no calls, such as a server's front end, is no part of "
               "the job",
               notes);
}

void SkipMergedProfiles(Summaries& files, Notes& notes) {
  // Under a launcher, different files on several hosts can have one path.
  std::map<std::pair<std::string_view, uint64_t>, int> ranks_in;
  for (const FileSummary* file : files) ++ranks_in[{file->source, file->fingerprint}];
  const auto is_merged = [&](const FileSummary& file) {
    return ranks_in[{file.source, file.fingerprint}] > 1 ||
           LastPartOfSource(file).starts_with("merged-");
  };
  std::map<std::optional<GlobalRank>, Summaries> sources;
  for (const FileSummary* file : files) {
    if (file->role == Role::kProfile && !is_merged(*file)) sources[file->rank].push_back(file);
  }
  const auto repeats_a_source = [&](const FileSummary& file) {
    const auto is_its_source = [&](const FileSummary* source) {
      return !file.span || !source->span ||
             (file.span->start <= source->span->end && source->span->start <= file.span->end);
    };
    return is_merged(file) && std::ranges::any_of(sources[file.rank], is_its_source);
  };
  SkipProfiles(files, repeats_a_source, "the ranks' own profiles are used in place of a merged one",
               notes);
}

// From vLLM's "dp1_pp0_tp0_..." or SGLang's "ID-TP-0-DP-1...".
std::optional<int32_t> ReplicaInName(const FileSummary& file) {
  std::string_view name = LastPartOfSource(file);
  const bool is_sglangs = name.find("-TP-") != std::string_view::npos;
  const std::string_view label = is_sglangs ? "-DP-" : "dp";
  const size_t at = name.rfind(label, is_sglangs ? name.size() : name.find("_pp"));
  if (at == std::string_view::npos) return std::nullopt;
  name.remove_prefix(at + label.size());
  int32_t replica = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), replica);
  const bool fits = is_sglangs || name.substr(end - name.data()).starts_with("_pp");
  return error == std::errc() && fits ? std::optional(replica) : std::nullopt;
}

// Replicas of a dense model exchange nothing, and each numbers its ranks from 0.
void SkipFurtherReplicas(Summaries& files, Notes& notes) {
  std::set<GlobalRank> ranks_of_first;
  for (const FileSummary* file : files) {
    if (file->rank && ReplicaInName(*file) == 0) ranks_of_first.insert(*file->rank);
  }
  const auto is_further = [](const FileSummary& file) { return ReplicaInName(file) > 0; };
  const auto repeats_a_rank = [&](const FileSummary* file) {
    return file->rank && is_further(*file) && ranks_of_first.contains(*file->rank);
  };
  if (std::ranges::none_of(files, repeats_a_rank)) return;
  SkipProfiles(files, is_further,
               "each data-parallel replica of this server is a job of its own, and the first is "
               "used; for another, give just its files",
               notes);
}

}  // namespace

std::string NameSome(const Summaries& files) {
  std::set<std::string_view> others;
  for (const FileSummary* file : files) others.insert(file->source);
  others.erase(files.front()->source);
  const std::string first = Printable(files.front()->source);
  if (others.empty()) return first;
  return fmt::format("{} and {}", first, Counted(std::ssize(others), "more file"));
}

std::vector<Summaries> UnreadFilesByKind(std::span<const FileSummary> files) {
  std::vector<Summaries> kinds;
  std::map<std::string_view, size_t> kind_with;
  for (const FileSummary& file : files) {
    if (file.role != Role::kUnread) continue;
    const auto [entry, is_new] = kind_with.emplace(file.fault, kinds.size());
    if (is_new) kinds.emplace_back();
    kinds[entry->second].push_back(&file);
  }
  return kinds;
}

void NoteUnreadFiles(std::span<const FileSummary> files, Notes& notes) {
  for (const Summaries& kind : UnreadFilesByKind(files)) {
    const FileSummary& first = *kind.front();
    // The way on from another tool's file is to record traces, and here they are.
    if (first.format.empty()) {
      AddNote(notes, NoteCode::kFileSkipped,
              fmt::format("Skipped {}: {}.", NameSome(kind), first.fault));
    } else {
      AddNote(notes, NoteCode::kFormatNotRead,
              fmt::format("Skipped {}: commreplay does not read {}, and uses the traces beside it.",
                          NameSome(kind), first.format));
    }
  }
}

Summaries WithOneReadingOfEachLog(Summaries files) {
  const auto is_for_lone_log = [](const FileSummary* file) {
    return file->format == nccl_log::kLoneLogFormat;
  };
  const auto lone = std::ranges::find_if(files, is_for_lone_log);
  if (lone == files.end()) return files;
  const uint64_t fingerprint = (*lone)->fingerprint;
  const bool is_alone = std::ranges::none_of(files, [&](const FileSummary* file) {
    return file->format == nccl_log::kLogFormat && file->fingerprint != fingerprint;
  });
  std::erase_if(files, [&](const FileSummary* file) {
    return is_alone ? file->format == nccl_log::kLogFormat : is_for_lone_log(file);
  });
  return files;
}

Summaries WithoutServersOtherFiles(Summaries files, Notes& notes) {
  SkipFrontEnds(files, notes);
  SkipMergedProfiles(files, notes);
  SkipFurtherReplicas(files, notes);
  const auto has_servers_name = [](const FileSummary* file) {
    return ReplicaInName(*file) || LastPartOfSource(*file).find("-TP-") != std::string_view::npos;
  };
  if (std::ranges::any_of(files, has_servers_name)) AddNote(notes, InferenceServerNote());
  return files;
}

}  // namespace commreplay
