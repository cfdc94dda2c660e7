#include "trace_schema/link/checked_job.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "trace_schema/link/check/checks.h"
#include "trace_schema/link/groups/groups.h"
#include "trace_schema/link/groups/single_messages.h"
#include "trace_schema/link/link.h"
#include "trace_schema/link/match/reconcile.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/not_replayed.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

void NoteAssumedReduceOps(bool sums, bool averages, Notes& notes) {
  // A workload file may hold it in other words.
  std::erase_if(notes, [](const Note& note) { return note.code == NoteCode::kReduceOpAssumed; });
  if (!sums && !averages) return;
  const std::string_view fsdp = "avg in FSDP2's reductions of gradients, which is its default";
  AddNote(notes, NoteCode::kReduceOpAssumed,
          fmt::format("Where the trace does not record the reduce op, it is taken to be {}{}. "
                      "--reduce-op states another.",
                      averages ? fsdp : "sum", averages && sums ? ", and otherwise sum" : ""));
}

void NoteAssumptions(const Matching& matching, Workload& workload) {
  bool assumes_sums = false;
  bool assumes_averages = false;
  bool posts_sends = false;
  for (const Match& match : matching.matches) {
    const Call& call = CallAt(workload, matching.ParticipantsOf(match).front());
    for (const Op& op : call.ops) {
      if (!Info(op.kind).reduces || !op.reduce_op_assumed) continue;
      (op.reduce_op == ReduceOp::kAverage ? assumes_averages : assumes_sums) = true;
    }
    posts_sends |= call.is_point_to_point() && call.batching == Batching::kUnrecorded;
  }
  NoteAssumedReduceOps(assumes_sums, assumes_averages, workload.notes);
  const auto is_one_sided = [&](const MessageEnd& end) {
    return CallAt(workload, end.own.call).batching == Batching::kBatched &&
           CallAt(workload, end.partner).batching == Batching::kAlone;
  };
  if (std::ranges::any_of(matching.message_ends, is_one_sided)) NoteBatchOnOneSide(workload.notes);
  if (posts_sends) {
    AddNote(workload.notes, NoteCode::kBatchesUnrecorded,
            "The trace does not show batches of sends and receives, so each direction between two "
            "ranks gets its own communicator and no send holds up a receive.");
  }
  const bool partly_timed =
      !workload.IsTimed() && std::ranges::any_of(workload.ranks, [](const RankTrace& trace) {
        return trace.program->timed;
      });
  if (partly_timed) {
    AddNote(workload.notes, NoteCode::kSomeRanksUntimed,
            "Only some ranks have a profiler trace, so the recorded pace cannot be replayed.");
  }
}

absl::Status NothingToReplay(const Workload& workload) {
  const std::string files = workload.ranks.empty()
                                ? "the trace"
                                : workload.ranks.front().source +
                                      (workload.ranks.size() > 1 ? " and the other files" : "");
  if (const std::optional<NotReplayed> omitted = MostNotReplayed(workload)) {
    return InputError(
        "{}: all of the recorded communication is of kinds that are not replayed: {}; "
        "docs/formats.md says how to record the job so that it can be",
        files, Describe(workload, *omitted));
  }
  return InputError(
      "{}: no communication is recorded, so there is nothing to replay; record steps in which the "
      "job calls torch.distributed",
      files);
}

std::string_view HowToGetSize(const Workload& workload, const RankTrace& trace, const Call& call) {
  const Group& group = workload.GroupOf(trace, call);
  // Sizes on other calls of the fabric show that the recorder was asked for them.
  const bool has_shapes = HasNote(workload.notes, NoteCode::kShapesIncomplete) ||
                          std::ranges::any_of(trace.calls(), [&](const Call& other) {
                            const Op& op = other.ops.front();
                            return !op.size_unknown && op.kind != Kind::kBarrier &&
                                   workload.GroupOf(trace, other).fabric == group.fabric;
                          });
  const bool lacks_members = std::ranges::any_of(
      group.members, [&](GlobalRank member) { return workload.IndexOf(member) == kNoIndex; });
  if (lacks_members && call.ops.front().kind == Kind::kScatter) {
    return "only its root may have recorded that, so add the traces of the group's other members, "
           "or leave such calls out with --kinds";
  }
  if (has_shapes || !trace.program->timed) {
    return "it may be in a layout or of a type that this release does not know, so leave such "
           "calls "
           "out with --kinds";
  }
  return "profile with record_shapes=True, or record an execution trace";
}

absl::StatusOr<Workload> ReconcileHeldRanks(Workload workload, const TrimOptions& options) {
  CR_RETURN_IF_ERROR(CheckGroupsAreKnown(workload));
  CR_ASSIGN_OR_RETURN(workload, KeepFinishedCalls(std::move(workload), options.cut_short));
  CR_ASSIGN_OR_RETURN(workload, CompleteCalls(std::move(workload)));
  CR_ASSIGN_OR_RETURN(workload, SettleUnknownPeers(std::move(workload)));
  workload = DropOverwrittenMessages(std::move(workload));
  CR_ASSIGN_OR_RETURN(workload, TrimToCommonRange(std::move(workload), options));
  if (workload.CallCount() == 0 && HasNote(workload.notes, NoteCode::kJobHung)) {
    return InputError(
        "the job hung, or was still running, and its dumps list no call that all its members "
        "finished, so there is nothing to replay");
  }
  workload = SettleBatchTypes(EstimateUnrecordedSplits(std::move(workload)));
  const absl::StatusOr<Matching> matching = MatchCalls(workload);
  CR_RETURN_IF_ERROR(BlameAssumedGroups(matching.status(), workload.notes));
  return NarrowMessageTimes(AlignClocks(std::move(workload), *matching), *matching);
}

}  // namespace

absl::StatusOr<Workload> Reconcile(Workload workload, const TrimOptions& options) {
  return ChangeByClass(std::move(workload),
                       [&](Workload held) { return ReconcileHeldRanks(std::move(held), options); });
}

absl::StatusOr<bool> CallsFitTogether(const Workload& workload) {
  const std::optional<Workload> folded = FoldIfLarge(workload);
  const Workload& held = folded ? *folded : workload;
  CR_RETURN_IF_ERROR(CheckHeldCalls(held));
  const absl::StatusOr<Matching> matching = MatchCalls(held);
  return matching.ok() && OrderWithoutDeadlock(held, *matching).ok();
}

absl::Status CheckHasCallsAndSizes(const Workload& workload) {
  if (workload.CallCount() == 0) return NothingToReplay(workload);
  for (const RankTrace* first : workload.DistinctPrograms()) {
    const RankTrace& trace = *first;
    const auto sizeless = std::ranges::find_if(trace.calls(), [](const Call& call) {
      return std::ranges::any_of(call.ops, &Op::size_unknown);
    });
    if (sizeless == trace.calls().end()) continue;
    return InputError(
        "{}: the trace has no size for {}; {}", Describe(trace),
        DescribeCall(workload, trace, static_cast<int32_t>(sizeless - trace.calls().begin())),
        HowToGetSize(workload, trace, *sizeless));
  }
  return absl::OkStatus();
}

absl::StatusOr<CheckedJob> CheckJob(Workload workload) {
  CR_RETURN_IF_ERROR(CheckHasCallsAndSizes(workload));
  if (const std::vector<GlobalRank> absent = workload.AbsentRanks(); !absent.empty()) {
    return InputError("{} is from a job of {} ranks, but there is no trace of {}; add the files",
                      workload.ranks.front().source, workload.world_size, FormatRanks(absent));
  }
  CR_ASSIGN_OR_RETURN(Matching matching, MatchCalls(workload));
  CR_ASSIGN_OR_RETURN(std::vector<int32_t> order, OrderWithoutDeadlock(workload, matching));
  NoteAssumptions(matching, workload);
  return CheckedJob{std::move(workload), std::move(matching), std::move(order)};
}

}  // namespace commreplay
