#include "trace_schema/link/graph/launch_queue.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "trace_schema/link/graph/stream_order.h"

namespace commreplay {
namespace {

// In recordings from H100s, a launch waits for the one that is this far ahead on its stream.
constexpr int32_t kDriverQueueDepth = 1022;
// Large arguments take more room, so a queue can be full with far fewer.
constexpr int32_t kDeepBacklog = 256;
// An ordinary launch takes a few tens of microseconds at most under the profiler.
constexpr Nanos kSlowLaunch = std::chrono::microseconds(50);

// What one launch shows of its stream's queue.
struct QueuedLaunch {
  // Its place on the stream, and how many launches before it were unfinished when it returned.
  int32_t place = 0;
  int32_t backlog = 0;
  // The work whose end let the launch return, if it blocked, and when it began to.
  int32_t freed_by = kNoIndex;
  Nanos blocked_since{0};
  // The profiler says that the queue was full.
  bool is_stated = false;
};

}  // namespace

template <>
struct Packing<QueuedLaunch> {
  using Row = std::array<int64_t, 5>;
  static Row ToRow(const QueuedLaunch& launch) {
    return {launch.blocked_since.count(), launch.place, launch.backlog, launch.freed_by,
            launch.is_stated};
  }
  static QueuedLaunch FromRow(const Row& row) {
    const auto [blocked_since, place, backlog, freed_by, is_stated] = row;
    return {static_cast<int32_t>(place), static_cast<int32_t>(backlog),
            static_cast<int32_t>(freed_by), Nanos(blocked_since), is_stated != 0};
  }
};

namespace {

class LaunchQueues {
 public:
  LaunchQueues(const Timeline& timeline, Activities& activities, Causes& causes)
      : timeline_(timeline),
        all_(activities.all),
        causes_(causes),
        order_(activities),
        finished_(activities.queues.size()),
        full_(timeline.full_queue.begin()) {}

  void AddBlocks() {
    for (int32_t index = 0; index < std::ssize(all_); ++index, order_.Issue()) {
      launches_.push_back(LaunchOf(index));
    }
    FindDepth();
    for (const HostBlock& block : causes_.host_blocks) breaks_.push_back(block.blocked.start);
    for (const StepMarker& step : timeline_.steps)
      breaks_.insert(breaks_.end(), {step.span.start, step.span.end});
    std::ranges::sort(breaks_);
    for (int32_t first = 0, end = 0; first < std::ssize(all_); first = end) {
      end = first + 1;
      int32_t cause = CauseOf(first);
      if (cause == kNoIndex) continue;
      // The last launch that blocked, or else the one that came closest to it.
      int32_t binding = first;
      Nanos least_slack = SlackOf(first, cause);
      for (; end < std::ssize(all_); ++end) {
        const int32_t previous_cause = std::exchange(cause, CauseOf(end));
        if (!Continues(first, end, previous_cause, cause)) break;
        const Nanos slack = SlackOf(end, cause);
        if (slack <= least_slack) binding = end;
        least_slack = std::min(least_slack, slack);
      }
      AddBlockFor(first, binding);
    }
    std::vector<HostBlock> merged;
    std::ranges::merge(causes_.host_blocks, blocks_, std::back_inserter(merged), {},
                       &HostBlock::position, &HostBlock::position);
    causes_.host_blocks = std::move(merged);
  }

 private:
  Nanos ReturnOf(int32_t index) const { return all_[index].issued + all_[index].launch_duration; }

  // Takes the activities in order.
  QueuedLaunch LaunchOf(int32_t index) {
    const Activity& activity = all_[index];
    if (!order_.StreamOf(activity.queue)) return {};
    const std::vector<int32_t>& stream = order_.AllOn(activity.queue);
    QueuedLaunch launch{.place = order_.IssuedOn(activity.queue), .blocked_since = activity.issued};
    int32_t& done = finished_[activity.queue];
    const Nanos returned = ReturnOf(index);
    while (done < launch.place && all_[stream[done]].span.end <= returned) ++done;
    launch.backlog = launch.place - done;
    if (activity.left_over) return launch;
    // An event's record or wait needs room too, and then holds back the next launch.
    std::optional<TimeSpan> stated;
    for (; full_ != timeline_.full_queue.end() && full_->start < returned; ++full_) {
      if (index > 0 && full_->start < all_[index - 1].issued) continue;
      stated =
          TimeSpan{stated.value_or(*full_).start, std::min(full_->end + kClockError, returned)};
    }
    launch.is_stated = stated.has_value();
    if (stated) launch.blocked_since = std::min(stated->start, activity.issued);
    if (!stated && activity.launch_duration < kSlowLaunch) return launch;
    const TimeSpan blocked{launch.blocked_since, stated ? stated->end : returned};
    const Nanos woke = std::max(blocked.start, blocked.end - 2 * WakeUpAfter(blocked.duration()));
    launch.freed_by = order_.LastEndedBy(activity.queue, blocked.end);
    if (launch.freed_by == kNoIndex || all_[launch.freed_by].span.end <= woke) {
      launch.freed_by = order_.LastToEndWithin({woke, blocked.end});
    }
    return launch;
  }

  // A launch can be slow for other reasons, so a shallow queue counts as full only if the profiler
  // says so, or if launches are slow time and again at the deepest backlog of the recording.
  void FindDepth() {
    constexpr int64_t kRepeats = 3;
    int32_t deepest = 0;
    for (size_t index = 0; index < all_.size(); ++index) {
      if (!all_[index].left_over) deepest = std::max(deepest, launches_[index].backlog);
    }
    const auto is_at_limit = [&](const QueuedLaunch& launch) {
      return launch.freed_by != kNoIndex && deepest > 0 && launch.backlog >= deepest - deepest / 4;
    };
    const int64_t at_limit = std::ranges::count_if(launches_, is_at_limit);
    const int64_t slow = std::ranges::count_if(
        launches_, [](const QueuedLaunch& launch) { return launch.freed_by != kNoIndex; });
    const bool repeats =
        timeline_.full_queue.empty() && at_limit >= kRepeats && 2 * at_limit > slow;
    bool was_full = false;
    for (size_t index = 0; index < launches_.size(); ++index) {
      QueuedLaunch launch = launches_[index];
      if (launch.freed_by == kNoIndex) continue;
      const bool is_full =
          launch.is_stated || launch.backlog >= kDeepBacklog || (repeats && is_at_limit(launch));
      if (!is_full) {
        launch.freed_by = kNoIndex;
        launches_.Set(index, launch);
      }
      was_full |= is_at_limit(launch);
    }
    if (was_full || deepest < kDriverQueueDepth)
      depth_ = was_full ? deepest + 1 : kDriverQueueDepth;
  }

  // The work that must end before the launch returns, or kNoIndex.
  int32_t CauseOf(int32_t index) const {
    const QueuedLaunch& launch = launches_[index];
    if (launch.freed_by != kNoIndex || all_[index].left_over) return launch.freed_by;
    return depth_ && launch.place >= *depth_
               ? order_.AllOn(all_[index].queue)[launch.place - *depth_]
               : kNoIndex;
  }

  // Within a stretch, the causes run back to back on any network. So one launch is always the most
  // binding, and the others are behind it in the queue, where it does not matter when they came.
  // `from` and `to` are the causes of the launch before `index` and of `index`.
  bool Continues(int32_t first, int32_t index, int32_t from, int32_t to) const {
    if (to == kNoIndex || to >= first || all_[index].is_call() || all_[index - 1].is_call())
      return false;
    const int32_t queue = all_[index].queue;
    if (all_[first].queue != queue || all_[from].queue != queue || all_[to].queue != queue)
      return false;
    const int32_t last_place = launches_[to].place;
    for (int32_t place = launches_[from].place + 1; place <= last_place; ++place) {
      const int32_t between = order_.AllOn(queue)[place];
      if (all_[between].is_call() || causes_.after.contains(between)) return false;
    }
    const auto next_break = std::ranges::lower_bound(breaks_, all_[index - 1].issued);
    return next_break == breaks_.end() || *next_break > all_[index].issued;
  }

  // How long the launch was blocked.
  Nanos BlockedTime(int32_t index) const {
    const QueuedLaunch& launch = launches_[index];
    if (launch.freed_by == kNoIndex) return Nanos(0);
    return all_[launch.freed_by].span.end - launch.blocked_since;
  }

  Nanos SlackOf(int32_t index, int32_t cause) const {
    return launches_[index].freed_by != kNoIndex ? Nanos::min()
                                                 : all_[index].issued - all_[cause].span.end;
  }

  void AddBlockFor(int32_t first, int32_t binding) {
    Nanos blocked{0};
    all_.Update(first, binding, [&](size_t index, Activity& activity) {
      activity.issued = launches_[index].blocked_since - blocked;
      blocked += BlockedTime(static_cast<int32_t>(index));
    });
    const Nanos since = launches_[binding].blocked_since;
    const Nanos until = since + BlockedTime(binding);
    blocks_.push_back({binding, {since - blocked, until}, {CauseOf(binding)}});
    if (until > all_[binding].issued) SetIssued(all_, binding, until);
  }

  const Timeline& timeline_;
  PackedList<Activity>& all_;
  Causes& causes_;
  StreamOrder order_;
  // By queue, how many of its issued activities are over.
  std::vector<int32_t> finished_;
  // The first span of a full queue that no launch has passed.
  std::vector<TimeSpan>::const_iterator full_;
  // By activity.
  PackedList<QueuedLaunch> launches_;
  // Absent if the queue never filled, though it held more than drivers are known to allow.
  std::optional<int32_t> depth_;
  // The times at which the host's own pace matters, rising.
  std::vector<Nanos> breaks_;
  std::vector<HostBlock> blocks_;
};

}  // namespace

void AddLaunchQueueBlocks(const Timeline& timeline, Activities& activities, Causes& causes) {
  LaunchQueues(timeline, activities, causes).AddBlocks();
}

}  // namespace commreplay
