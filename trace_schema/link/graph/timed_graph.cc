#include "trace_schema/link/graph/build_program.h"

#include <algorithm>
#include <utility>

#include "trace_schema/link/graph/activity.h"
#include "trace_schema/link/graph/causes.h"
#include "trace_schema/link/graph/launch_queue.h"
#include "trace_schema/model/free_memory.h"

namespace commreplay {
namespace {

// A replay spends a launch on each gap.
constexpr Nanos kShortestPiece = std::chrono::microseconds(10);

// One in this many activities, from the start, shows about how many nodes there will be.
constexpr int32_t kSampledPart = 8;

// An activity that could not have started before `at`, after `busy_before` of its run's work.
struct Launch {
  int32_t activity = 0;
  Nanos at{0};
  Nanos busy_before{0};
};

// Neighbouring activities of one queue that act as a single gap, or one call.
struct Run {
  int32_t first = 0;
  int32_t last = 0;
  // The time that the queue is busy with them.
  Nanos busy{0};
  // When they would end if only their launches held them back.
  Nanos earliest_end{0};
  // The first launch, and each that the queue had to wait for.
  absl::InlinedVector<Launch, 1> launches;
};

// Those that decide when their run ends at some speed of the host: the lower convex hull of all,
// with time on one axis and work on the other.
void KeepDeciding(absl::InlinedVector<Launch, 1>& launches) {
  size_t kept = 0;
  for (const Launch next : launches) {
    const auto is_above_chord = [&](const Launch& from, const Launch& middle) {
      return ToMicros(middle.busy_before - from.busy_before) * ToMicros(next.at - from.at) >=
             ToMicros(next.busy_before - from.busy_before) * ToMicros(middle.at - from.at);
    };
    while (kept > 1 && is_above_chord(launches[kept - 2], launches[kept - 1])) --kept;
    launches[kept++] = next;
  }
  launches.resize(kept);
}

class TimedBuilder {
 public:
  explicit TimedBuilder(RankRecord& record)
      : record_(record),
        window_(ProgramWindow(record)),
        markers_(record.timeline->steps),
        has_device_ops_(!record.timeline->device_ops.empty()),
        activities_(ListActivities(record, window_)),
        all_(activities_.all),
        causes_(FindCauses(record, activities_)),
        is_awaited_(all_.size()),
        lane_of_queue_(activities_.queues.size(), kNoIndex),
        open_run_(activities_.queues.size(), kNoIndex),
        queue_free_(activities_.queues.size(), window_.start),
        host_time_(window_.start) {
    AddLaunchQueueBlocks(*record.timeline, activities_, causes_);
    for (const auto& [activity, after] : causes_.after) {
      for (const int32_t cause : after) is_awaited_[cause] = true;
    }
    for (const HostBlock& block : causes_.host_blocks) {
      for (const int32_t cause : block.on) is_awaited_[cause] = true;
    }
  }

  Program Build(UnnamedWaits& unnamed_waits) && {
    unnamed_waits = causes_.unnamed_waits;
    ReturnFreeMemory(all_.size());
    program_.timed = true;
    program_.calls.reserve(record_.calls.size());
    if (markers_.empty()) StartStep(std::nullopt, window_);
    auto block = causes_.host_blocks.begin();
    for (int32_t index = 0; index <= std::ssize(all_); ++index) {
      for (; block != causes_.host_blocks.end() && block->position == index; ++block) {
        if (block->blocked.start < window_.end) AddBlock(*block);
      }
      if (index < std::ssize(all_)) AddActivity(index);
      // Growing near the end would hold most nodes twice.
      if (index == std::ssize(all_) / kSampledPart) {
        program_.nodes.reserve(program_.nodes.size() * (kSampledPart + 2));
      }
    }
    CrossStepEdgesUpTo(window_.end);
    EmitRuns();
    AdvanceHostTo(window_.end);
    // Times of issue alone do not show when a step's work ended.
    if (markers_.empty() && !has_device_ops_ &&
        std::ranges::none_of(record_.calls,
                             [](const auto& call) { return call.work.has_value(); })) {
      program_.steps.front().span.reset();
    }
    return std::move(program_);
  }

 private:
  TimeSpan FromOrigin(TimeSpan span) const {
    return {span.start - window_.start, span.end - window_.start};
  }

  void StartStep(std::optional<int64_t> number, TimeSpan span) {
    step_ = static_cast<int32_t>(program_.steps.size());
    program_.steps.push_back({.number = number, .span = FromOrigin(span)});
    program_.nodes.push_back({.step = step_});
  }

  void CrossStepEdgesUpTo(Nanos time) {
    // Edge 2k is the start of step k, and edge 2k + 1 its end.
    for (; next_edge_ < 2 * markers_.size(); ++next_edge_) {
      const StepMarker& marker = markers_[next_edge_ / 2];
      const bool starts = next_edge_ % 2 == 0;
      const Nanos edge = starts ? marker.span.start : marker.span.end;
      if (edge > time) return;
      EmitRuns();
      AdvanceHostTo(edge);
      step_ = kNoIndex;
      if (starts) StartStep(marker.number, marker.span);
    }
  }

  void AdvanceHostTo(Nanos time) {
    if (time <= host_time_) return;
    if (program_.nodes.empty() || program_.nodes.back().lane != kProgramHostLane ||
        program_.nodes.back().step != step_) {
      program_.nodes.push_back({.step = step_});
    }
    const PackedList<Nanos>& events = record_.timeline->host_events;
    const int64_t event_count =
        std::ranges::lower_bound(events, time) - std::ranges::lower_bound(events, host_time_);
    const Nanos gap = time - std::exchange(host_time_, time);
    program_.nodes.back().duration += gap;
    program_.nodes.back().recording_cost +=
        std::min(gap, event_count * record_.timeline->cost_per_event);
  }

  void AddBlock(const HostBlock& block) {
    CrossStepEdgesUpTo(block.blocked.start);
    EmitRuns();
    AdvanceHostTo(block.blocked.start);
    program_.nodes.push_back({.step = step_, .after = NodesOf(block.on)});
    host_time_ = std::max(host_time_, block.blocked.end);
  }

  void AddActivity(int32_t index) {
    const Activity& activity = all_[index];
    // Ordering may have moved a call's issue out of its step, which the operator's start has not.
    CrossStepEdgesUpTo(activity.is_call() ? record_.calls[activity.call].issue.time->start
                                          : activity.issued);
    Nanos ready = queue_free_[activity.queue];
    const NodeList after = causes_.After(index);
    for (const int32_t cause : after) ready = std::max(ready, all_[cause].span.end);
    if (activities_.queues[activity.queue].stream) queue_free_[activity.queue] = activity.span.end;
    if (step_ != kNoIndex && !activity.left_over) {
      Nanos& end = program_.steps[step_].span->end;
      end = std::max(end, activity.span.end - window_.start);
    }

    int32_t& open = open_run_[activity.queue];
    if (activity.is_call()) {
      const Nanos latency = activity.span.start - std::max(ready, activity.issued);
      runs_.push_back({index, index, std::max(latency, Nanos(0))});
      open = kNoIndex;
      return;
    }
    if (open == kNoIndex || !after.empty() ||
        all_[runs_[open].last].left_over != activity.left_over) {
      open = static_cast<int32_t>(runs_.size());
      runs_.push_back({.first = index, .earliest_end = activity.issued});
    }
    // Work that found its queue idle started when its launch reached the device.
    const bool found_idle = activity.issued >= ready;
    const Nanos busy =
        std::max(activity.span.end - (found_idle ? activity.span.start : ready), Nanos(0));
    Run& run = runs_[open];
    const Nanos earliest_start = found_idle ? activity.span.start : activity.issued;
    if (run.launches.empty() || earliest_start > run.earliest_end) {
      run.launches.push_back({index, earliest_start, run.busy});
    }
    run.last = index;
    run.busy += busy;
    run.earliest_end = std::max(run.earliest_end, earliest_start) + busy;
    if (is_awaited_[index]) open = kNoIndex;
  }

  // Issuing a run whole at this time ends it when issuing its parts one by one would.
  Nanos IssueTime(const Run& run) const {
    const Activity& last = all_[run.last];
    return last.is_call() ? last.issued : std::min(run.earliest_end - run.busy, last.issued);
  }

  // A run that waited for its launches ends too late as one gap, once the host is made faster. So
  // it is split at those that decide, which changes nothing at the recorded speed.
  void SplitRuns() {
    std::vector<Run> pieces;
    pieces.reserve(runs_.size());
    for (Run& run : runs_) {
      auto launches = std::exchange(run.launches, {});
      const Nanos whole = run.busy;
      const auto rest = [&](const Launch& launch) { return whole - launch.busy_before; };
      // The latency of the last launches must not pass for work.
      while (!launches.empty() &&
             run.earliest_end - rest(launches.back()) > all_[run.last].issued) {
        launches.pop_back();
      }
      KeepDeciding(launches);
      const Launch* start = launches.data();
      for (const Launch& next : launches) {
        const Nanos busy = next.busy_before - start->busy_before;
        if (busy < kShortestPiece) continue;
        pieces.push_back({run.first, next.activity, busy, start->at + busy});
        run.first = next.activity;
        run.busy = rest(next);
        start = &next;
      }
      pieces.push_back(std::move(run));
    }
    runs_ = std::move(pieces);
  }

  void EmitRuns() {
    SplitRuns();
    std::ranges::stable_sort(runs_, {}, [&](const Run& run) { return IssueTime(run); });
    for (const Run& run : runs_) {
      const Activity& first = all_[run.first];
      const Nanos issued = IssueTime(run);
      AdvanceHostTo(issued);
      Node node{.lane = LaneOf(first.queue),
                .step = first.left_over ? kNoIndex : step_,
                .duration = first.is_call() ? run.busy : run.earliest_end - issued,
                .after = NodesOf(causes_.After(run.first))};
      if (first.is_call()) node.call = AddCall(first);
      if (is_awaited_[run.last]) node_of_[run.last] = static_cast<int32_t>(program_.nodes.size());
      program_.nodes.push_back(std::move(node));
      open_run_[first.queue] = kNoIndex;
    }
    runs_.clear();
  }

  int32_t AddCall(const Activity& activity) {
    const RecordedCall& recorded = record_.calls[activity.call];
    Call& call = program_.calls.emplace_back(MakeCall(recorded, step_));
    call.issued = std::max(activity.issued - window_.start, Nanos(0));
    if (recorded.work) call.work = FromOrigin(*recorded.work);
    return static_cast<int32_t>(program_.calls.size()) - 1;
  }

  int32_t LaneOf(int32_t queue) {
    if (!activities_.queues[queue].stream) return kCommunicatorLane;
    if (lane_of_queue_[queue] == kNoIndex) {
      lane_of_queue_[queue] = static_cast<int32_t>(program_.lanes.size());
      program_.lanes.push_back(activities_.queues[queue].fabric);
    }
    return lane_of_queue_[queue];
  }

  NodeList NodesOf(NodeList causes) const {
    for (int32_t& cause : causes) {
      const auto node = node_of_.find(cause);
      cause = node == node_of_.end() ? kNoIndex : node->second;
    }
    return causes;
  }

  const RankRecord& record_;
  const TimeSpan window_;
  const std::vector<StepMarker>& markers_;
  const bool has_device_ops_;
  Activities activities_;
  const PackedList<Activity>& all_;
  Causes causes_;

  // By activity, the second for the awaited ones only.
  std::vector<bool> is_awaited_;
  absl::flat_hash_map<int32_t, int32_t> node_of_;
  // By queue.
  std::vector<int32_t> lane_of_queue_;
  std::vector<int32_t> open_run_;
  std::vector<Nanos> queue_free_;

  // The runs since the host last waited, or crossed the edge of a step.
  std::vector<Run> runs_;
  // The recorded time that the host's nodes so far account for.
  Nanos host_time_;
  size_t next_edge_ = 0;
  int32_t step_ = kNoIndex;
  Program program_;
};

}  // namespace

TimeSpan ProgramWindow(const RankRecord& record) {
  const std::vector<StepMarker>& steps = record.timeline->steps;
  TimeSpan window = steps.empty() ? record.timeline->host_extent
                                  : TimeSpan{steps.front().span.start, steps.back().span.end};
  for (const RecordedCall& call : record.calls) {
    window.start = std::min(window.start, call.issue.time->start);
    window.end = std::max(window.end, call.issue.time->end);
  }
  return window;
}

Program BuildTimedProgram(RankRecord& record, UnnamedWaits& unnamed_waits) {
  return TimedBuilder(record).Build(unnamed_waits);
}

}  // namespace commreplay
