#include "replay/simulate/simulation.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "absl/container/node_hash_map.h"
#include "replay/simulate/event_queue.h"
#include "trace_schema/model/folding.h"

namespace commreplay {
namespace {

// What must end for a collective, or for one rank's batch, to be over.
struct Pending {
  // A collective's first member.
  CallRef call;
  int32_t match = 0;
  int32_t parts = 0;
  Nanos end = Nanos::min();
  // A message is over only when it has passed the ports of both ranks. These are the partners
  // whose own ports are through, and whether this call's are.
  absl::InlinedVector<Pending*, 1> waiting_partners;
  bool ports_are_through = false;
  bool ends_alone = false;
};

// Serves its flows at equal rates.
class SharedPort {
 public:
  void Start(Nanos now, Pending& owner, Nanos work) {
    AdvanceTo(now);
    const Nanos done_at = served_ + work;
    flows_.insert(std::ranges::lower_bound(flows_, done_at, std::greater(), &Flow::done_at),
                  {done_at, &owner});
  }

  // Ends the flow that NextEnd spoke of.
  Pending& EndNext(Nanos now) {
    AdvanceTo(now);
    Pending& owner = *flows_.back().owner;
    flows_.pop_back();
    return owner;
  }

  std::optional<Nanos> NextEnd() const {
    if (flows_.empty()) return std::nullopt;
    return now_ + std::max(flows_.back().done_at - served_, Nanos(0)) * std::ssize(flows_);
  }

 private:
  struct Flow {
    // In terms of `served_`.
    Nanos done_at{0};
    Pending* owner = nullptr;
  };

  void AdvanceTo(Nanos now) {
    if (!flows_.empty()) served_ += (now - now_) / std::ssize(flows_);
    now_ = now;
  }

  Nanos now_{0};
  // What a flow would have been given, had it always been there.
  Nanos served_{0};
  // The next to end comes last.
  absl::InlinedVector<Flow, 2> flows_;
};

// A flow starts, or with no work a port's next flow may end.
struct Event {
  Nanos time{0};
  CallRef call;
  int32_t port = 0;
  Nanos work{0};
  Pending* owner = nullptr;

  friend bool operator<(const Event& a, const Event& b) {
    return std::tie(a.time, a.call, a.port, a.work) < std::tie(b.time, b.call, b.port, b.work);
  }
};

class Simulator {
 public:
  Simulator(const CheckedJob& job, const Workload& gaps, CostModel& costs, double scale,
            double host_cut)
      : job_(job),
        costs_(costs),
        scale_(scale),
        walk_(gaps, job.matching, host_cut),
        ports_(job.workload.ranks.size()) {}

  Walk Run() && {
    for (;;) {
      walk_.Advance([&](const Walk::Exchange& exchange) { Begin(exchange); });
      if (events_.empty()) return std::move(walk_);
      Handle(events_.Pop());
    }
  }

 private:
  Nanos Scaled(Nanos time) const {
    return scale_ == 1 ? time : FromMicros(ToMicros(time) * scale_);
  }

  std::span<const CallRef> EndingTogether(const Pending& pending) const {
    return pending.ends_alone || CallAt(job_.workload, pending.call).is_point_to_point()
               ? std::span(&pending.call, 1)
               : job_.matching.ParticipantsOf(job_.matching.matches[pending.match]);
  }

  void Begin(const Walk::Exchange& exchange) {
    const Cost cost = costs_.CostOf(exchange.call);
    const Nanos start =
        (costs_.LeavesEarly(exchange.call) ? exchange.arrived : exchange.all_arrived) +
        Scaled(cost.fixed);
    if (!costs_.uses_ports() || (cost.ends_alone && cost.on_port == Cost().on_port)) {
      return walk_.Finish(exchange.call, start);
    }
    Pending fresh{.call = exchange.call, .match = exchange.match, .ends_alone = cost.ends_alone};
    const std::span<const CallRef> together = EndingTogether(fresh);
    fresh.call = together.front();
    fresh.parts = static_cast<int32_t>(together.size());
    Pending& pending = pending_.try_emplace(Key(fresh.call), fresh).first->second;
    for (int32_t port = 0; port < kPortCount; ++port) {
      const Nanos work = Scaled(cost.on_port[port]);
      if (work == Nanos(0)) continue;
      ++pending.parts;
      events_.Push({start, exchange.call, port, work, &pending});
    }
    EndPart(pending, start);
  }

  void Handle(const Event& event) {
    SharedPort& port = ports_[event.call.rank][event.port];
    if (event.work > Nanos(0)) {
      port.Start(event.time, *event.owner, event.work);
    } else if (port.NextEnd() == event.time) {
      EndPart(port.EndNext(event.time), event.time);
    } else {
      return;
    }
    if (const std::optional<Nanos> next = port.NextEnd())
      events_.Push({*next, event.call, event.port});
  }

  void EndPart(Pending& pending, Nanos time) {
    pending.end = std::max(pending.end, time);
    if (--pending.parts > 0) return;
    const CallRef call = pending.call;
    const std::span<const CallRef> together = EndingTogether(pending);
    const Nanos end = pending.end;
    const auto waiting = std::exchange(pending.waiting_partners, {});
    if (!std::exchange(pending.ports_are_through, true) && together.size() == 1 &&
        !pending.ends_alone) {
      WaitForPartners(pending);
    }
    if (pending.parts == 0) {
      for (const CallRef member : together) walk_.Finish(member, end);
      pending_.erase(Key(call));
    }
    for (Pending* partner : waiting) EndPart(*partner, end);
  }

  void WaitForPartners(Pending& pending) {
    for (const MessageEnd& end : job_.matching.MessageEndsOf(pending.call)) {
      const auto partner = pending_.find(Key(end.partner));
      if (partner == pending_.end() || partner->second.ports_are_through) continue;
      partner->second.waiting_partners.push_back(&pending);
      ++pending.parts;
    }
  }

  static std::pair<int32_t, int32_t> Key(CallRef call) { return {call.rank, call.call}; }

  const CheckedJob& job_;
  CostModel& costs_;
  const double scale_;
  Walk walk_;
  std::vector<std::array<SharedPort, kPortCount>> ports_;
  EventQueue<Event> events_;
  absl::node_hash_map<std::pair<int32_t, int32_t>, Pending> pending_;
};

}  // namespace

Walk Simulate(const CheckedJob& job, CostModel& costs, double scale, double host_cut) {
  return SimulateWithGaps(job, job.workload, costs, scale, host_cut);
}

Walk SimulateWithGaps(const CheckedJob& job, const Workload& gaps, CostModel& costs, double scale,
                      double host_cut) {
  return Simulator(job, gaps, costs, scale, host_cut).Run();
}

StepLengths StepsOf(const Workload& workload, const Walk& finished) {
  StepLengths lengths;
  for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    lengths.AddRank(workload.ranks[rank].program->steps, finished.SpansOfSteps(rank),
                    WeightOfRank(workload, rank));
  }
  return lengths;
}

Walk SimulateFreeCommunication(const CheckedJob& job, const CostModel& costs, double host_cut) {
  Walk walk(job.workload, job.matching, host_cut);
  walk.Advance([&](const Walk::Exchange& exchange) {
    walk.Finish(exchange.call,
                costs.LeavesEarly(exchange.call) ? exchange.arrived : exchange.all_arrived);
  });
  return walk;
}

}  // namespace commreplay
