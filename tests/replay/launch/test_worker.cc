// A rank for the tests. With a folder as its argument it is LaunchAndRun's worker. With "joined"
// and a scenario it joins the job that launched it, and with "launch" and a folder it launches one
// that hangs. TEST_FAULT stages trouble on rank 1, by replacing MPI functions.

#include <mpi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string_view>

#include "replay/engine/watchdog.h"
#include "replay/experiment/launch.h"
#include "replay/launch/launcher.h"
#include "replay/launch/rank_process.h"
#include "tests/support/test_job.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

bool Staged(std::string_view fault) {
  const char* staged = std::getenv("TEST_FAULT");
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  return staged != nullptr && staged == fault && rank != nullptr && std::atoi(rank) == 1;
}

int Finish(const absl::Status& status) {
  if (status.ok()) return 0;
  std::fprintf(stderr, "error: %s\n", Message(status).c_str());
  return ExitStatusFor(status);
}

// Rank 0 waits for a message that never comes.
TestJob HangingJob() {
  TestJob job(2);
  job.AddCall(0, {Recv(1, 8)});
  return job;
}

// Messages go in pieces of 256 KiB, so the sizes lie around multiples of that.
absl::Status CheckTree(RankProcess& process) {
  for (const int size : {0, (256 << 10) - 2, 512 << 10}) {
    const auto message = [&](GlobalRank rank) {
      return std::string(size + (size > 0 ? rank.value() : 0),
                         static_cast<char>('a' + rank.value()));
    };
    const std::string own = process.Scatter(message);
    GlobalRank next(0);
    CR_RETURN_IF_ERROR(process.Gather(own, [&](std::string_view bytes) {
      const bool right = bytes == message(next);
      next += GlobalRank(1);
      return right ? absl::OkStatus() : RunError("a message of {} bytes came back wrong", size);
    }));
    const bool leads = process.leads();
    if (next.value() != (leads ? process.world().world_size() : 0)) {
      return RunError("{} messages were gathered", next);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckCoordinator(RankProcess& process) {
  Coordinator& coordinator = process.world();
  const int own = coordinator.rank().value();
  // Of many lengths, 0 among them.
  const auto message = [](int from, int to) {
    return std::string(from * 70000 + to, static_cast<char>('a' + from));
  };
  std::vector<std::string> to_each;
  for (int to = 0; to < coordinator.world_size(); ++to) to_each.push_back(message(own, to));
  CR_ASSIGN_OR_RETURN(const auto received, coordinator.Exchange(to_each));
  CR_ASSIGN_OR_RETURN(const auto gathered, coordinator.AllGather(message(own, 0)));
  for (int from = 0; from < coordinator.world_size(); ++from) {
    if (received[from] != message(from, own) || gathered[from] != message(from, 0)) {
      return RunError("wrong message from rank {}", from);
    }
  }
  CR_RETURN_IF_ERROR(CheckTree(process));
  const absl::Status error = WithCode(ErrorCode::kOutOfMemory, InputError("from {}", own));
  const absl::Status agreed = process.Agree(own > 0 ? error : absl::OkStatus());
  return agreed == Reworded(error, "from 1") ? absl::OkStatus() : RunError("no agreement");
}

absl::Status Join(std::string_view scenario) {
  RunOptions run = TestRun();
  if (scenario == "hang") run.timeout = std::chrono::seconds(1);
  TestJob planned = scenario == "hang" ? HangingJob() : TestJob(3);
  if (scenario == "run") planned.AddCollectives({{.kind = Kind::kBroadcast}});
  std::map<GlobalRank, bool> verified;
  CR_RETURN_IF_ERROR(RankMain({run, TestLaunch({}).variables}, [&](RankProcess& process) {
    CR_RETURN_IF_ERROR(CheckCoordinator(process));
    if (!process.leads()) planned.plans().clear();
    return process.Replay(
        process.ScatterPlans(EachOf(planned.plans())), run, [&](std::string_view times) {
          CR_ASSIGN_OR_RETURN(const RankTimings timings, Decode<RankTimings>(times));
          verified[timings.rank] = timings.verified.value_or(false);
          return absl::OkStatus();
        });
  }));
  for (const auto& [rank, right] : verified)
    std::printf("rank %d verified %d\n", rank.value(), right);
  return absl::OkStatus();
}

}  // namespace
}  // namespace commreplay

extern "C" {

int MPI_Ibcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request* request) {
  using commreplay::Staged;
  if (Staged("killed")) std::raise(SIGKILL);
  if (Staged("exits")) _exit(7);
  if (Staged("frozen")) std::raise(SIGSTOP);
  if (Staged("error")) return MPI_ERR_INTERN;
  if (Staged("prints")) std::puts("a rank printed this");
  return PMPI_Ibcast(buffer, count, type, root, comm, request);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* created) {
  if (commreplay::Staged("no_group")) return MPI_ERR_INTERN;
  if (commreplay::Staged("slow_groups")) usleep(500'000);
  return PMPI_Comm_create_group(comm, group, tag, created);
}

// With "other_host", rank 1 has a host to itself, whose clock is an hour ahead.
int MPI_Comm_split_type(MPI_Comm comm, int /*type*/, int key, MPI_Info /*info*/, MPI_Comm* host) {
  return PMPI_Comm_split(comm, commreplay::Staged("other_host") ? 1 : 0, key, host);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_MONOTONIC && commreplay::Staged("other_host")) time->tv_sec += 3600;
  return result;
}
}

int main(int argc, char** argv) {
  using commreplay::Finish;
  if (argc == 2) return commreplay::WorkerMain(argv[1]);
  if (argc != 3) return EXIT_FAILURE;
  if (std::string_view(argv[1]) == "joined") return Finish(commreplay::Join(argv[2]));
  return Finish(LaunchAndRun(commreplay::HangingJob().plans(), commreplay::TestRun(),
                             commreplay::TestLaunch(argv[2]))
                    .status());
}
