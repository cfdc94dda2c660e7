// The part of Device that captures graphs and launches them.

#include <algorithm>
#include <utility>

#include "tests/mocks/cuda/device.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

thread_local bool capturing = false;

}  // namespace

void Device::CheckNotCapturing(const std::string& what) {
  if (capturing) Violation("{} is not allowed while the thread captures a graph", what);
}

void Device::BeginCapture(StreamHandle handle) {
  const std::lock_guard lock(mutex_);
  if (capture_) Violation("two threads capture at once");
  const size_t origin = FindForQueueing(handle, "a capture").id;
  capture_ = Capture{.id = ++captures_begun_, .origin = origin, .graph = std::make_shared<Graph>()};
  capture_->clocks[origin] = {};
  capturing = true;
}

std::shared_ptr<Graph> Device::EndCapture(StreamHandle handle) {
  const std::lock_guard lock(mutex_);
  if (!capturing || capture_->origin != FindForQueueing(handle, "a capture's end").id) {
    Violation("a capture is ended by another thread or stream than began it");
  }
  capturing = false;
  Capture capture = *std::exchange(capture_, std::nullopt);
  const bool joined = std::ranges::all_of(capture.last_work, [&](const auto& entry) {
    return capture.clocks[capture.origin].Covers(entry.second);
  });
  return joined ? capture.graph : nullptr;
}

uint64_t Device::CaptureOf(StreamHandle handle) {
  const std::lock_guard lock(mutex_);
  return IsCaptured(Find(handle, "NCCL")) ? capture_->id : 0;
}

void Device::RecordInGraph(StreamHandle handle, Event& event) {
  const std::lock_guard lock(mutex_);
  const Stream& stream = FindForQueueing(handle, "an external event");
  if (!IsCaptured(stream)) Violation("an event is recorded as external outside a capture");
  CaptureWork(stream, {}, &event);
}

void Device::CaptureWork(const Stream& stream, Work work, Event* event) {
  capture_->last_work[stream.id] = capture_->clocks[stream.id].Advance(stream.id);
  Graph::Step step{.stream = stream.id, .high_priority = stream.high_priority, .recorded = event};
  // A profiler sees one launch for the whole graph.
  work.is_kernel = false;
  if (event == nullptr) step.work = std::move(work);
  capture_->graph->steps.push_back(std::move(step));
}

std::shared_ptr<Marker> Device::CaptureMark(const Stream& stream) {
  auto marker = std::make_shared<Marker>(
      Marker{.clock = capture_->clocks[stream.id], .capture = capture_->id});
  capture_->graph->steps.push_back(
      {.stream = stream.id, .high_priority = stream.high_priority, .marked = marker});
  return marker;
}

void Device::CaptureFollow(const Stream& stream, const std::shared_ptr<Marker>& marker) {
  if (!capture_ || marker->capture != capture_->id) {
    Violation("a wait for an event crosses the boundary of a capture");
  }
  capture_->clocks[stream.id].Join(marker->clock);
  capture_->graph->steps.push_back(
      {.stream = stream.id, .high_priority = stream.high_priority, .followed = marker});
}

// As on a GPU, the graph does not run on the streams that it was captured from.
void Device::LaunchGraph(const Graph& graph, StreamHandle handle) {
  Enqueue(handle, {"cuGraphLaunch", {}, [] {}});
  const std::shared_ptr<Marker> start = Mark(handle);
  std::map<size_t, StreamHandle> branches;
  std::array<size_t, 2> taken{};
  std::map<const Marker*, std::shared_ptr<Marker>> markers;
  for (const Graph::Step& step : graph.steps) {
    StreamHandle& branch = branches[step.stream];
    if (branch == nullptr) {
      const bool high = graph.keeps_priorities && step.high_priority;
      std::vector<StreamHandle>& pool = graph_streams_[high];
      if (taken[high] == pool.size()) pool.push_back(CreateStream(high));
      branch = pool[taken[high]++];
      Follow(branch, start);
    }
    if (step.work) Enqueue(branch, *step.work);
    if (step.work && step.work->launched) step.work->launched(Mark(branch));
    if (step.recorded != nullptr) step.recorded->latest = Mark(branch);
    if (step.marked) markers[step.marked.get()] = Mark(branch);
    if (step.followed) Follow(branch, markers.at(step.followed.get()));
  }
  for (const auto& [stream, branch] : branches) Follow(handle, Mark(branch));
}

}  // namespace commreplay::mocks
