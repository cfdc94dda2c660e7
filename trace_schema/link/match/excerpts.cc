#include "trace_schema/link/match/excerpts.h"

#include <algorithm>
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
    // Calls that repeat fit at many shifts. None may serve to cut off a call on which ranks
    // disagree.
    const auto alike = [&](OpRef a, OpRef b) { return AreAlike(a, b); };
    const int64_t half = std::min(std::ssize(a_), std::ssize(b_)) / 2;
    if (const auto shift = LeastShift(alike, std::max(half + 1, CountFitting(alike, 0)))) {
      return *shift;
    }
    return CannotAlign();
  }

  // The places in `a` that have a partner.
  int64_t Begin(int64_t shift) const { return std::max<int64_t>(shift, 0); }
  int64_t End(int64_t shift) const { return std::min(std::ssize(a_), shift + std::ssize(b_)); }

 private:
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
        const int64_t pairs = End(shift) - Begin(shift);
        if (pairs < fewest) continue;
        const int64_t fitting = CountFitting(fits, shift);
        if (fitting == pairs) return shift;
        comparisons += fitting;
      }
    }
    return std::nullopt;
  }

  bool AreMostlyAlike(int64_t shift) const {
    int64_t alike = 0;
    for (int64_t place = Begin(shift); place < End(shift); ++place) {
      alike += AreAlike(a_[place], b_[place - shift]);
    }
    return 2 * alike >= End(shift) - Begin(shift);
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
    return InputError(
        "the excerpts of the ranks' logs cannot be aligned: {}, where {}. Lines are missing, or "
        "the "
        "ranks disagree on a call; give the whole log, from the start of the job",
        describe(a_[place]), describe(b_[place - shift]));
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
