#include "tests/mocks/nccl/group.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include "tests/mocks/journal.h"
#include "tests/mocks/nccl/log.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

constexpr int kFirstRepeatedPeer = 20803;
constexpr int kFirstGraphs = 20906;
// The first poll says "in progress", so that a caller that polls only once is caught.
constexpr int kPollsToSettle = 2;

// What one communicator does in a group.
struct Part {
  Handle* handle;
  std::vector<Task> tasks;
};

struct Group {
  int depth = 0;
  bool has_init = false;
  std::vector<Part> parts;
  std::vector<StreamHandle> streams;
  std::vector<Handle*> aborted;
};

struct Process {
  std::mutex mutex;
  std::deque<Handle> handles;
  // The open group of the thread that is issuing.
  std::atomic<const Group*> issuer = nullptr;
  int64_t groups_launched = 0;
};

thread_local Group open_group;

Process& ThisProcess() {
  static auto* const process = new Process;
  return *process;
}

IssueCounts CountIssued() {
  const std::lock_guard lock(ThisProcess().mutex);
  IssueCounts counts;
  for (const Handle& handle : ThisProcess().handles) {
    if (handle.communicator) counts[handle.communicator->name()] = handle.collectives_issued;
  }
  return counts;
}

void CheckInitApart(bool shared) {
  if (shared) Violation("creating a communicator shares a group with communication");
}

void CheckTransfers(const Part& part) {
  const int self = part.handle->communicator->rank();
  std::map<std::pair<Function, int>, int> counts;
  for (const Task& task : part.tasks) {
    const Operation& operation = task.operation;
    if (operation.IsTransfer() && ++counts[{operation.function, operation.root_or_peer}] > 1) {
      RequireRelease(kFirstRepeatedPeer, "a group with several transfers to one peer");
    }
  }
  if (counts[{Function::kSend, self}] != counts[{Function::kRecv, self}]) {
    Violation("a send to self lacks its receive in the same group");
  }
}

// A kernel whose partner has gone spins until the communicator is aborted.
void Run(const std::vector<Part>& parts, bool fails) {
  const auto fail = [](Handle& handle) {
    handle.failed = true;
    handle.communicator->mesh().SleepUntilInterrupted();
  };
  if (fails) return fail(*parts.front().handle);
  for (const Part& part : parts) {
    if (part.handle->failed) return fail(*part.handle);
    part.handle->communicator->Offer(part.tasks);
  }
  for (const Part& part : parts) {
    if (!part.handle->communicator->Complete(part.tasks)) return fail(*part.handle);
  }
}

// NCCL orders a graph after other work on the communicator only with NCCL_GRAPH_MIXING_SUPPORT,
// which jobs turn off.
void NoteLaunch(const std::vector<Part>& parts, const std::shared_ptr<Marker>& end) {
  for (const Part& part : parts) {
    if (part.handle->latest != nullptr && !end->clock.Covers(part.handle->latest->tick)) {
      Violation("a graph is launched that may overlap other work on its communicator");
    }
    part.handle->latest = end;
  }
}

// A group of one rank only copies, and needs no kernel.
Work WorkOf(const Group& group) {
  const Operation& first = group.parts.front().tasks.front().operation;
  Work work{.what = first.Describe(), .communicates = true, .is_kernel = first.size > 1};
  for (const Part& part : group.parts) {
    work.retained.push_back(part.handle->graph_reference);
    for (const Task& task : part.tasks) {
      work.accesses.push_back(task.operation.Input());
      work.accesses.push_back(task.operation.Output());
    }
  }
  const bool fails = ++ThisProcess().groups_launched == Setting(kFailingGroupVariable, 0);
  work.run = [parts = group.parts, fails] {
    AddToJournal("run");
    Run(parts, fails);
  };
  if (first.captured) work.launched = std::bind_front(NoteLaunch, group.parts);
  return work;
}

// A group on several streams waits for all of them, and then holds all of them.
void Enqueue(const Group& group) {
  Device& device = Device::Get();
  const StreamHandle stream = group.streams.front();
  const uint64_t capture = device.CaptureOf(stream);
  if (capture != 0) RequireRelease(kFirstGraphs, "capture in a graph");
  const auto latest = capture != 0 ? &Handle::latest_captured : &Handle::latest;
  for (const StreamHandle other : group.streams) {
    if (device.CaptureOf(other) != capture) Violation("a group mixes captured streams and others");
    if (other != stream) device.Follow(stream, device.Mark(other));
  }
  for (const Part& part : group.parts) {
    const std::shared_ptr<Marker>& previous = part.handle->*latest;
    if (previous != nullptr && previous->capture == capture) device.Follow(stream, previous);
  }
  device.Enqueue(stream, WorkOf(group));
  const std::shared_ptr<Marker> end = device.Mark(stream);
  for (const StreamHandle other : group.streams) device.Follow(other, end);
  for (const Part& part : group.parts) part.handle->*latest = end;
}

Outcome Launch(const Group& group) {
  for (const StreamHandle stream : group.streams) Device::Get().Unreserve(stream);
  for (const Part& part : group.parts) {
    CheckTransfers(part);
    for (const Task& task : part.tasks) part.handle->communicator->Announce(task.operation);
  }
  for (const Part& part : group.parts) {
    if (!part.handle->communicator->AwaitConnections()) return Outcome::kPeerGone;
  }
  Enqueue(group);
  if (group.parts.front().handle->blocking) return Outcome::kDone;
  for (const Part& part : group.parts) {
    part.handle->polls_to_settle = kPollsToSettle;
    part.handle->unsettled_streams = group.streams;
    for (const StreamHandle stream : group.streams) Device::Get().Reserve(stream);
  }
  return Outcome::kInProgress;
}

}  // namespace

Handle& NewHandle(std::unique_ptr<Communicator> communicator, bool blocking) {
  const std::lock_guard lock(ThisProcess().mutex);
  Handle& handle = ThisProcess().handles.emplace_back();
  handle.communicator = std::move(communicator);
  handle.blocking = blocking;
  handle.polls_to_settle = blocking ? 0 : kPollsToSettle;
  return handle;
}

Handle& LookUp(const void* comm) {
  const std::lock_guard lock(ThisProcess().mutex);
  for (Handle& handle : ThisProcess().handles) {
    if (&handle == comm && handle.communicator != nullptr) return handle;
  }
  Violation("a communicator is used that does not exist");
}

bool Poll(Handle& handle) {
  if (handle.polls_to_settle > 0 && --handle.polls_to_settle > 0) return true;
  for (const StreamHandle stream : std::exchange(handle.unsettled_streams, {})) {
    Device::Get().Unreserve(stream);
  }
  return false;
}

void Destroy(Handle& handle) {
  if (handle.graph_reference.use_count() > 1) {
    Violation("hang: a communicator cannot end while a graph that uses it exists");
  }
  if (handle.latest != nullptr && !Device::Get().HostHasSeen(*handle.latest)) {
    Violation("a communicator is destroyed before its streams are drained");
  }
  const std::lock_guard lock(ThisProcess().mutex);
  handle.communicator = nullptr;
}

void StartGroup() { ++open_group.depth; }

Outcome EndGroup() {
  if (open_group.depth == 0) Violation("ncclGroupEnd without ncclGroupStart on this thread");
  if (--open_group.depth > 0) return Outcome::kDone;
  const Group group = std::exchange(open_group, {});
  AddToJournal("end");
  for (Handle* handle : group.aborted) {
    if (handle->latest != nullptr) Device::Get().Await(*handle->latest);
    Destroy(*handle);
  }
  if (group.parts.empty()) return Outcome::kDone;
  const Outcome outcome = Launch(group);
  ThisProcess().issuer = nullptr;
  return outcome;
}

void AddToGroup(Handle& handle, const Operation& operation) {
  CheckArguments(operation);
  CheckInitApart(open_group.has_init);
  if (handle.polls_to_settle > 0) {
    Violation("a non-blocking communicator is used while it is still in progress");
  }
  LogInfo("COLL", operation.LogLine());
  AddToJournal("call {} {} {} {}", handle.communicator->name(), fmt::ptr(operation.stream),
               Device::Get().CaptureOf(operation.stream) != 0, operation.LogLine());
  if (operation.count == 0 && !operation.IsTransfer()) return;
  const Group* issuer = ThisProcess().issuer.exchange(&open_group);
  if (issuer != nullptr && issuer != &open_group) Violation("two threads issue on one GPU at once");

  std::vector<Part>& parts = open_group.parts;
  for (const Part& part : parts) {
    if (part.handle->blocking != handle.blocking) {
      Violation("a group mixes blocking and non-blocking communicators");
    }
    for (const Task& task : part.tasks) CheckBuffersApart(task.operation, operation);
  }
  Device& device = Device::Get();
  if (std::ranges::count(open_group.streams, operation.stream) == 0) {
    device.Reserve(operation.stream);
    open_group.streams.push_back(operation.stream);
  }
  Task task{operation, device.Resolve(operation.Input(), ""),
            device.Resolve(operation.Output(), "")};
  task.operation.captured = device.CaptureOf(operation.stream) != 0;
  if (!operation.IsTransfer()) {
    task.issued = CountIssued();
    ++handle.collectives_issued;
  }
  auto part = std::ranges::find(parts, &handle, &Part::handle);
  if (part == parts.end()) part = parts.insert(part, {&handle});
  part->tasks.push_back(std::move(task));
}

void AddAbortToGroup(Handle& handle) {
  handle.failed = true;
  handle.communicator->mesh().Interrupt();
  open_group.aborted.push_back(&handle);
}

void AddInitToGroup() {
  CheckInitApart(!open_group.parts.empty());
  open_group.has_init = open_group.depth > 0;
}

}  // namespace commreplay::mocks
