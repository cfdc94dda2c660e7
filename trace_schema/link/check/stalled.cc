#include "trace_schema/link/check/checks.h"

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "trace_schema/link/check/wait_graph.h"
#include "trace_schema/link/link.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// Puts a Stall into sentences, the surest cause first.
class StallReport {
 public:
  // Waits can be followed even if CompleteCalls refused the workload.
  StallReport(const Workload& workload, bool calls_completed)
      : workload_(workload), calls_completed_(calls_completed), stall_(FollowWaits(workload)) {}

  std::string Text() && {
    SayNeverArrived();
    SayStragglers();
    SayCycle();
    SayWithoutDump();
    SayNeverEnded();
    SayDumpedEarly();
    SayChain();
    SayRanksAssumed();
    return std::move(text_);
  }

 private:
  template <typename... Args>
  void Say(fmt::format_string<Args...> format, Args&&... args) {
    std::string sentence = fmt::format(format, std::forward<Args>(args)...);
    sentence.front() = absl::ascii_toupper(sentence.front());
    text_ += sentence + ". ";
  }

  template <typename T>
  static std::span<const T> Examples(const std::vector<T>& all, size_t most = 2) {
    return std::span(all).first(std::min(all.size(), most));
  }

  GlobalRank Number(int32_t rank) const { return workload_.ranks[rank].rank; }

  std::string Named(std::span<const RankWait> waits) const {
    std::set<GlobalRank> ranks;
    for (const RankWait& wait : waits) ranks.insert(Number(wait.rank));
    return FormatRanks(std::vector(ranks.begin(), ranks.end()));
  }

  std::string What(CallRef call) const {
    return DescribeCall(workload_, workload_.ranks[call.rank], call.call);
  }

  void SayWait(const RankWait& wait) {
    Say("rank {} waits for {} in {}", Number(wait.call.rank), Describe(workload_.ranks[wait.rank]),
        What(wait.call));
  }

  void SayNeverArrived() {
    const std::vector<RankWait>& waits = stall_.never_arrived;
    if (waits.empty()) return;
    Say("{} never arrived, with no call of {} own outstanding, so look at what {} doing",
        Named(waits), waits.size() == 1 ? "its" : "their",
        waits.size() == 1 ? "it was" : "they were");
    for (const RankWait& wait : Examples(waits)) SayWait(wait);
  }

  void SayStragglers() {
    if (stall_.stragglers.empty()) return;
    std::vector<GlobalRank> ranks;
    for (const Straggler& each : stall_.stragglers) ranks.push_back(Number(each.call.rank));
    Say("{} {} behind the others, as after a fault of the GPU or in a dump that was taken earlier",
        FormatRanks(ranks), ranks.size() == 1 ? "is" : "are");
    for (const Straggler& each : Examples(stall_.stragglers)) {
      Say("{} is still in {}, which rank {} has finished",
          Describe(workload_.ranks[each.call.rank]), What(each.call), Number(each.finished_by));
      if (!each.awaited_in) continue;
      Say("rank {} waits for it in {}", Number(each.awaited_in->rank), What(*each.awaited_in));
    }
  }

  // A dump of the unfinished calls alone does not show how far its rank is in the other groups.
  bool MayHaveFinished(const RankWait& wait) const {
    const RankTrace& awaited = workload_.ranks[wait.rank];
    const int32_t group =
        workload_.ranks[wait.call.rank].MembershipOf(CallAt(workload_, wait.call)).group;
    return std::ranges::all_of(awaited.calls(), [&](const Call& call) {
      return call.unfinished && awaited.MembershipOf(call).group != group;
    });
  }

  void SayCycle() {
    constexpr size_t kMostWaits = 4;
    if (stall_.cycle.empty()) return;
    Say("{} wait for each other in different calls, which they must issue in one order",
        Named(stall_.cycle));
    for (const RankWait& wait : Examples(stall_.cycle, kMostWaits)) SayWait(wait);
    if (DumpsAreWhole(workload_) || std::ranges::none_of(stall_.cycle, [&](const RankWait& wait) {
          return MayHaveFinished(wait);
        })) {
      return;
    }
    Say("the dumps list only unfinished calls, so one of these ranks may instead be stuck in a "
        "call "
        "that the others have finished");
  }

  void SayWithoutDump() {
    if (!stall_.lacks_dump) return;
    const bool is_one = stall_.without_dump.size() == 1;
    Say("there is no dump of {}, which may have died or stopped, so look at {} or add {}",
        FormatRanks(stall_.without_dump), is_one ? "its log" : "their logs",
        is_one ? "its dump" : "their dumps");
    Say("rank {} needs {} in {}", Number(stall_.lacks_dump->rank), is_one ? "it" : "such a rank",
        What(*stall_.lacks_dump));
  }

  // An all_to_all without its splits can be compared only by its kind.
  absl::Status Compare(std::span<const CallRef> members) const {
    const auto call = [&](CallRef ref) -> const Call& { return CallAt(workload_, ref); };
    const auto is_all_to_all = [](const Call& each) { return each.ops[0].kind == Kind::kAllToAll; };
    if (!calls_completed_ || call(members.front()).is_point_to_point() ||
        (std::ranges::all_of(members, is_all_to_all, call) &&
         std::ranges::any_of(members, &Call::splits_unrecorded, call))) {
      return absl::OkStatus();
    }
    return CheckCollective(workload_, members);
  }

  void SayNeverEnded() {
    std::vector<CallRef> calls;
    for (const std::vector<CallRef>& members : stall_.never_ended) {
      if (const absl::Status mismatch = Compare(members); !mismatch.ok()) {
        return Say("{}", Message(mismatch));
      }
      // A message may be in one batch with another, whose cause has been given.
      if (!text_.empty() && CallAt(workload_, members.front()).is_point_to_point()) continue;
      calls.push_back(members.front());
    }
    for (const CallRef call : Examples(calls)) {
      Say("rank {} is in {}, for which no rank is seen to be late", Number(call.rank), What(call));
    }
    if (!calls.empty()) Say("such a call was either in flight, or stuck in the network or library");
  }

  void SayDumpedEarly() {
    const std::vector<RankWait>& waits = stall_.dumped_early;
    if (waits.empty()) return;
    Say("{} went on after being dumped, so the dumps do not show where {} stopped, if at all",
        Named(waits), waits.size() == 1 ? "it" : "they");
    SayWait(waits.front());
  }

  // A chain of one wait says nothing new.
  void SayChain() {
    constexpr size_t kMostWaits = 3;
    const std::vector<RankWait>& chain = stall_.chain;
    if (chain.size() < 2) return;
    std::string waits = fmt::format("rank {}", Number(chain.front().call.rank));
    for (const RankWait& wait : Examples(chain, kMostWaits)) {
      waits += fmt::format("{} waits in {}, for rank {}", &wait == &chain.front() ? "" : ", which",
                           What(wait.call), Number(wait.rank));
    }
    if (chain.size() > kMostWaits) {
      waits += fmt::format(", and so on to rank {}", Number(chain.back().rank));
    }
    Say("others are held up in turn: {}", waits);
  }

  void SayRanksAssumed() {
    if (!HasNote(workload_.notes, NoteCode::kRankAssumed)) return;
    Say("some files do not show their ranks and were merely numbered in order, so the ranks named "
        "here may be the wrong ones; put \"rank-N\" in each file's name");
  }

  const Workload& workload_;
  const bool calls_completed_;
  const Stall stall_;
  std::string text_;
};

// By rank and call. A collective that is unfinished on one member counts as unfinished on all, so
// that leaving it out makes no hole.
std::vector<std::vector<bool>> MarkUnfinished(const Workload& workload) {
  std::set<std::pair<int32_t, int64_t>> collectives;
  for (const RankTrace& trace : workload.ranks) {
    for (const Call& call : trace.calls()) {
      if (!call.unfinished || !call.sequence) continue;
      collectives.emplace(trace.MembershipOf(call).group, *call.sequence);
    }
  }
  std::vector<std::vector<bool>> marks;
  for (const RankTrace& trace : workload.ranks) {
    std::vector<bool>& of_rank = marks.emplace_back();
    for (const Call& call : trace.calls()) {
      of_rank.push_back(call.unfinished ||
                        (call.sequence &&
                         collectives.contains({trace.MembershipOf(call).group, *call.sequence})));
    }
  }
  return marks;
}

// "ranks 0-2 had 3 calls unfinished".
std::string CountUnfinished(const Workload& workload) {
  int64_t total = 0;
  std::vector<GlobalRank> ranks;
  for (const RankTrace& trace : workload.ranks) {
    const int64_t count = std::ranges::count_if(trace.calls(), &Call::unfinished);
    total += count;
    if (count > 0) ranks.push_back(trace.rank);
  }
  return fmt::format("{} had {} unfinished", FormatRanks(ranks), Counted(total, "call"));
}

}  // namespace

absl::StatusOr<Workload> KeepFinishedCalls(Workload workload, bool salvage) {
  const auto has_unfinished = [](const RankTrace* trace) {
    return std::ranges::any_of(trace->calls(), &Call::unfinished);
  };
  if (std::ranges::none_of(workload.DistinctPrograms(), has_unfinished)) return workload;
  const std::string unfinished = CountUnfinished(workload);
  const std::vector<std::vector<bool>> marks = MarkUnfinished(workload);
  const bool some_finished = std::ranges::any_of(marks, [](const std::vector<bool>& calls) {
    return std::ranges::find(calls, false) != calls.end();
  });
  if (!salvage || !some_finished) {
    const absl::StatusOr<Workload> completed = CompleteCalls(workload);
    return InputError("the job hung, or was still running: {}. {}{}", unfinished,
                      StallReport(completed.ok() ? *completed : workload, completed.ok()).Text(),
                      some_finished
                          ? "To replay only the calls that finished, add --salvage"
                          : "The dumps list no call that finished, so there is nothing to replay");
  }
  for (size_t rank = 0; rank < marks.size(); ++rank) {
    RankTrace& trace = workload.ranks[rank];
    trace = WithoutCalls(std::move(trace), marks[rank], DroppedTime::kRemoved);
  }
  AddNote(workload.notes, NoteCode::kJobHung,
          fmt::format("The job hung, or was still running: {}. Only the calls that "
                      "finished are kept.",
                      unfinished));
  return workload;
}

}  // namespace commreplay
