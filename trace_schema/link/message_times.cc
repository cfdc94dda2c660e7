#include "trace_schema/link/link.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "trace_schema/link/shared_link.h"

// Gloo's span of a send or receive runs from its posting until the wait for it returns. It begins
// with the time spent behind earlier messages, and shows the message's end only if the wait
// blocked.

namespace commreplay {
namespace {

// A wait for a message that has arrived seldom takes longer, Python and the profiler included.
constexpr Nanos kQuickWait = std::chrono::microseconds(250);
// Estimated ends decide which messages shared a link, and that in turn the estimates.
constexpr int kEstimateRounds = 6;

// One rank's send or receive, or batch. Times are on the job's clock.
struct HostMessage {
  CallRef ref;
  Bytes size{0};
  bool only_sends = true;
  TimeSpan recorded;
  // The part of that in which its data can have moved, or waited only for its partner.
  TimeSpan span;
  // The call before it on its communicator, as an index into the rank's calls.
  int32_t previous = kNoIndex;
  // The host's node that waits for it, and how long that waited.
  int32_t wait_node = kNoIndex;
  Nanos waited{0};
};

// The host's gaps and waits add up to the recorded time, which gives the length of each wait.
void MeasureWaits(const Program& program, std::map<int32_t, HostMessage>& messages) {
  Nanos now{0};
  for (int32_t index = 0; index < std::ssize(program.nodes); ++index) {
    const Node& node = program.nodes[index];
    if (node.is_call()) now = std::max(now, program.calls[node.call].issued);
    if (node.lane != kProgramHostLane) continue;
    for (const int32_t awaited : node.after) {
      const int32_t call = program.nodes[awaited].call;
      if (call == kNoIndex || !program.calls[call].work) continue;
      const Nanos waited = std::max(program.calls[call].work->end - now, Nanos(0));
      now += waited;
      if (const auto message = messages.find(call); message != messages.end()) {
        message->second.wait_node = index;
        message->second.waited = waited;
      }
    }
    now += node.duration;
  }
}

std::map<int32_t, HostMessage> ListHostMessages(const Workload& workload, const Matching& matching,
                                                int32_t rank) {
  const RankTrace& trace = workload.ranks[rank];
  std::map<int32_t, HostMessage> messages;
  if (!trace.program->timed || trace.inferred) return messages;
  std::map<int32_t, int32_t> last_on_communicator;
  for (int32_t index = 0; index < std::ssize(trace.calls()); ++index) {
    const Call& call = trace.calls()[index];
    if (!call.is_point_to_point() || !call.work ||
        workload.GroupOf(trace, call).fabric != Fabric::kHost) {
      continue;
    }
    HostMessage& message = messages[index];
    message.ref = {rank, index};
    message.recorded = {trace.origin + call.work->start, trace.origin + call.work->end};
    message.span = {message.recorded.start, message.recorded.start};
    for (const Op& op : call.ops) {
      message.size += std::max(op.input_bytes(), op.output_bytes());
      message.only_sends &= op.kind == Kind::kSend;
    }
    const int32_t communicator = matching.MatchOf(message.ref).communicator;
    message.previous = std::exchange(
        last_on_communicator.try_emplace(communicator, kNoIndex).first->second, index);
  }
  if (!messages.empty()) MeasureWaits(*trace.program, messages);
  return messages;
}

class MessageTimer {
 public:
  MessageTimer(const Workload& workload, const Matching& matching) : matching_(matching) {
    for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
      ranks_.push_back(ListHostMessages(workload, matching, rank));
    }
  }

  void Settle() {
    links_.resize(ranks_.size());
    for (int round = 0; round < kEstimateRounds; ++round) {
      seen_.clear();
      least_.clear();
      ForEach([&](const HostMessage& message) { Sample(message); });
      for (auto& [size, times] : seen_) std::ranges::sort(times);
      // A send is over no later than its receive, so the receives come first.
      for (const bool sends : {false, true}) {
        ForEach([&](HostMessage& message) {
          if (message.only_sends == sends) Narrow(message);
        });
      }
      for (size_t rank = 0; rank < ranks_.size(); ++rank) {
        std::vector<TimeSpan> transfers;
        for (const auto& [index, message] : ranks_[rank]) {
          transfers.push_back({std::min(Begun(message), message.span.end), message.span.end});
        }
        links_[rank] = SharedLink(transfers);
      }
    }
  }

  void Store(int32_t rank, RankTrace& trace) const {
    if (ranks_[rank].empty()) return;
    Program program = *trace.program;
    for (const auto& [index, message] : ranks_[rank]) {
      TimeSpan& work = *program.calls[index].work;
      const TimeSpan narrowed{message.span.start - trace.origin, message.span.end - trace.origin};
      // The rest of the wait was the host's own time.
      if (message.wait_node != kNoIndex) {
        program.nodes[message.wait_node].duration +=
            std::min(message.waited, work.end - narrowed.end);
      }
      work = narrowed;
    }
    trace.program = std::make_shared<const Program>(std::move(program));
  }

 private:
  template <typename Visit>
  void ForEach(Visit visit) {
    for (auto& messages : ranks_) {
      for (auto& [index, message] : messages) visit(message);
    }
  }

  const HostMessage* Find(CallRef ref) const {
    const auto found = ranks_[ref.rank].find(ref.call);
    return found == ranks_[ref.rank].end() ? nullptr : &found->second;
  }

  // When both ends had been posted, and the message before had passed.
  Nanos Begun(const HostMessage& message) const {
    Nanos begun = message.span.start;
    for (const MessageEnd& end : matching_.MessageEndsOf(message.ref)) {
      if (const HostMessage* partner = Find(end.partner)) {
        begun = std::max(begun, partner->recorded.start);
      }
    }
    return begun;
  }

  // Whether the wait blocked, so that the span ends when the message did. One that took a small
  // part of the span was more likely slow to return than just early enough to block.
  bool EndWasSeen(const HostMessage& message) const {
    const Nanos length = message.recorded.end - Begun(message);
    return message.waited >= std::min(std::max(kQuickWait, length / 10), length / 2);
  }

  void Sample(const HostMessage& message) {
    // A send ends as soon as the socket has taken its data.
    if (message.only_sends && PartnersEnd(message)) return;
    const Nanos time = links_[message.ref.rank].TimeAlone({Begun(message), message.recorded.end});
    if (time <= Nanos(0)) return;
    Nanos& least = least_.try_emplace(message.size, time).first->second;
    least = std::min(least, time);
    if (EndWasSeen(message)) seen_[message.size].push_back(time);
  }

  // The median of those of the size that were seen to end, or else the most that it can be.
  Nanos UsualTime(Bytes size) const {
    const auto median = [](const auto& entry) { return entry.second[entry.second.size() / 2]; };
    const auto larger = seen_.lower_bound(size);
    if (larger != seen_.end() && larger->first == size) return median(*larger);
    const auto least = least_.find(size);
    Nanos most = least == least_.end() ? Nanos(0) : least->second;
    if (larger != seen_.end()) most = std::min(most, median(*larger));
    if (larger == seen_.begin() || std::prev(larger)->first == Bytes(0)) return most;
    const auto& smaller = *std::prev(larger);
    const double ratio =
        static_cast<double>(size.value()) / static_cast<double>(smaller.first.value());
    const auto scaled = ratio * median(smaller);
    return scaled < most ? std::chrono::duration_cast<Nanos>(scaled) : most;
  }

  // When the last of its partners ended, if all have times.
  std::optional<Nanos> PartnersEnd(const HostMessage& message) const {
    std::optional<Nanos> last;
    for (const MessageEnd& end : matching_.MessageEndsOf(message.ref)) {
      const HostMessage* partner = Find(end.partner);
      if (partner == nullptr) return std::nullopt;
      last = std::max(last.value_or(Nanos::min()), partner->span.end);
    }
    return last;
  }

  void Narrow(HostMessage& message) {
    TimeSpan& span = message.span = message.recorded;
    if (const HostMessage* previous = Find({message.ref.rank, message.previous})) {
      span.start = std::clamp(previous->span.end, span.start, span.end);
    }
    const std::optional<Nanos> received = message.only_sends ? PartnersEnd(message) : std::nullopt;
    if (received) {
      span.end = std::clamp(*received, span.start, span.end);
    } else if (!EndWasSeen(message)) {
      const SharedLink& link = links_[message.ref.rank];
      span.end = std::min(span.end, link.EndOf(Begun(message), UsualTime(message.size)));
    }
  }

  const Matching& matching_;
  // By rank and call.
  std::vector<std::map<int32_t, HostMessage>> ranks_;
  std::vector<SharedLink> links_;
  // By size, and without sharing: the times of those that were seen to end, and the least of any.
  std::map<Bytes, std::vector<Nanos>> seen_;
  std::map<Bytes, Nanos> least_;
};

}  // namespace

Workload NarrowMessageTimes(Workload workload, const Matching& matching) {
  if (std::ranges::count(workload.groups, Fabric::kHost, &Group::fabric) == 0) return workload;
  MessageTimer timer(workload, matching);
  timer.Settle();
  for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    timer.Store(rank, workload.ranks[rank]);
  }
  return workload;
}

}  // namespace commreplay
