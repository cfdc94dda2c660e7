#include "trace_schema/transform/resize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "trace_schema/link/match/matching.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/rank_classes.h"
#include "trace_schema/model/shares.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/op_shares.h"

namespace commreplay {

namespace {

// The side whose shares differ more. The other tends to show only how popular this one rank is.
Elements TypicalTotal(const Op& op) {
  const auto spread = [](const std::vector<Elements>& shares, Elements total) {
    return shares.empty() || total == Elements(0)
               ? 0
               : static_cast<double>(
                     (std::ranges::max(shares) - std::ranges::min(shares)).value()) /
                     static_cast<double>(total.value());
  };
  return op.splits && spread(op.splits->output, op.output) > spread(op.splits->input, op.input)
             ? op.output
             : op.input;
}

}  // namespace

absl::StatusOr<Workload> ScaleBytes(Workload workload, double factor) {
  if (factor == 1) return workload;
  const auto scale = [&](Elements share) {
    // Capped just past the limit, so that sums cannot overflow before they are refused.
    const double scaled = std::min(static_cast<double>(share.value()) * factor,
                                   static_cast<double>(kMaxOpBytes.value() + 1));
    return Elements(std::max<int64_t>(std::llround(scaled), share > Elements(0)));
  };
  SlotUses uses;
  ProgramCopies copies;
  for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    const RankTrace& trace = workload.ranks[rank];
    copies.Add(rank, *trace.program, uses.PlacesOf(workload, trace));
  }
  SplitsPool splits;
  CR_RETURN_IF_ERROR(copies.Make(workload, [&](int32_t rank) -> absl::StatusOr<Program> {
    const RankTrace& trace = workload.ranks[rank];
    Program program = *trace.program;
    for (int32_t index = 0; index < std::ssize(program.calls); ++index) {
      Call& call = program.calls[index];
      const Seat seat{trace.MembershipOf(call).own_rank, workload.GroupOf(trace, call).size()};
      for (Op& op : call.ops) {
        op = Reshaped(op, seat, seat, {}, scale);
        splits.Share(op);
        if (ValidateSizes(op).ok()) continue;
        return InputError("--scale-bytes {} takes {} past the limit of {} a call; scale less",
                          factor, DescribeCall(workload, trace, index), FormatBytes(kMaxOpBytes));
      }
      ForgetRecordedTime(call);
    }
    return program;
  }));
  AddNote(
      workload.notes, NoteCode::kSizesScaled,
      fmt::format("Sizes are multiplied by {}, to the nearest element, so calls are not compared "
                  "with the recording. Gaps keep their lengths, and the recorded step is the "
                  "original job's.",
                  factor));
  return workload;
}

absl::StatusOr<Workload> EvenOutAllToAlls(Workload workload) {
  CR_ASSIGN_OR_RETURN(const Matching matching, MatchCalls(workload));
  CallEditor editor(std::move(workload));
  const Workload& original = editor.original();
  int64_t evened = 0;
  bool estimated = false;
  for (const Match& match : matching.matches) {
    const std::span<const CallRef> members = matching.ParticipantsOf(match);
    const Ops& ops = CallAt(original, members.front()).ops;
    const int group_size = original.groups[matching.GroupIndexOf(match)].size();
    for (int32_t index = 0; index < std::ssize(ops); ++index) {
      if (ops[index].kind != Kind::kAllToAll) continue;
      double total = 0;
      bool is_uneven = false;
      for (const CallRef member : members) {
        const Op& op = OpAt(original, {member, index});
        total +=
            static_cast<double>((match.count == group_size ? op.input : TypicalTotal(op)).value());
        is_uneven |= op.splits || op.input != op.output || op.input != ops[index].input;
      }
      if (!is_uneven) continue;
      evened += WeightOfGroup(original, matching.GroupIndexOf(match));
      estimated |= match.count < group_size;
      const Elements share(std::llround(total / match.count / group_size));
      for (const CallRef member : members) {
        Call& call = editor.Edit(member.rank, member.call);
        call.ops[index].splits = nullptr;
        call.ops[index].input = call.ops[index].output = share * group_size;
        ForgetRecordedTime(call);
      }
    }
  }
  Workload result = std::move(editor).Finish();
  AddNote(
      result.notes, NoteCode::kSplitsEvened,
      fmt::format("The splits of {} are evened out to their mean, so those are not compared with "
                  "the recording.",
                  Counted(evened, "uneven all-to-all")));
  if (estimated) {
    AddNote(result.notes, NoteCode::kMeanSplitsEstimated,
            "The mean splits are estimated from the recorded ranks alone, and may differ from the "
            "job's.");
  }
  return result;
}

}  // namespace commreplay
