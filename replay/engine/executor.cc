#include "replay/engine/executor.h"

#include <sys/prctl.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;
using Time = Clock::time_point;

// A core of one's own is kept busy well ahead of a call, as the job's computation kept it.
constexpr Nanos kWakeMargin = 2ms;
constexpr Nanos kCrowdedWakeMargin = 100us;
constexpr Nanos kLongestSleep = 100ms;
// Asking a GPU about its calls is not free, and only the watchdog wants to know.
constexpr Nanos kMarkingPeriod = 50ms;

Backend* Unmarked(const Executor::Backends& backends) {
  for (Backend* backend : {backends.device, backends.host}) {
    if (backend != nullptr && !backend->MarksOwnCalls()) return backend;
  }
  return nullptr;
}

}  // namespace

Executor::Executor(const RankPlan& plan, Backends backends, ControlPlane& world, CallBoard& board,
                   bool crowded)
    : plan_(plan),
      world_(world),
      board_(board),
      unmarked_(Unmarked(backends)),
      time_calls_(backends.time_calls),
      delegates_host_lane_(backends.device != nullptr && backends.device->PlaysHostLane()),
      // A GPU library has threads of its own, which may be bound to this core.
      yields_(crowded || unmarked_ != nullptr),
      wake_margin_(crowded ? kCrowdedWakeMargin : kWakeMargin),
      last_nodes_(plan.lanes.size(), kNoIndex),
      spans_(plan.nodes.size()) {
  if (backends.device != nullptr) backends_.push_back(backends.device);
  if (backends.host != nullptr && backends.host != backends.device) {
    backends_.push_back(backends.host);
  }
  for (const Fabric fabric : plan.lanes) {
    lane_backends_.push_back(fabric == Fabric::kDevice ? backends.device : backends.host);
  }
  if (delegates_host_lane_) lane_backends_[kHostLane] = backends.device;
  for (const Backend* backend : lane_backends_) {
    lead_times_.push_back(backend == nullptr ? Nanos(0) : backend->LeadTime());
  }
  for (int32_t index = 0; index < plan.nodes.size(); ++index) {
    if (plan.nodes[index].lane != kHostLane) last_nodes_[plan.nodes[index].lane] = index;
  }
  // By default a sleep may last 50 us longer than asked.
  prctl(PR_SET_TIMERSLACK, 1000UL);
}

[[gnu::flatten]] absl::Status Executor::Play(Time origin) {
  origin_ = origin;
  host_time_ = origin + plan_.start_offset;
  next_marking_ = origin + kMarkingPeriod;
  for (int32_t index = 0; index < plan_.nodes.size(); ++index) CR_RETURN_IF_ERROR(PlayNode(index));
  for (const int32_t node : last_nodes_) {
    if (node != kNoIndex) CR_RETURN_IF_ERROR(WaitForNode(node));
  }
  CR_RETURN_IF_ERROR(WaitUntil(host_time_));
  board_.Reach(static_cast<int32_t>(plan_.nodes.size()));
  return absl::OkStatus();
}

absl::Status Executor::PlayNode(int32_t index) {
  const auto is_barrier = [&](int32_t node) {
    return plan_.nodes[node].action == PlanNode::Action::kBarrier;
  };
  if (plan_.nodes[index].lane == kHostLane && (!delegates_host_lane_ || is_barrier(index))) {
    return PlayHostNode(index);
  }
  CR_RETURN_IF_ERROR(HandOver(index));
  const bool ends_stretch = index + 1 == plan_.nodes.size() || is_barrier(index + 1);
  return delegates_host_lane_ && ends_stretch ? WaitForNode(index) : absl::OkStatus();
}

absl::Status Executor::HandOver(int32_t index) {
  const int32_t lane = plan_.nodes[index].lane;
  Backend* backend = lane_backends_[lane];
  const Time due = host_time_ - lead_times_[lane];
  if (known_time_ < due) CR_RETURN_IF_ERROR(WaitUntil(due));
  if (backend == unmarked_) CR_RETURN_IF_ERROR(MarkFinishedCallsIfDue());
  board_.Reach(index);
  board_.SetIssuing(backend == unmarked_);
  absl::Status status = backend->Submit(index, host_time_);
  board_.SetIssuing(false);
  return status;
}

absl::Status Executor::PlayHostNode(int32_t index) {
  const PlanNode& node = plan_.nodes[index];
  for (const int32_t earlier : node.after) CR_RETURN_IF_ERROR(WaitForNode(earlier));
  spans_[index].start = host_time_ - origin_;
  if (node.action == PlanNode::Action::kBarrier) {
    CR_RETURN_IF_ERROR(WaitUntil(host_time_));
    board_.Reach(index);
    CR_RETURN_IF_ERROR(WaitForAllRanks());
  } else if (node.action == PlanNode::Action::kUntil) {
    host_time_ = std::max(host_time_, origin_ + node.duration);
  } else {
    host_time_ += node.duration;
  }
  spans_[index].end = host_time_ - origin_;
  return absl::OkStatus();
}

absl::Status Executor::WaitUntil(Time time) {
  while ((known_time_ = Clock::now()) < time) CR_RETURN_IF_ERROR(Idle(time));
  return absl::OkStatus();
}

absl::Status Executor::WaitForNode(int32_t node) {
  Backend& backend = *lane_backends_[plan_.nodes[node].lane];
  while (true) {
    CR_ASSIGN_OR_RETURN(const std::optional<Time> end, backend.FinishedAt(node));
    if (end) {
      host_time_ = std::max(host_time_, *end);
      if (&backend == unmarked_) MarkFinishedThrough(node);
      return absl::OkStatus();
    }
    CR_RETURN_IF_ERROR(Idle(Time::max()));
  }
}

absl::Status Executor::WaitForAllRanks() {
  CR_RETURN_IF_ERROR(world_.BeginBarrier());
  while (true) {
    CR_ASSIGN_OR_RETURN(const bool finished, world_.BarrierFinished());
    if (finished) break;
    CR_RETURN_IF_ERROR(Idle(Time::min()));
  }
  host_time_ = known_time_ = Clock::now();
  return absl::OkStatus();
}

[[gnu::noinline]] absl::Status Executor::Idle(Time deadline) {
  for (const Backend* backend : backends_) deadline = std::min(deadline, backend->IdleUntil());
  if (deadline != Time::min() && deadline - (known_time_ = Clock::now()) > wake_margin_) {
    std::this_thread::sleep_for(
        std::min<Nanos>(deadline - known_time_ - wake_margin_, kLongestSleep));
  } else if (yields_) {
    std::this_thread::yield();
  }
  // Before Progress, which a blocking call may never leave.
  if (unmarked_ != nullptr) CR_RETURN_IF_ERROR(MarkFinishedCallsIfDue());
  for (Backend* backend : backends_) CR_RETURN_IF_ERROR(backend->Progress());
  return absl::OkStatus();
}

[[gnu::noinline]] absl::Status Executor::MarkFinishedCallsIfDue() {
  if ((known_time_ = Clock::now()) < next_marking_) return absl::OkStatus();
  next_marking_ = known_time_ + kMarkingPeriod;
  for (int32_t lane = kHostLane + 1; lane < lane_backends_.size(); ++lane) {
    if (lane_backends_[lane] != unmarked_) continue;
    // A lane's calls finish in order, so a few questions settle any number of them.
    for (std::span<const int32_t> open = board_.Unfinished(lane); !open.empty();) {
      const size_t middle = open.size() / 2;
      CR_ASSIGN_OR_RETURN(const std::optional<Time> end, unmarked_->FinishedAt(open[middle]));
      if (end) MarkFinishedThrough(open[middle]);
      open = end ? open.subspan(middle + 1) : open.first(middle);
    }
  }
  return absl::OkStatus();
}

void Executor::MarkFinishedThrough(int32_t node) {
  const int32_t lane = plan_.nodes[node].lane;
  const std::span<const int32_t> open = board_.Unfinished(lane);
  board_.FinishCalls(lane,
                     static_cast<int32_t>(std::ranges::upper_bound(open, node) - open.begin()));
}

absl::StatusOr<PassTimings> Executor::Collect() {
  for (Backend* backend : backends_) CR_RETURN_IF_ERROR(backend->EndIteration(spans_));
  PassTimings timings{.calls = std::vector<TimeSpan>(time_calls_ ? plan_.calls.size() : 0),
                      .steps = std::vector<TimeSpan>(plan_.step_count)};
  std::vector<bool> started(plan_.step_count);
  for (size_t index = 0; index < plan_.nodes.size(); ++index) {
    const PlanNode& node = plan_.nodes[index];
    const TimeSpan& span = spans_[index];
    if (time_calls_ && node.action == PlanNode::Action::kCall) timings.calls[node.call] = span;
    if (node.step == kNoIndex) continue;
    TimeSpan& step = timings.steps[node.step];
    if (!started[node.step]) step = span;
    started[node.step] = true;
    step.end = std::max(step.end, span.end);
  }
  return timings;
}

PlannedDelays MeasurePlannedDelays(const RankPlan& plan) {
  // Each holds the figures at the end of a node, with `longest_quiet` counted from the last call.
  const PlannedDelays at_start{plan.start_offset, plan.start_offset};
  std::vector<PlannedDelays> lanes(plan.lanes.size(), at_start);
  std::vector<PlannedDelays> nodes;
  nodes.reserve(plan.nodes.size());
  PlannedDelays most = at_start;
  const auto raise = [](PlannedDelays& figures, const PlannedDelays& other) {
    figures.whole_iteration = std::max(figures.whole_iteration, other.whole_iteration);
    figures.longest_quiet = std::max(figures.longest_quiet, other.longest_quiet);
  };
  for (const PlanNode& node : plan.nodes) {
    PlannedDelays& figures = lanes[node.lane];
    // Handing a node over shows progress, so the host's quiet ends there.
    figures.whole_iteration = std::max(figures.whole_iteration, lanes[kHostLane].whole_iteration);
    for (const int32_t earlier : node.after) raise(figures, nodes[earlier]);
    if (node.lane != kHostLane) lanes[kHostLane].longest_quiet = Nanos(0);
    Nanos delay = node.duration;
    if (node.action == PlanNode::Action::kUntil) {
      delay = std::max(Nanos(0), node.duration - figures.whole_iteration);
    }
    figures.whole_iteration += delay;
    figures.longest_quiet += delay;
    raise(most, figures);
    if (node.action == PlanNode::Action::kCall) figures.longest_quiet = Nanos(0);
    nodes.push_back(figures);
  }
  return most;
}

}  // namespace commreplay
