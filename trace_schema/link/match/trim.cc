#include "trace_schema/link/match/trim.h"

#include <algorithm>
#include <limits>
#include <set>
#include <span>
#include <utility>

#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/link/match/excerpts.h"
#include "trace_schema/link/match/reconcile.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Members = std::vector<MemberCalls>;

bool CountsDiffer(const Members& members) {
  return std::ranges::any_of(members, [&](const MemberCalls& member) {
    return member.calls.size() != members.front().calls.size();
  });
}

// A call at one end of a recording that a member of its group lacks.
struct Overhang {
  CallRef call;
  int32_t lacking_rank = 0;
  enum { kBefore, kAfter, kEitherEnd } where = kAfter;
};

class Trimmer {
 public:
  explicit Trimmer(const Workload& workload)
      : workload_(workload),
        steps_agree_(StepNumbersAgree(workload)),
        is_excerpt_(HasNote(workload.notes, NoteCode::kLogExcerpt)) {
    for (const RankTrace& trace : workload.ranks) dropped_.emplace_back(trace.calls().size());
  }

  absl::Status MarkCollectives() {
    for (const Members& members : ListCollectives(workload_)) {
      if (members.empty()) continue;
      const auto idle = std::ranges::find_if(
          members, [](const MemberCalls& member) { return member.calls.empty(); });
      if (idle != members.end()) {
        for (const MemberCalls& member : members) {
          Drop(member, 0, member.calls.size(), idle->rank, Overhang::kEitherEnd);
        }
      } else if (is_excerpt_) {
        CR_RETURN_IF_ERROR(MarkExcerpts(members));
      } else if (HasSequences(workload_, members) && !AgreeButForSequences(members)) {
        CR_RETURN_IF_ERROR(MarkBySequence(members));
      } else if (CountsDiffer(members)) {
        CR_RETURN_IF_ERROR(MarkByLikeness(members));
      }
    }
    return absl::OkStatus();
  }

  absl::Status MarkMessages(bool cut_short) {
    if (is_excerpt_) return MarkMessagesOutsideExcerpts(workload_, dropped_);
    if (cut_short) MarkUnpairedMessages(RecordedRoutes(workload_), dropped_);
    return absl::OkStatus();
  }

  // A rank that lacks a call, yet has one that its peer issued further in, was recording then.
  absl::Status CheckNoHoles() const {
    // Excerpts of calls that repeat may have been aligned some repetitions apart.
    if (is_excerpt_) return absl::OkStatus();
    for (const Overhang& overhang : overhangs_) {
      const bool shares_earlier = SharesKeptCall(overhang, -1);
      const bool shares_later = SharesKeptCall(overhang, +1);
      if (overhang.where == Overhang::kBefore  ? shares_earlier
          : overhang.where == Overhang::kAfter ? shares_later
                                               : shares_earlier && shares_later) {
        return Hole(overhang.call, overhang.lacking_rank);
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckSomeAreKept() const {
    const bool keeps_some = std::ranges::any_of(dropped_, [](const std::vector<bool>& calls) {
      return std::ranges::find(calls, false) != calls.end();
    });
    if (keeps_some || overhangs_.empty()) return absl::OkStatus();
    const Overhang& first = overhangs_.front();
    return InputError("the ranks' recordings have no call in common: {}. {}",
                      DescribeLack(first.call, first.lacking_rank),
                      BlameDifferentSteps(workload_, first.call.rank, first.lacking_rank)
                          .value_or("Give recordings of the same part of one run"));
  }

  // Recordings of one run differ by a few calls. More than that is a broken file, or another run.
  absl::Status CheckFewAreDropped() const {
    constexpr int64_t kFew = 8;
    for (const Overhang& overhang : overhangs_) {
      const std::vector<bool>& calls = dropped_[overhang.call.rank];
      const int64_t count = std::ranges::count(calls, true);
      const RankTrace& lacking = workload_.ranks[overhang.lacking_rank];
      if (!lacking.calls().empty() && count <= std::max(kFew, std::ssize(calls) / 2)) continue;
      return InputError(
          "{} holds too little of the job: {} would lose {} of its {} to match it. Record again, "
          "or add --salvage to replay what the ranks have in common",
          Describe(lacking), Describe(workload_.ranks[overhang.call.rank]), count,
          Counted(std::ssize(calls), "call"));
    }
    return absl::OkStatus();
  }

  std::vector<GlobalRank> LackingRanks() const {
    std::set<GlobalRank> ranks;
    for (const Overhang& overhang : overhangs_)
      ranks.insert(workload_.ranks[overhang.lacking_rank].rank);
    return {ranks.begin(), ranks.end()};
  }

  bool excerpts_lie_apart() const { return excerpts_lie_apart_; }

  std::vector<std::vector<bool>> TakeDropped() && { return std::move(dropped_); }

 private:
  bool IsDropped(CallRef ref) const { return dropped_[ref.rank][ref.call]; }

  void Drop(const MemberCalls& member, size_t begin, size_t end, int32_t lacking_rank,
            decltype(Overhang::where) where) {
    if (begin >= end) return;
    for (size_t index = begin; index < end; ++index)
      dropped_[member.rank][member.calls[index]] = true;
    const int32_t innermost = member.calls[where == Overhang::kBefore ? end - 1 : begin];
    overhangs_.push_back({{member.rank, innermost}, lacking_rank, where});
  }

  absl::Status MarkExcerpts(const Members& members) {
    CR_ASSIGN_OR_RETURN(const std::vector<int64_t> starts, AlignExcerpts(workload_, members));
    excerpts_lie_apart_ |= !OpCountsOverlap(workload_, members);
    const auto end_of = [&](size_t index) {
      return starts[index] + std::ssize(members[index].calls);
    };
    const size_t latest_start = std::ranges::max_element(starts) - starts.begin();
    size_t earliest_end = 0;
    for (size_t index = 0; index < members.size(); ++index) {
      if (end_of(index) < end_of(earliest_end)) earliest_end = index;
    }
    for (size_t index = 0; index < members.size(); ++index) {
      const MemberCalls& member = members[index];
      const auto place = [&](int64_t position) {
        return std::clamp<int64_t>(position - starts[index], 0, std::ssize(member.calls));
      };
      Drop(member, 0, place(starts[latest_start]), members[latest_start].rank, Overhang::kBefore);
      Drop(member, place(end_of(earliest_end)), member.calls.size(), members[earliest_end].rank,
           Overhang::kAfter);
    }
    return absl::OkStatus();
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

  bool AreAlike(CallRef a, CallRef b) const {
    const Op& own = OpAt(workload_, {a});
    const Op& other = OpAt(workload_, {b});
    const bool may_differ = own.splits || other.splits || CallAt(workload_, a).splits_unrecorded ||
                            Info(own.kind).rooted();
    const std::optional<int64_t> own_step = StepNumberOf(workload_, a);
    const std::optional<int64_t> other_step = StepNumberOf(workload_, b);
    return own.kind == other.kind && own.type == other.type &&
           (may_differ || own.input == other.input) &&
           (!steps_agree_ || !own_step || !other_step || own_step == other_step);
  }

  // In old traces, sends before the recording advance a group's counter on some members only.
  bool AgreeButForSequences(const Members& members) const {
    const MemberCalls& first = members.front();
    const auto agrees = [&](const MemberCalls& member) {
      const auto offset = [&](size_t index) {
        return *CallAt(workload_, {member.rank, member.calls[index]}).sequence -
               *CallAt(workload_, {first.rank, first.calls[index]}).sequence;
      };
      bool steps_match = true;
      bool sequences_fit = true;
      for (int64_t index = 0; index < std::ssize(first.calls); ++index) {
        const CallRef own{member.rank, member.calls[index]};
        const CallRef other{first.rank, first.calls[index]};
        if (offset(index) != offset(0) || !AreAlike(own, other)) return false;
        steps_match &= StepNumberOf(workload_, own) &&
                       StepNumberOf(workload_, own) == StepNumberOf(workload_, other);
        const int64_t same_sequence =
            index + std::clamp(offset(0), -index - 1, std::ssize(first.calls));
        if (same_sequence < 0 || same_sequence >= std::ssize(first.calls)) continue;
        sequences_fit &= AreAlike(own, {first.rank, first.calls[same_sequence]});
      }
      return offset(0) == 0 || steps_match || !sequences_fit;
    };
    return !CountsDiffer(members) && std::ranges::all_of(members, agrees);
  }

  // Without sequence numbers, the shortest list must be a stretch of each other one.
  absl::Status MarkByLikeness(const Members& members) {
    const MemberCalls& shortest = *std::ranges::min_element(
        members, {}, [](const MemberCalls& member) { return member.calls.size(); });
    for (const MemberCalls& member : members) {
      const auto alike = [&](int32_t own, int32_t other) {
        return AreAlike({member.rank, own}, {shortest.rank, other});
      };
      const auto stretch = std::ranges::search(member.calls, shortest.calls, alike);
      if (stretch.empty()) {
        const auto [extra, rest] = std::ranges::mismatch(member.calls, shortest.calls, alike);
        // Where the rest does not follow further on, the calls differ, which matching reports.
        if (std::search(extra, member.calls.end(), rest, shortest.calls.end(), alike) ==
            member.calls.end())
          continue;
        return Hole({member.rank, *extra}, shortest.rank);
      }
      Drop(member, 0, stretch.begin() - member.calls.begin(), shortest.rank, Overhang::kBefore);
      Drop(member, stretch.end() - member.calls.begin(), member.calls.size(), shortest.rank,
           Overhang::kAfter);
    }
    return absl::OkStatus();
  }

  // Whether the rank with the overhang has, in `direction` from it, a kept call with the
  // rank that lacks it.
  bool SharesKeptCall(const Overhang& overhang, int direction) const {
    const RankTrace& trace = workload_.ranks[overhang.call.rank];
    const RankTrace& lacking = workload_.ranks[overhang.lacking_rank];
    // A group on which a member makes no call has none that is kept.
    std::set<int32_t> groups_of_lacking;
    for (const Membership& membership : lacking.groups) groups_of_lacking.insert(membership.group);
    for (int32_t index = overhang.call.call + direction;
         index >= 0 && index < std::ssize(trace.calls()); index += direction) {
      const Call& call = trace.calls()[index];
      const auto is_with_lacking = [&](const Op& op) {
        return IsPointToPoint(op.kind)
                   ? workload_.GroupOf(trace, call).members[op.root_or_peer.value()] == lacking.rank
                   : groups_of_lacking.contains(trace.MembershipOf(call).group);
      };
      if (std::ranges::any_of(call.ops, is_with_lacking) &&
          !IsDropped({overhang.call.rank, index})) {
        return true;
      }
    }
    return false;
  }

  std::string DescribeLack(CallRef present, int32_t lacking_rank) const {
    const RankTrace& trace = workload_.ranks[present.rank];
    return fmt::format("{} lacks a call that {} makes: {}", Describe(workload_.ranks[lacking_rank]),
                       Describe(trace), DescribeCall(workload_, trace, present.call));
  }

  absl::Status Hole(CallRef present, int32_t lacking_rank) const {
    return InputError(
        "{}. {}", DescribeLack(present, lacking_rank),
        BlameDifferentSteps(workload_, present.rank, lacking_rank)
            .value_or("Either the job hangs there, or the files are not whole and from one run"));
  }

  const Workload& workload_;
  const bool steps_agree_;
  const bool is_excerpt_;
  bool excerpts_lie_apart_ = false;
  std::vector<std::vector<bool>> dropped_;
  std::vector<Overhang> overhangs_;
};

}  // namespace

std::optional<std::string> BlameDifferentSteps(const Workload& workload, int32_t a, int32_t b) {
  const std::vector<Step>& of_a = workload.ranks[a].program->steps;
  const std::vector<Step>& of_b = workload.ranks[b].program->steps;
  const auto is_numbered = [](const std::vector<Step>& steps) {
    return !steps.empty() && steps.front().number && steps.back().number;
  };
  if (!is_numbered(of_a) || !is_numbered(of_b) ||
      (of_a.front().number <= of_b.back().number && of_b.front().number <= of_a.back().number) ||
      !StepNumbersAgree(workload)) {
    return std::nullopt;
  }
  const auto describe = [](const std::vector<Step>& steps) {
    return steps.size() == 1
               ? fmt::format("step {}", *steps.front().number)
               : fmt::format("steps {} to {}", *steps.front().number, *steps.back().number);
  };
  return fmt::format(
      "The files cover different steps: rank {} has {}, and rank {} has {}. Give files of the same "
      "steps",
      workload.ranks[a].rank, describe(of_a), workload.ranks[b].rank, describe(of_b));
}

absl::StatusOr<Workload> TrimToCommonRange(Workload workload, const TrimOptions& options) {
  workload = TrimToCommonSteps(std::move(workload));
  Trimmer trimmer(workload);
  CR_RETURN_IF_ERROR(trimmer.MarkCollectives());
  CR_RETURN_IF_ERROR(trimmer.MarkMessages(options.cut_short));
  CR_RETURN_IF_ERROR(trimmer.CheckNoHoles());
  CR_RETURN_IF_ERROR(trimmer.CheckSomeAreKept());
  if (!options.cut_short) CR_RETURN_IF_ERROR(trimmer.CheckFewAreDropped());
  if (trimmer.excerpts_lie_apart()) {
    AddNote(
        workload.notes, NoteCode::kNoCommonStep,
        "The opCounts of the ranks' excerpts do not overlap, so the excerpts may be of different "
        "parts of the job. Their calls are paired by kind and size alone.");
  }
  const std::vector<GlobalRank> lacking = WithAlikeRanks(workload, trimmer.LackingRanks());
  const std::vector<std::vector<bool>> dropped = std::move(trimmer).TakeDropped();

  const int64_t count_before = workload.CallCount();
  std::vector<GlobalRank> trimmed_ranks;
  for (size_t index = 0; index < dropped.size(); ++index) {
    if (std::ranges::find(dropped[index], true) == dropped[index].end()) continue;
    RankTrace& trace = workload.ranks[index];
    trimmed_ranks.push_back(trace.rank);
    trace = WithoutOuterCalls(std::move(trace), dropped[index]);
  }
  if (trimmed_ranks.empty()) return workload;
  AddNote(workload.notes, NoteCode::kCallsTrimmed,
          fmt::format("The recordings start or stop at different calls. Of {} on all ranks, {} of "
                      "{} are left out, for want of partners{}.",
                      Counted(count_before, "call"), count_before - workload.CallCount(),
                      FormatRanks(WithAlikeRanks(workload, trimmed_ranks)),
                      lacking.empty() ? "" : " on " + FormatRanks(lacking)));
  return workload;
}

}  // namespace commreplay
