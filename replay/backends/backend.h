#ifndef COMMREPLAY_REPLAY_BACKENDS_BACKEND_H_
#define COMMREPLAY_REPLAY_BACKENDS_BACKEND_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "replay/backends/backend_info.h"
#include "replay/plan/rank_plan.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// Supplies inputs and examines outputs in a verifying iteration. Safe to call from any thread.
class DataHooks {
 public:
  virtual ~DataHooks() = default;

  // `data` is the input of operation `op` of `call`, or the part of it that starts `offset` in.
  // A part holds whole elements.
  virtual void Fill(int32_t call, int32_t op, Bytes offset, std::span<std::byte> data) = 0;
  // Likewise for the output, once the call has finished.
  virtual void Check(int32_t call, int32_t op, Bytes offset, std::span<const std::byte> data) = 0;
};

// Before a verified call, its output is filled with this and then its input by DataHooks::Fill, so
// that an output that was never written cannot pass.
inline constexpr std::byte kUnwrittenByte{0xa5};

// Carries out the nodes of some lanes of a plan. One thread makes all calls. An iteration is
// ResetBuffers, BeginIteration, Submit for each of the back end's nodes in order, and EndIteration
// once all have finished. All ranks make each iteration together. The first is a warm-up, in which
// a back end may find out how to time the others. Nothing between BeginIteration and EndIteration
// allocates, unless the iteration verifies.
class Backend {
 public:
  virtual ~Backend() = default;

  // Creates the communicators, buffers and queues of the plan that are on one of `fabrics`. All
  // ranks call it together. `plan` outlives the back end, and `notes` its last iteration. Buffers
  // beyond what is free are an InputError. Whatever is substituted goes into `notes`.
  virtual absl::Status Prepare(const RankPlan& plan, std::span<const Fabric> fabrics,
                               Notes& notes) = 0;

  // If so, it is also given the host lane's nodes, except barriers, and all of them at once. The
  // last node before a barrier or the iteration's end is then the one that the host waits for.
  virtual bool PlaysHostLane() const { return false; }

  // Whether it marks its calls on the CallBoard as they finish. Otherwise the executor asks it, and
  // shares its core with the threads that such a library has.
  virtual bool MarksOwnCalls() const { return false; }

  // A node may be submitted this long before its time, and the back end then holds it back. So the
  // work of starting a call does not lengthen the gap before it.
  virtual Nanos LeadTime() const { return Nanos(0); }

  // Of GpuOptions::rule_sets, for the iterations that follow. All ranks call it together.
  virtual absl::Status UseRuleSet(int32_t /*set*/) { return absl::OkStatus(); }

  // Zeroes the buffers, so that no iteration reduces infinities or denormals. May take long.
  virtual absl::Status ResetBuffers() = 0;

  // `origin` is the same instant on all ranks, a few milliseconds from now. `hooks` is null unless
  // the iteration verifies.
  virtual absl::Status BeginIteration(Clock::time_point origin, DataHooks* hooks) = 0;

  // Queues a node, without waiting for it or for those that it follows. `issued` is when the host
  // reaches it by the plan's reckoning. It lies at most LeadTime ahead.
  virtual absl::Status Submit(int32_t node, Clock::time_point issued) = 0;

  // Moves queued work along, and reports asynchronous errors. The host calls it whenever idle.
  virtual absl::Status Progress() = 0;

  // No node finishes and Progress has nothing to do before this time, so the host may sleep.
  virtual Clock::time_point IdleUntil() const { return Clock::time_point::min(); }

  // When a submitted node finished, or nothing if that is unknown; a delay's end may lie ahead. A
  // back end that cannot tell the time yet gives the present. Asked only of calls, of nodes that a
  // host node waits for, and of the last node of each lane.
  virtual absl::StatusOr<std::optional<Clock::time_point>> FinishedAt(int32_t node) = 0;

  // Writes times since the origin into `spans`, which is indexed by node: both ends of each call if
  // calls are timed, and at least the end of the last node that each lane has in each step.
  virtual absl::Status EndIteration(std::span<TimeSpan> spans) = 0;

  virtual BackendInfo Info() const = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_BACKEND_H_
