// Counts the allocations of C++ code on the thread that plays an iteration. Start one for each
// rank:
//
//     count_allocations mpi|nccl|nccl-graph TRACE...
//
// Each rank prints a line for each pace: its name, the calls played, the allocations while they
// were prepared, and those during the iterations. MPI is written in C and so is not counted; the
// GPU's libraries must be those that do nothing.

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "replay/backends/mpi/mpi_backend.h"
#include "replay/backends/nccl/nccl_backend.h"
#include "replay/engine/executor.h"
#include "replay/plan/planner.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/status.h"

namespace {

thread_local int64_t allocations = 0;

}  // namespace

// The forms for arrays call these. Not inlined, or the compiler takes malloc and delete for a
// mismatch.
[[gnu::noinline]] void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size > 0 ? size : 1);
}
[[gnu::noinline]] void* operator new(size_t size) {
  if (void* block = operator new(size, std::nothrow)) return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }

namespace commreplay {
namespace {

// The first may differ from the others.
constexpr int kPasses = 2;

absl::StatusOr<int64_t> CountInIteration(Executor& executor, Backend& backend, CallBoard& board) {
  board.BeginIteration();
  CR_RETURN_IF_ERROR(backend.ResetBuffers());
  const Clock::time_point origin = Clock::now();
  CR_RETURN_IF_ERROR(backend.BeginIteration(origin, nullptr));
  const int64_t before = allocations;
  CR_RETURN_IF_ERROR(executor.Play(origin));
  const int64_t during = allocations - before;
  CR_RETURN_IF_ERROR(executor.Collect().status());
  return during;
}

absl::Status CountAtPace(const CheckedJob& job, Pace pace, const std::string& backend_name,
                         ControlPlane& world) {
  const RankPlan plan = std::move(PlanJob(job, pace).ranks[world.rank().value()]);
  const int64_t before = allocations;
  const bool on_mpi = backend_name == "mpi";
  CallBoard board(plan);
  Notes notes;
  const GpuOptions gpu{.learn_choices = false, .cuda_graph = backend_name == "nccl-graph"};
  CR_ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend,
                      on_mpi ? CreateMpiBackend(world, board) : OpenNcclBackend(gpu, world));
  CR_RETURN_IF_ERROR(backend->Prepare(plan, std::vector{Fabric::kDevice, Fabric::kHost}, notes));
  Executor executor(plan, {backend.get(), backend.get()}, world, board, /*crowded=*/true);
  const int64_t in_preparing = allocations - before;
  int64_t in_iterations = 0;
  for (int pass = 0; pass < kPasses; ++pass) {
    CR_ASSIGN_OR_RETURN(const int64_t in_pass, CountInIteration(executor, *backend, board));
    in_iterations += in_pass;
  }
  fmt::print("{} {} {} {}\n", Name(pace), kPasses * plan.calls.size(), in_preparing, in_iterations);
  return absl::OkStatus();
}

absl::Status Count(const std::string& backend_name, const std::vector<std::string>& paths,
                   ControlPlane& world) {
  CR_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(paths, {}));
  CR_ASSIGN_OR_RETURN(const CheckedJob job, CheckJob(std::move(workload)));
  if (job.workload.world_size != world.world_size()) {
    return InputError("the job has {} ranks; start as many", job.workload.world_size);
  }
  for (const Pace pace : {Pace::kRecorded, Pace::kAsap, Pace::kIsolated, Pace::kTimestamps}) {
    CR_RETURN_IF_ERROR(CountAtPace(job, pace, backend_name, world));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace commreplay

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: count_allocations mpi|nccl|nccl-graph TRACE...\n", stderr);
    return 2;
  }
  const auto world = commreplay::ControlPlane::Start([] {});
  const absl::Status status =
      world.ok() ? commreplay::Count(argv[1], {argv + 2, argv + argc}, **world) : world.status();
  if (status.ok()) return 0;
  fmt::print(stderr, "count_allocations: {}\n", commreplay::Message(status));
  // Other ranks may be waiting for this one, so MPI is not ended in order.
  std::_Exit(3);
}
