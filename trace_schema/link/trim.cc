#include "trace_schema/link/trim.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "trace_schema/link/call_lists.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Members = std::vector<MemberCalls>;

bool BothRecorded(const Workload& workload, const Route& route) {
  const std::vector<GlobalRank>& members = workload.groups[route.group].members;
  return workload.IndexOf(members[route.from.value()]) != kNoIndex &&
         workload.IndexOf(members[route.to.value()]) != kNoIndex;
}

bool HasSequences(const Workload& workload, const Members& members) {
  return std::ranges::all_of(members, [&](const MemberCalls& member) {
    std::optional<int64_t> previous;
    for (const int32_t call : member.calls) {
      const std::optional<int64_t> sequence = CallAt(workload, {member.rank, call}).sequence;
      if (!sequence || sequence < previous) return false;
      previous = sequence;
    }
    return true;
  });
}

bool CountsDiffer(const Members& members) {
  return std::ranges::any_of(members, [&](const MemberCalls& member) {
    return member.calls.size() != members.front().calls.size();
  });
}

// Whether calls that only their order can match differ in number between ranks.
bool OrderAloneFails(const Workload& workload) {
  return std::ranges::any_of(ListCollectives(workload),
                             [&](const Members& members) {
                               return CountsDiffer(members) && !HasSequences(workload, members);
                             }) ||
         std::ranges::any_of(ListRoutes(workload), [&](const auto& entry) {
           return entry.second.sends.size() != entry.second.receives.size() &&
                  BothRecorded(workload, entry.first);
         });
}

Workload TrimToCommonSteps(Workload workload) {
  int64_t first = std::numeric_limits<int64_t>::min();
  int64_t last = std::numeric_limits<int64_t>::max();
  for (const RankTrace& trace : workload.ranks) {
    const std::vector<Step>& steps = trace.program->steps;
    if (!steps.front().number) return workload;
    first = std::max(first, *steps.front().number);
    last = std::min(last, *steps.back().number);
  }
  for (RankTrace& trace : workload.ranks) {
    const std::vector<Step>& steps = trace.program->steps;
    if (first > last || (steps.front().number == first && steps.back().number == last)) continue;
    const auto begin =
        std::ranges::find_if(steps, [&](const Step& step) { return step.number >= first; });
    const auto end =
        std::ranges::find_if(steps, [&](const Step& step) { return step.number > last; });
    const auto first_index = static_cast<int32_t>(begin - steps.begin());
    const auto last_index = static_cast<int32_t>(end - steps.begin()) - 1;
    trace = WithSteps(std::move(trace), first_index, last_index);
    AddNote(workload.notes, note_kind::kTrimmed,
            fmt::format("The ranks recorded different steps. Steps {} to {}, which all have, are "
                        "kept.",
                        first, last));
  }
  return workload;
}

// A call at one end of a recording that a member of its group lacks.
struct Overhang {
  CallRef call;
  int32_t lacking_rank = 0;
  enum { kBefore, kAfter, kEitherEnd } where = kAfter;
};

class Trimmer {
 public:
  explicit Trimmer(const Workload& workload) : workload_(workload) {
    for (const RankTrace& trace : workload.ranks) dropped_.emplace_back(trace.calls().size());
  }

  absl::Status MarkCollectives() {
    for (const Members& members : ListCollectives(workload_)) {
      const auto idle = std::ranges::find_if(
          members, [](const MemberCalls& member) { return member.calls.empty(); });
      if (idle != members.end()) {
        for (const MemberCalls& member : members) {
          Drop(member, 0, member.calls.size(), idle->rank, Overhang::kEitherEnd);
        }
      } else if (members.empty()) {
        continue;
      } else if (HasSequences(workload_, members)) {
        CR_RETURN_IF_ERROR(MarkBySequence(members));
      } else if (CountsDiffer(members)) {
        MarkByLikeness(members);
      }
    }
    return absl::OkStatus();
  }

  // Dropping a batch leaves its other partners alone in turn, so this repeats until none is.
  void MarkUnpairedEnds() {
    const std::map<Route, RouteOps> routes = ListRoutes(workload_);
    for (bool changed = true; changed;) {
      changed = false;
      for (const auto& [route, ops] : routes) {
        if (!BothRecorded(workload_, route)) continue;
        const size_t paired = std::min(KeptPrefix(ops.sends), KeptPrefix(ops.receives));
        for (const std::vector<OpRef>* side : {&ops.sends, &ops.receives}) {
          for (const OpRef ref : std::span(*side).subspan(paired)) {
            changed |= !IsDropped(ref.call);
            dropped_[ref.call.rank][ref.call.call] = true;
          }
        }
      }
    }
  }

  // A rank that lacks a call, yet has one that its peer issued further in, was recording then.
  absl::Status CheckOverhangs() const {
    for (const Overhang& overhang : overhangs_) {
      const bool shares_earlier = SharesKeptCall(overhang, -1);
      const bool shares_later = SharesKeptCall(overhang, +1);
      if (overhang.where == Overhang::kBefore  ? shares_earlier
          : overhang.where == Overhang::kAfter ? shares_later
                                               : shares_earlier && shares_later) {
        return Hole(overhang.call, overhang.lacking_rank);
      }
    }
    const bool keeps_some = std::ranges::any_of(dropped_, [](const std::vector<bool>& calls) {
      return std::ranges::find(calls, false) != calls.end();
    });
    if (keeps_some || overhangs_.empty()) return absl::OkStatus();
    return InputError("the ranks' recordings have no call in common: {}",
                      Message(Hole(overhangs_.front().call, overhangs_.front().lacking_rank)));
  }

  std::vector<std::vector<bool>> TakeDropped() && { return std::move(dropped_); }

 private:
  bool IsDropped(CallRef ref) const { return dropped_[ref.rank][ref.call]; }

  size_t KeptPrefix(const std::vector<OpRef>& ops) const {
    return std::ranges::find_if(ops, [&](OpRef ref) { return IsDropped(ref.call); }) - ops.begin();
  }

  void Drop(const MemberCalls& member, size_t begin, size_t end, int32_t lacking_rank,
            decltype(Overhang::where) where) {
    if (begin >= end) return;
    for (size_t index = begin; index < end; ++index)
      dropped_[member.rank][member.calls[index]] = true;
    const int32_t innermost = member.calls[where == Overhang::kBefore ? end - 1 : begin];
    overhangs_.push_back({{member.rank, innermost}, lacking_rank, where});
  }

  absl::Status MarkBySequence(const Members& members) {
    const auto sequence = [&](const MemberCalls& member, size_t index) {
      return *CallAt(workload_, {member.rank, member.calls[index]}).sequence;
    };
    const auto first = [&](const MemberCalls& member) { return sequence(member, 0); };
    const auto last = [&](const MemberCalls& member) {
      return sequence(member, member.calls.size() - 1);
    };
    const MemberCalls& latest_start = *std::ranges::max_element(members, {}, first);
    const MemberCalls& earliest_end = *std::ranges::min_element(members, {}, last);
    std::span<const int32_t> reference;
    for (const MemberCalls& member : members) {
      size_t begin = 0;
      size_t end = member.calls.size();
      while (begin < end && sequence(member, begin) < first(latest_start)) ++begin;
      while (end > begin && sequence(member, end - 1) > last(earliest_end)) --end;
      Drop(member, 0, begin, latest_start.rank, Overhang::kBefore);
      Drop(member, end, member.calls.size(), earliest_end.rank, Overhang::kAfter);
      const std::span<const int32_t> kept = std::span(member.calls).subspan(begin, end - begin);
      if (&member == &members.front()) reference = kept;
      CR_RETURN_IF_ERROR(CheckSameSequences(members.front().rank, reference, member.rank, kept));
    }
    return absl::OkStatus();
  }

  absl::Status CheckSameSequences(int32_t rank_a, std::span<const int32_t> a, int32_t rank_b,
                                  std::span<const int32_t> b) const {
    const auto sequence = [&](int32_t rank, std::span<const int32_t> calls, size_t index) {
      return index < calls.size() ? *CallAt(workload_, {rank, calls[index]}).sequence
                                  : std::numeric_limits<int64_t>::max();
    };
    for (size_t index = 0; index < std::max(a.size(), b.size()); ++index) {
      const int64_t of_a = sequence(rank_a, a, index);
      const int64_t of_b = sequence(rank_b, b, index);
      if (of_a < of_b) return Hole({rank_a, a[index]}, rank_b);
      if (of_b < of_a) return Hole({rank_b, b[index]}, rank_a);
    }
    return absl::OkStatus();
  }

  // Without sequence numbers, the shortest list must be a stretch of each other one. Where it is
  // not, matching reports the first difference.
  void MarkByLikeness(const Members& members) {
    const MemberCalls& shortest = *std::ranges::min_element(
        members, {}, [](const MemberCalls& member) { return member.calls.size(); });
    for (const MemberCalls& member : members) {
      const auto alike = [&](int32_t own_call, int32_t other_call) {
        const Call& call = CallAt(workload_, {member.rank, own_call});
        const Op& own = call.ops.front();
        const Op& other = CallAt(workload_, {shortest.rank, other_call}).ops.front();
        const bool may_differ = own.splits || other.splits || call.splits_unrecorded ||
                                Info(own.kind).partner == Partner::kRoot;
        return own.kind == other.kind && own.type == other.type &&
               (may_differ || own.input == other.input);
      };
      const auto stretch = std::ranges::search(member.calls, shortest.calls, alike);
      if (stretch.empty()) continue;
      Drop(member, 0, stretch.begin() - member.calls.begin(), shortest.rank, Overhang::kBefore);
      Drop(member, stretch.end() - member.calls.begin(), member.calls.size(), shortest.rank,
           Overhang::kAfter);
    }
  }

  // Whether the rank with the overhang has, in `direction` from it, a kept collective with the
  // rank that lacks it.
  bool SharesKeptCall(const Overhang& overhang, int direction) const {
    const RankTrace& trace = workload_.ranks[overhang.call.rank];
    const GlobalRank lacking = workload_.ranks[overhang.lacking_rank].rank;
    std::vector<bool> is_shared;
    for (const Membership& membership : trace.groups) {
      const std::vector<GlobalRank>& members = workload_.groups[membership.group].members;
      is_shared.push_back(std::ranges::find(members, lacking) != members.end());
    }
    for (int32_t index = overhang.call.call + direction;
         index >= 0 && index < std::ssize(trace.calls()); index += direction) {
      const Call& call = trace.calls()[index];
      if (is_shared[call.group_slot] && !call.is_point_to_point() &&
          !IsDropped({overhang.call.rank, index})) {
        return true;
      }
    }
    return false;
  }

  absl::Status Hole(CallRef present, int32_t lacking_rank) const {
    const RankTrace& trace = workload_.ranks[present.rank];
    return InputError(
        "{} lacks a call that {} makes: {}. The job would hang there; check that the "
        "files are whole and from one run",
        Describe(workload_.ranks[lacking_rank]), Describe(trace),
        DescribeCall(workload_, trace, present.call));
  }

  const Workload& workload_;
  std::vector<std::vector<bool>> dropped_;
  std::vector<Overhang> overhangs_;
};

}  // namespace

absl::StatusOr<Workload> TrimToCommonRange(Workload workload, const TrimOptions& options) {
  if (OrderAloneFails(workload)) workload = TrimToCommonSteps(std::move(workload));
  Trimmer trimmer(workload);
  CR_RETURN_IF_ERROR(trimmer.MarkCollectives());
  if (options.cut_short) trimmer.MarkUnpairedEnds();
  CR_RETURN_IF_ERROR(trimmer.CheckOverhangs());
  const std::vector<std::vector<bool>> dropped = std::move(trimmer).TakeDropped();

  const int64_t count_before = workload.CallCount();
  std::vector<GlobalRank> trimmed_ranks;
  for (size_t index = 0; index < dropped.size(); ++index) {
    if (std::ranges::find(dropped[index], true) == dropped[index].end()) continue;
    RankTrace& trace = workload.ranks[index];
    trimmed_ranks.push_back(trace.rank);
    trace = WithoutIdleOuterSteps(
        WithoutCalls(std::move(trace), dropped[index], DroppedTime::kKeptAsGap));
  }
  if (trimmed_ranks.empty()) return workload;
  AddNote(workload.notes, note_kind::kTrimmed,
          fmt::format("The recordings start or stop at different calls. {} of {}, which other "
                      "members lack, are left out of the {} recorded.",
                      Counted(count_before - workload.CallCount(), "call"),
                      FormatRanks(trimmed_ranks), count_before));
  return workload;
}

}  // namespace commreplay
