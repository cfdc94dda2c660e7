#include "replay/backends/nccl/call_timer.h"

#include <algorithm>
#include <utility>

#include "replay/backends/nccl/calls/fabrics.h"
#include "replay/backends/nccl/gap_load.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

absl::StatusOr<bool> OnAnyRank(Coordinator& coordinator, bool own) {
  CR_ASSIGN_OR_RETURN(const std::vector<std::string> all, coordinator.AllGather(own ? "y" : ""));
  return std::ranges::count(all, "y") > 0;
}

// The lowest rank's failure, in the same words on all ranks so that it makes one note.
absl::StatusOr<std::string> FirstFailure(Coordinator& coordinator, const absl::Status& own) {
  const std::string text =
      own.ok() ? "" : fmt::format("on rank {}, {}", coordinator.rank(), Message(own));
  CR_ASSIGN_OR_RETURN(const std::vector<std::string> all, coordinator.AllGather(text));
  const auto first = std::ranges::find_if_not(all, &std::string::empty);
  return first == all.end() ? "" : *first;
}

}  // namespace

CallTimer::CallTimer(const GpuOptions& options, const RankPlan& plan,
                     std::span<const Fabric> fabrics, Coordinator& coordinator, Notes& notes)
    : options_(options),
      plan_(plan),
      coordinator_(coordinator),
      notes_(notes),
      event_timed_(plan.calls.size(), options.call_timing != CallTiming::kOff) {
  for (int32_t index = 0; index < std::ssize(plan.nodes); ++index) {
    const PlanNode& node = plan.nodes[index];
    if (node.action == PlanNode::Action::kCall && IsAmong(plan.lanes[node.lane], fabrics)) {
      call_nodes_.push_back(index);
    }
  }
}

absl::Status CallTimer::CheckOptions(const GpuOptions& options) {
  if (options.call_timing != CallTiming::kCupti) return absl::OkStatus();
  if (options.vendor != GpuVendor::kNvidia) {
    return InputError("CUPTI is for NVIDIA's GPUs; use --call-timing events");
  }
  if (options.cuda_graph) {
    return InputError(
        "CUPTI does not time the calls of --cuda-graph; use --call-timing events or off");
  }
  return absl::OkStatus();
}

absl::Status CallTimer::Start(const BackendInfo& library) {
  const bool demanded = options_.call_timing == CallTiming::kCupti;
  const bool suits = options_.vendor == GpuVendor::kNvidia && !options_.cuda_graph;
  if (!demanded && !(suits && options_.call_timing == CallTiming::kAuto)) return absl::OkStatus();

  const size_t most_of_a_node = options_.gap_work == GapWork::kLoad ? GapLoad::kMostKernels : 1;
  auto tracer = CuptiTracer::Start(library.library_path, library.is_double,
                                   plan_.nodes.size() * most_of_a_node);
  const bool absent = tracer.ok() && *tracer == nullptr;
  CR_ASSIGN_OR_RETURN(const bool found_anywhere, OnAnyRank(coordinator_, !absent));
  if (!found_anywhere && !demanded) return absl::OkStatus();
  const absl::Status own =
      absent ? RunError("no libcupti loads from beside NCCL, the loader's path or CUDA_HOME")
             : tracer.status();
  CR_ASSIGN_OR_RETURN(const std::string failure, FirstFailure(coordinator_, own));
  if (!failure.empty()) return GiveUp(failure);
  tracer_ = *std::move(tracer);
  return absl::OkStatus();
}

absl::Status CallTimer::Prime(Gpu& gpu, GpuStream stream) const {
  return tracer_ == nullptr ? absl::OkStatus() : gpu.Delay(Nanos(0), stream);
}

absl::Status CallTimer::BeginIteration(Clock::time_point origin) {
  return tracer_ == nullptr ? absl::OkStatus()
                            : tracer_->BeginIteration(origin, plan_.calls.size());
}

absl::StatusOr<bool> CallTimer::EndIteration(std::span<TimeSpan> spans) {
  if (tracer_ == nullptr) return false;
  const absl::StatusOr<KernelSpans> kernels = tracer_->EndIteration();
  if (std::exchange(on_trial_, false)) {
    CR_RETURN_IF_ERROR(EndTrial(kernels));
    return tracer_ != nullptr;
  }
  if (!kernels.ok()) return RunError("{}; use --call-timing events", Message(kernels.status()));
  for (const int32_t node : call_nodes_) {
    const int32_t call = plan_.nodes[node].call;
    if (event_timed_[call]) continue;
    if (!(*kernels)[call]) {
      return RunError(
          "{} launched a kernel in the first iteration and none now; use --call-timing events",
          DescribeCall(plan_, call));
    }
    spans[node] = *(*kernels)[call];
  }
  return false;
}

std::string CallTimer::Name() const {
  if (options_.call_timing == CallTiming::kOff) return "";
  return tracer_ != nullptr ? "cupti" : "events";
}

absl::Status CallTimer::EndTrial(const absl::StatusOr<KernelSpans>& kernels) {
  CR_ASSIGN_OR_RETURN(const std::string failure, FirstFailure(coordinator_, kernels.status()));
  if (!failure.empty()) return GiveUp(failure);
  const auto has_kernel = [&](int32_t node) {
    return (*kernels)[plan_.nodes[node].call].has_value();
  };
  CR_ASSIGN_OR_RETURN(const bool any_kernel,
                      OnAnyRank(coordinator_, std::ranges::any_of(call_nodes_, has_kernel)));
  if (!any_kernel) return GiveUp("no call launched a kernel");
  for (const int32_t node : call_nodes_) event_timed_[plan_.nodes[node].call] = !has_kernel(node);
  if (!std::ranges::all_of(call_nodes_, has_kernel)) {
    AddNote(notes_, NoteCode::kTimedByEvents,
            "calls that launch no kernel (empty ones, those of one rank, those on copy engines) "
            "were timed by events, and the rest by CUPTI");
  }
  return absl::OkStatus();
}

absl::Status CallTimer::GiveUp(const std::string& reason) {
  tracer_ = nullptr;
  if (options_.call_timing == CallTiming::kCupti) {
    return RunError("CUPTI cannot time the calls: {}; use --call-timing events", reason);
  }
  AddNote(notes_, NoteCode::kTimedByEvents,
          "calls were timed by events and not by CUPTI: " + reason);
  return absl::OkStatus();
}

}  // namespace commreplay
