#include "trace_schema/link/graph/activity.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "trace_schema/model/nearly_sorted.h"

namespace commreplay {
namespace {

class QueueTable {
 public:
  explicit QueueTable(std::vector<Queue>& queues) : queues_(queues) {}

  int32_t OfStream(Fabric fabric, int64_t stream) {
    return Find(by_stream_, std::pair(fabric, stream), {fabric, stream});
  }

  // Calls share a queue only if they are sure to share a communicator.
  int32_t OfCommunicator(Fabric fabric, const RecordedCall& call) {
    const Op& op = call.ops.front();
    const bool alone = IsPointToPoint(op.kind) && call.batching != Batching::kBatched;
    const CommunicatorKey key = alone
                                    ? CommunicatorKey(call.group, op.kind, op.root_or_peer, op.tag)
                                    : CommunicatorKey(call.group, Kind::kBarrier, GroupRank(), 0);
    return Find(by_communicator_, key, {fabric, std::nullopt});
  }

 private:
  using CommunicatorKey = std::tuple<int32_t, Kind, GroupRank, int32_t>;

  template <typename Key>
  int32_t Find(std::map<Key, int32_t>& known, const Key& key, const Queue& queue) {
    const auto [entry, is_new] = known.try_emplace(key, static_cast<int32_t>(queues_.size()));
    if (is_new) queues_.push_back(queue);
    return entry->second;
  }

  std::vector<Queue>& queues_;
  std::map<std::pair<Fabric, int64_t>, int32_t> by_stream_;
  std::map<CommunicatorKey, int32_t> by_communicator_;
};

Activity CallActivity(const RankRecord& record, int32_t index, QueueTable& queues) {
  const RecordedCall& call = record.calls[index];
  const Fabric fabric = record.groups[call.group].fabric;
  const TimeSpan issue = call.issue.time.value_or(TimeSpan());
  Activity activity{.issued = issue.end, .thread = call.issue.thread, .call = index};
  // Gloo's sends and receives lie on the caller's thread, which is no queue.
  const bool is_loose = IsPointToPoint(call.ops.front().kind) &&
                        (fabric == Fabric::kHost || call.batching == Batching::kUnrecorded);
  if (call.launch) {
    activity.issued = std::max(call.launch->start, issue.start);
    activity.launch_duration = call.launch->duration();
  }
  if (call.work) activity.issued = std::min(activity.issued, call.work->start);
  if (!call.work) activity.issued = issue.start;
  activity.span = call.work.value_or(TimeSpan{activity.issued, activity.issued});
  activity.queue = call.work && call.stream && !is_loose ? queues.OfStream(fabric, *call.stream)
                                                         : queues.OfCommunicator(fabric, call);
  return activity;
}

void AddDeviceOps(Timeline& timeline, TimeSpan window, QueueTable& queues,
                  PackedList<Activity>& all) {
  std::map<int64_t, Nanos> last_launch;
  timeline.device_ops.Drain([&](const DeviceOp& op) {
    if (op.launch) last_launch[op.stream] = op.launch->start;
    const auto launch = last_launch.find(op.stream);
    const bool left_over = launch == last_launch.end() || launch->second < window.start;
    const Nanos issued = left_over ? window.start : std::min(launch->second, op.span.start);
    if (op.span.end <= window.start || issued > window.end) return;
    all.push_back({.issued = issued,
                   .span = op.span,
                   .queue = queues.OfStream(Fabric::kDevice, op.stream),
                   .thread = op.thread,
                   .left_over = left_over,
                   .launch_duration = op.launch ? op.launch->duration() : Nanos(0),
                   .on_current_stream = !left_over});
  });
}

// Copies that a call launches go to its own stream. All other work shows the current one.
void MarkCurrentStreams(const RankRecord& record, Activities& activities) {
  std::vector<bool> was_current(activities.queues.size());
  PackedList<Activity>& all = activities.all;
  auto next_call = record.calls.begin();
  std::vector<size_t> calls;
  for (size_t index = 0; index < all.size(); ++index) {
    if (all[index].is_call()) calls.push_back(index);
    if (!all[index].on_current_stream) continue;
    const Nanos issued = all[index].issued;
    while (next_call != record.calls.end() && next_call->issue.time->start <= issued) ++next_call;
    const Mark* call = next_call == record.calls.begin() ? nullptr : &next_call[-1].issue;
    if (!call || issued >= call->time->end || call->thread != all[index].thread) {
      was_current[all[index].queue] = true;
    } else {
      Activity copy = all[index];
      copy.on_current_stream = false;
      all.Set(index, copy);
    }
  }
  for (const size_t index : calls) {
    Activity activity = all[index];
    const Queue& queue = activities.queues[activity.queue];
    if (queue.fabric != Fabric::kDevice || !queue.stream) continue;
    activity.on_current_stream =
        record.calls[activity.call].on_callers_stream || was_current[activity.queue];
    all.Set(index, activity);
  }
}

// Moves issues earlier until they rise along `chain`. Returns whether any moved.
bool IssueInOrder(const std::vector<int32_t>& chain, PackedList<Activity>& all) {
  bool moved = false;
  for (size_t next = chain.size(); next-- > 1;) {
    const Nanos latest = all[chain[next]].issued - Nanos(1);
    if (all[chain[next - 1]].issued <= latest) continue;
    SetIssued(all, chain[next - 1], latest);
    moved = true;
  }
  return moved;
}

// Timestamps are rounded and come from two clocks, so they alone do not give the order of issue.
void SortByIssue(Activities& activities, size_t call_count) {
  PackedList<Activity>& all = activities.all;
  std::vector<int32_t> calls(call_count);
  std::iota(calls.begin(), calls.end(), 0);
  std::vector<std::vector<int32_t>> streams = ActivitiesByQueue(activities);
  for (size_t queue = 0; queue < streams.size(); ++queue) {
    if (!activities.queues[queue].stream) streams[queue].clear();
    SortNearlySorted(streams[queue], [&](int32_t index) { return all[index].span.start; });
  }
  // Racing threads can make the two orders contradict each other; that of the calls then wins.
  constexpr int kMaxRounds = 4;
  for (int round = 0; round < kMaxRounds; ++round) {
    for (const std::vector<int32_t>& stream : streams) IssueInOrder(stream, all);
    if (!IssueInOrder(calls, all)) break;
  }
  SortNearlySorted(all, [](const Activity& activity) { return activity.issued; });
}

}  // namespace

std::vector<std::vector<int32_t>> ActivitiesByQueue(const Activities& activities) {
  const PackedList<Activity>& all = activities.all;
  // A list that grows holds its millions of indices twice.
  std::vector<size_t> counts(activities.queues.size());
  for (const Activity& activity : all) ++counts[activity.queue];
  std::vector<std::vector<int32_t>> by_queue(counts.size());
  for (size_t queue = 0; queue < counts.size(); ++queue) by_queue[queue].reserve(counts[queue]);
  for (int32_t index = 0; index < std::ssize(all); ++index) {
    by_queue[all[index].queue].push_back(index);
  }
  return by_queue;
}

void SetIssued(PackedList<Activity>& all, int32_t index, Nanos issued) {
  Activity activity = all[index];
  activity.issued = issued;
  all.Set(index, activity);
}

Activities ListActivities(RankRecord& record, TimeSpan window) {
  Activities activities;
  QueueTable queues(activities.queues);
  for (int32_t index = 0; index < std::ssize(record.calls); ++index) {
    activities.all.push_back(CallActivity(record, index, queues));
  }
  AddDeviceOps(*record.timeline, window, queues, activities.all);
  SortByIssue(activities, record.calls.size());
  MarkCurrentStreams(record, activities);
  return activities;
}

bool CompletesOnPosting(const RecordedCall& call) {
  return call.batching == Batching::kUnrecorded && call.ops.front().kind == Kind::kSend;
}

const Mark* FirstNeed(const RecordedCall& call) {
  if (call.wait && (!call.first_use || call.wait->position <= call.first_use->position)) {
    return &*call.wait;
  }
  return call.first_use ? &*call.first_use : nullptr;
}

Call MakeCall(const RecordedCall& recorded, int32_t step) {
  return {.ops = recorded.ops,
          .group_slot = recorded.group,
          .step = step,
          .sequence = recorded.sequence,
          .batching = recorded.batching,
          .splits_unrecorded = recorded.splits_unrecorded,
          .unfinished = recorded.unfinished,
          .in_graph = recorded.in_graph,
          .origin = recorded.origin};
}

}  // namespace commreplay
