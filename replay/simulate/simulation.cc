#include "replay/simulate/simulation.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace commreplay {
namespace {

// Serves its flows at equal rates.
class SharedPort {
 public:
  void Start(Nanos now, int32_t call, Nanos work) {
    AdvanceTo(now);
    flows_.push_back({work, call});
  }

  // Ends the flow that NextEnd spoke of, and returns its call.
  int32_t EndNext(Nanos now) {
    AdvanceTo(now);
    const auto next = std::ranges::min_element(flows_, {}, &Flow::left);
    const int32_t call = next->call;
    flows_.erase(next);
    return call;
  }

  std::optional<Nanos> NextEnd() const {
    if (flows_.empty()) return std::nullopt;
    return now_ + std::ranges::min_element(flows_, {}, &Flow::left)->left * std::ssize(flows_);
  }

 private:
  struct Flow {
    Nanos left{0};
    int32_t call = 0;
  };

  void AdvanceTo(Nanos now) {
    for (Flow& flow : flows_)
      flow.left = std::max(flow.left - (now - now_) / std::ssize(flows_), Nanos(0));
    now_ = now;
  }

  Nanos now_{0};
  absl::InlinedVector<Flow, 2> flows_;
};

class Simulator {
 public:
  Simulator(const CheckedJob& job, CostModel& costs, double scale)
      : job_(job),
        costs_(costs),
        scale_(scale),
        walk_(job.workload, job.matching),
        ports_(job.workload.ranks.size()) {}

  Walk Run() && {
    for (;;) {
      walk_.Advance([&](const Walk::Exchange& exchange) { Begin(exchange); });
      if (events_.empty()) return std::move(walk_);
      const Event event = events_.top();
      events_.pop();
      Handle(event);
    }
  }

 private:
  // A flow starts, or with no work a port's next flow may end.
  struct Event {
    Nanos time{0};
    CallRef call;
    int32_t port = 0;
    Nanos work{0};

    friend auto operator<=>(const Event&, const Event&) = default;
  };

  // What must end for a collective, or for one rank's batch, to be over.
  struct Pending {
    int32_t parts = 0;
    Nanos end = Nanos::min();
    // A message is over only when it has passed the ports of both ranks. These are the partners
    // whose own ports are through, and whether this call's are.
    absl::InlinedVector<CallRef, 1> waiting_partners;
    bool ports_are_through = false;
  };

  Nanos Scaled(Nanos time) const {
    return scale_ == 1 ? time : FromMicros(ToMicros(time) * scale_);
  }

  std::span<const CallRef> EndingTogether(const CallRef& call) const {
    return CallAt(job_.workload, call).is_point_to_point()
               ? std::span(&call, 1)
               : job_.matching.ParticipantsOf(job_.matching.MatchOf(call));
  }

  void Begin(const Walk::Exchange& exchange) {
    const Cost cost = costs_.CostOf(exchange.call);
    const Nanos start =
        (costs_.LeavesEarly(exchange.call) ? exchange.arrived : exchange.all_arrived) +
        Scaled(cost.fixed);
    if (!costs_.uses_ports()) return walk_.Finish(exchange.call, start);
    const std::span<const CallRef> together = EndingTogether(exchange.call);
    Pending& pending =
        pending_.try_emplace(Key(together.front()), Pending{static_cast<int32_t>(together.size())})
            .first->second;
    for (int32_t port = 0; port < kPortCount; ++port) {
      const Nanos work = Scaled(cost.on_port[port]);
      if (work == Nanos(0)) continue;
      ++pending.parts;
      events_.push({start, exchange.call, port, work});
    }
    EndPart(exchange.call, start);
  }

  void Handle(const Event& event) {
    SharedPort& port = ports_[event.call.rank][event.port];
    if (event.work > Nanos(0)) {
      port.Start(event.time, event.call.call, event.work);
    } else if (port.NextEnd() == event.time) {
      EndPart({event.call.rank, port.EndNext(event.time)}, event.time);
    } else {
      return;
    }
    if (const std::optional<Nanos> next = port.NextEnd())
      events_.push({*next, event.call, event.port});
  }

  void EndPart(const CallRef& call, Nanos time) {
    const std::span<const CallRef> together = EndingTogether(call);
    Pending& pending = pending_.at(Key(together.front()));
    pending.end = std::max(pending.end, time);
    if (--pending.parts > 0) return;
    const Nanos end = pending.end;
    const auto waiting = std::exchange(pending.waiting_partners, {});
    if (!std::exchange(pending.ports_are_through, true) && together.size() == 1)
      WaitForPartners(call, pending);
    if (pending.parts == 0) {
      for (const CallRef member : together) walk_.Finish(member, end);
      pending_.erase(Key(together.front()));
    }
    for (const CallRef partner : waiting) EndPart(partner, end);
  }

  void WaitForPartners(CallRef call, Pending& pending) {
    for (const MessageEnd& end : job_.matching.MessageEndsOf(call)) {
      const auto partner = pending_.find(Key(end.partner));
      if (partner == pending_.end() || partner->second.ports_are_through) continue;
      partner->second.waiting_partners.push_back(call);
      ++pending.parts;
    }
  }

  static std::pair<int32_t, int32_t> Key(CallRef call) { return {call.rank, call.call}; }

  const CheckedJob& job_;
  CostModel& costs_;
  const double scale_;
  Walk walk_;
  std::vector<std::array<SharedPort, kPortCount>> ports_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, Pending> pending_;
};

}  // namespace

Walk Simulate(const CheckedJob& job, CostModel& costs, double scale) {
  return Simulator(job, costs, scale).Run();
}

Walk SimulateFreeCommunication(const CheckedJob& job, const CostModel& costs) {
  Walk walk(job.workload, job.matching);
  walk.Advance([&](const Walk::Exchange& exchange) {
    walk.Finish(exchange.call,
                costs.LeavesEarly(exchange.call) ? exchange.arrived : exchange.all_arrived);
  });
  return walk;
}

}  // namespace commreplay
