#include "trace_schema/link/link.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "trace_schema/link/empty_shards.h"
#include "trace_schema/link/groups/groups.h"
#include "trace_schema/link/groups/single_messages.h"
#include "trace_schema/link/match/from_members.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/not_replayed.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/rank_classes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

absl::StatusOr<int32_t> FindWorldSize(const std::vector<UnlinkedRank>& ranks, Notes& notes) {
  const auto stating = std::ranges::find_if(
      ranks, [](const UnlinkedRank& rank) { return rank.world_size.has_value(); });
  int64_t least = 0;
  for (const UnlinkedRank& rank : ranks) {
    int64_t needed =
        std::max<int64_t>(rank.trace.rank.value() + int64_t{1}, rank.world_size.value_or(0));
    for (const RecordedGroup& group : rank.groups) {
      needed = std::max<int64_t>(needed, group.size.value_or(0));
      if (group.members.empty()) continue;
      needed = std::max<int64_t>(needed, group.members.Highest().value() + int64_t{1});
    }
    if (needed > kMaxRanks) {
      return InputError("{}: it speaks of {} ranks, past the limit of {}", rank.trace.source,
                        needed, kMaxRanks);
    }
    if (stating != ranks.end() && needed > *stating->world_size) {
      return InputError(
          "{} needs a job of at least {} ranks, but {} is from a job of {}; give the "
          "files of one job only",
          rank.trace.source, needed, stating->trace.source, *stating->world_size);
    }
    least = std::max(least, needed);
  }
  if (stating == ranks.end() && least > std::ssize(ranks)) {
    AddNote(notes, NoteCode::kWorldSizeAssumed,
            fmt::format("No file gives the size of the job. It is taken to be {}, the fewest ranks "
                        "that the files allow.",
                        least));
  }
  if (stating == ranks.end() && least == 1) {
    AddNote(
        notes, NoteCode::kSingleRankAssumed,
        "No file gives the size of the job, and only one rank has a trace. It is taken to be "
        "alone, so that no data crosses between ranks; if it was not, add the other ranks' files.");
  }
  return static_cast<int32_t>(least);
}

// The mean over the ranks that the capture timed.
OwnStep MeasuredStep(const std::vector<UnlinkedRank>& ranks) {
  double total_us = 0;
  int32_t timed = 0;
  for (const UnlinkedRank& rank : ranks) {
    if (!rank.unrecorded_step) continue;
    total_us += ToMicros(*rank.unrecorded_step);
    ++timed;
  }
  if (timed == 0) return {};
  return {Basis::kMeasured, Nanos(std::llround(total_us * 1e3 / timed))};
}

// Drops the slots that no call uses, so that every slot names a group.
RankTrace WithMemberships(RankTrace trace, const std::vector<Membership>& memberships) {
  Program program = *trace.program;
  for (const int32_t slot : CompactGroupSlots(program)) trace.groups.push_back(memberships[slot]);
  trace.program = std::make_shared<const Program>(std::move(program));
  return trace;
}

// By group: the weightiest that any member shows.
std::vector<MessageCarrier> PoolCarriers(const std::vector<UnlinkedRank>& ranks,
                                         const ResolvedGroups& resolved) {
  std::vector<MessageCarrier> carriers(resolved.groups.size());
  for (size_t index = 0; index < ranks.size(); ++index) {
    for (size_t slot = 0; slot < ranks[index].carriers.size(); ++slot) {
      const int32_t group = resolved.memberships[index][slot].group;
      if (group != kNoIndex)
        carriers[group] = std::max(carriers[group], ranks[index].carriers[slot]);
    }
  }
  return carriers;
}

absl::Status CompleteCallsOf(RankTrace& trace, Workload& workload) {
  std::optional<Program> changed;
  for (int32_t index = 0; index < std::ssize(trace.calls()); ++index) {
    const Call& call = trace.calls()[index];
    const Group& group = workload.GroupOf(trace, call);
    if (call.splits_unrecorded) continue;
    Ops ops = call.ops;
    for (Op& op : ops) {
      const absl::Status status =
          CompleteOp(op, group.size(), trace.MembershipOf(call).own_rank, workload.notes);
      if (status.ok()) continue;
      return InputError("{}: {} on {}, {}, cannot be right: {}; record the job again",
                        Describe(trace), Describe(op), Describe(group), DescribePlace(trace, index),
                        Message(status));
    }
    if (ops == call.ops) continue;
    if (!changed) changed = *trace.program;
    changed->calls[index].ops = std::move(ops);
  }
  if (changed) trace.program = std::make_shared<const Program>(*std::move(changed));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Workload> Link(std::vector<UnlinkedRank> ranks, Notes notes) {
  std::ranges::sort(ranks, {}, [](const UnlinkedRank& rank) { return rank.trace.rank; });
  Workload workload{.notes = std::move(notes), .own_step = MeasuredStep(ranks)};
  UnnamedWaits unnamed_waits;
  for (const UnlinkedRank& rank : ranks) {
    AddNotes(workload.notes, rank.notes);
    workload.captured |= rank.captured;
    for (const auto& [name, value] : rank.environment) workload.environment[name].insert(value);
    unnamed_waits = MoreOpen(unnamed_waits, rank.unnamed_waits);
  }
  NoteUnnamedWaits(unnamed_waits, workload.captured, workload.notes);
  CR_ASSIGN_OR_RETURN(workload.world_size, FindWorldSize(ranks, workload.notes));
  InferMessageGroups(ranks, workload.notes);
  CR_ASSIGN_OR_RETURN(ResolvedGroups resolved,
                      ResolveGroups(ranks, workload.world_size, workload.notes));
  std::vector<MessageCarrier> carriers = PoolCarriers(ranks, resolved);
  workload.groups = std::move(resolved.groups);
  for (size_t index = 0; index < ranks.size(); ++index) {
    workload.ranks.push_back(
        WithMemberships(std::move(ranks[index].trace), resolved.memberships[index]));
  }
  NoteNotReplayed(workload);
  NoteEmptyShards(workload);
  return CompleteFromMembers(SettleSingleMessages(std::move(workload), std::move(carriers)));
}

absl::StatusOr<Workload> CompleteCalls(Workload workload) {
  SlotUses uses;
  // Ranks that share a program share what becomes of it, unless their groups or places differ.
  std::map<std::pair<std::shared_ptr<const Program>, std::vector<int32_t>>,
           std::shared_ptr<const Program>>
      completed;
  for (RankTrace& trace : workload.ranks) {
    std::shared_ptr<const Program>& known =
        completed[{trace.program, uses.PlacesOf(workload, trace)}];
    if (!known) {
      CR_RETURN_IF_ERROR(CompleteCallsOf(trace, workload));
      known = trace.program;
    }
    trace.program = known;
  }
  return workload;
}

}  // namespace commreplay
