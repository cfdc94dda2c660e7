#include "trace_schema/link/match/excerpts.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>
#include <span>

#include "trace_schema/link/match/reconcile.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Two ranks' lists of the same calls, or the two ends of a route. At a *shift* of k, the first call
// of `b` is call k of `a`.
class ExcerptPair {
 public:
  ExcerptPair(const Workload& workload, std::span<const OpRef> a, std::span<const OpRef> b)
      : workload_(workload), a_(a), b_(b) {}

  absl::StatusOr<int64_t> FindShift() const {
    const auto is_counted = [&](OpRef ref) { return OpCountOf(ref).has_value(); };
    if (std::ranges::any_of(a_, is_counted)) {
      const auto same_count = [&](OpRef a, OpRef b) { return OpCountOf(a) == OpCountOf(b); };
      const auto same = [&](OpRef a, OpRef b) { return same_count(a, b) && AreAlike(a, b); };
      if (const auto shift = LeastShift(same, 1)) return *shift;
      // Then the ranks disagree on a call, which matching reports.
      if (const auto shift = LeastShift(same_count, 1); shift && AreMostlyAlike(*shift)) {
        return *shift;
      }
    }
    const auto alike = [&](OpRef a, OpRef b) { return AreAlike(a, b); };
    const int64_t half = std::min(std::ssize(a_), std::ssize(b_)) / 2;
    if (const auto shift = LeastShift(alike, half + 1); shift && !MayHideFault(*shift)) {
      return *shift;
    }
    return CannotAlign();
  }

  // The places in `a` that have a partner.
  int64_t Begin(int64_t shift) const { return std::max<int64_t>(shift, 0); }
  int64_t End(int64_t shift) const { return std::min(std::ssize(a_), shift + std::ssize(b_)); }

 private:
  int64_t Pairs(int64_t shift) const { return End(shift) - Begin(shift); }
  std::optional<int64_t> OpCountOf(OpRef ref) const { return CallAt(workload_, ref.call).sequence; }

  bool AreAlike(OpRef a, OpRef b) const {
    const Op& own = OpAt(workload_, a);
    const Op& other = OpAt(workload_, b);
    if (IsPointToPoint(own.kind)) return own.input_bytes() == other.output_bytes();
    // The other side of a gather or scatter is empty but on the root.
    const bool same_size =
        own.kind == Kind::kScatter ? own.output == other.output : own.input == other.input;
    return own.kind == other.kind && own.type == other.type &&
           (own.splits || other.splits || same_size);
  }

  // How many pairs fit before the first that does not.
  template <typename Fits>
  int64_t CountFitting(Fits fits, int64_t shift) const {
    int64_t place = Begin(shift);
    while (place < End(shift) && fits(a_[place], b_[place - shift])) ++place;
    return place - Begin(shift);
  }

  // The shift nearest to 0 at which all pairs fit, and there are at least `fewest`.
  template <typename Fits>
  std::optional<int64_t> LeastShift(Fits fits, int64_t fewest) const {
    // The search can take the product of the lengths.
    constexpr int64_t kMostComparisons = 200'000'000;
    int64_t comparisons = 0;
    const int64_t furthest = std::max(std::ssize(a_), std::ssize(b_));
    for (int64_t distance = 0; distance < furthest && comparisons < kMostComparisons; ++distance) {
      for (const int64_t shift : {distance, -distance}) {
        const int64_t pairs = Pairs(shift);
        if (pairs < fewest) continue;
        const int64_t fitting = CountFitting(fits, shift);
        if (fitting == pairs) return shift;
        comparisons += fitting;
      }
    }
    return std::nullopt;
  }

  int64_t CountAlike(int64_t shift) const {
    int64_t alike = 0;
    for (int64_t place = Begin(shift); place < End(shift); ++place) {
      alike += AreAlike(a_[place], b_[place - shift]);
    }
    return alike;
  }

  bool AreMostlyAlike(int64_t shift) const { return 2 * CountAlike(shift) >= Pairs(shift); }

  // Calls that repeat fit at many shifts, and one of those may do no more than cut off a call on
  // which the ranks disagree. So a shift must explain the lists better than each lesser one.
  bool MayHideFault(int64_t shift) const {
    if (shift == 0) return false;
    // One call that is out of order spoils two pairs, and among equal calls looks like a shift.
    if (a_.size() == b_.size()) {
      const int64_t unlike = Pairs(0) - CountAlike(0);
      if (unlike <= 2 && 2 * unlike < Pairs(0)) return true;
    }
    for (int64_t rival = 1 - std::abs(shift); rival < std::abs(shift); ++rival) {
      if (Pairs(rival) < Pairs(shift)) continue;
      if (CutsOffEachDisagreement(shift, rival) || FitsBetterWithExtraCall(shift, rival)) {
        return true;
      }
    }
    return false;
  }

  // Whether `rival` pairs as many calls, and `shift` loses a call of each pair that differs there.
  bool CutsOffEachDisagreement(int64_t shift, int64_t rival) const {
    const auto is_kept = [&](int64_t place) { return place >= Begin(shift) && place < End(shift); };
    int64_t to_spare = Pairs(rival) - Pairs(shift);
    for (int64_t place = Begin(rival); place < End(rival); ++place) {
      if (AreAlike(a_[place], b_[place - rival])) continue;
      if (--to_spare < 0 || (is_kept(place) && is_kept(place - rival + shift))) return false;
    }
    return true;
  }

  // Whether `rival` pairs more calls than `shift` once a call inside one list is passed over.
  bool FitsBetterWithExtraCall(int64_t shift, int64_t rival) const {
    const auto alike = [&](OpRef a, OpRef b) { return AreAlike(a, b); };
    const int64_t before = CountFitting(alike, rival);
    if (before == 0 || before == Pairs(rival)) return false;
    const auto rest_fits = [&](std::span<const OpRef> a, std::span<const OpRef> b) {
      const int64_t after = std::min(std::ssize(a), std::ssize(b));
      return before + after > Pairs(shift) &&
             std::ranges::equal(a.first(after), b.first(after), alike);
    };
    const std::span<const OpRef> a = a_.subspan(Begin(rival) + before);
    const std::span<const OpRef> b = b_.subspan(Begin(rival) + before - rival);
    return rest_fits(a.subspan(1), b) || rest_fits(a, b.subspan(1));
  }

  // Names the first calls that differ, counting from the first opCount that both have.
  absl::Status CannotAlign() const {
    const auto place_of = [&](std::span<const OpRef> list, OpRef other) {
      const auto found =
          std::ranges::find(list, OpCountOf(other), [&](OpRef ref) { return OpCountOf(ref); });
      return found == list.end() ? 0 : found - list.begin();
    };
    const int64_t in_a = place_of(a_, b_.front());
    const int64_t shift = in_a > 0 ? in_a : -place_of(b_, a_.front());
    const int64_t fitting = CountFitting([&](OpRef a, OpRef b) { return AreAlike(a, b); }, shift);
    const int64_t place = std::min(Begin(shift) + fitting, End(shift) - 1);
    const auto describe = [&](OpRef ref) {
      const RankTrace& trace = workload_.ranks[ref.call.rank];
      return fmt::format("{} has {}", Describe(trace),
                         DescribeCall(workload_, trace, ref.call.call));
    };
    const auto ends_before = [&](std::span<const OpRef> one, std::span<const OpRef> other) {
      return OpCountOf(one.back()) && OpCountOf(one.back()) < OpCountOf(other.front());
    };
    return InputError(
        "the excerpts of the ranks' logs cannot be aligned: {}, where {}. {}; give the whole log, "
        "from the start of the job and with NCCL's INIT lines",
        describe(a_[place]), describe(b_[place - shift]),
        ends_before(a_, b_) || ends_before(b_, a_)
            ? "Their opCounts do not overlap"
            : "Lines are missing, or the ranks disagree on a call");
  }

  const Workload& workload_;
  const std::span<const OpRef> a_;
  const std::span<const OpRef> b_;
};

std::vector<OpRef> FirstOpsOf(const MemberCalls& member) {
  std::vector<OpRef> ops;
  for (const int32_t call : member.calls) ops.push_back({{member.rank, call}});
  return ops;
}

}  // namespace

absl::StatusOr<std::vector<int64_t>> AlignExcerpts(const Workload& workload,
                                                   const std::vector<MemberCalls>& members) {
  const std::vector<OpRef> longest = FirstOpsOf(*std::ranges::max_element(
      members, {}, [](const MemberCalls& member) { return member.calls.size(); }));
  std::vector<int64_t> starts;
  for (const MemberCalls& member : members) {
    const std::vector<OpRef> own = FirstOpsOf(member);
    CR_ASSIGN_OR_RETURN(starts.emplace_back(), ExcerptPair(workload, longest, own).FindShift());
  }
  return starts;
}

bool OpCountsOverlap(const Workload& workload, const std::vector<MemberCalls>& members) {
  int64_t latest_start = 0;
  int64_t earliest_end = std::numeric_limits<int64_t>::max();
  for (const MemberCalls& member : members) {
    const std::optional<int64_t> first =
        CallAt(workload, {member.rank, member.calls.front()}).sequence;
    const std::optional<int64_t> last =
        CallAt(workload, {member.rank, member.calls.back()}).sequence;
    if (!first || !last || *last < *first) continue;
    latest_start = std::max(latest_start, *first);
    earliest_end = std::min(earliest_end, *last);
  }
  return latest_start <= earliest_end;
}

absl::Status MarkMessagesOutsideExcerpts(const Workload& workload,
                                         std::vector<std::vector<bool>>& dropped) {
  const auto keep_only = [&](const std::vector<OpRef>& side, int64_t begin, int64_t end) {
    for (int64_t place = 0; place < std::ssize(side); ++place) {
      const CallRef call = side[place].call;
      if (place < begin || place >= end) dropped[call.rank][call.call] = true;
    }
  };
  for (const RouteOps& route : RecordedRoutes(workload)) {
    const ExcerptPair pair(workload, route.sends, route.receives);
    int64_t shift = 0;
    if (!route.sends.empty() && !route.receives.empty()) {
      CR_ASSIGN_OR_RETURN(shift, pair.FindShift());
    }
    keep_only(route.sends, pair.Begin(shift), pair.End(shift));
    keep_only(route.receives, pair.Begin(shift) - shift, pair.End(shift) - shift);
  }
  return absl::OkStatus();
}

}  // namespace commreplay
