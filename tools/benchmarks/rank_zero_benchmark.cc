// Does what rank 0 does in a replay, without MPI, so that one host can measure a job of any size:
// it checks the job, plans every rank, logs made-up times, and writes the result and its page.
//
//   rank_zero_benchmark WORKLOAD ITERATIONS FOLDER [--whole] [--own-graphs]
//
// With --whole it holds all plans and all times at once, as a user of the library does. With
// --own-graphs each rank has a graph of its own, as recorded ranks do. It prints the calls of a
// rank, the calls of the job, and the peak of memory so far after each stage.

#include <sys/resource.h>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "fmt/format.h"
#include "replay/analysis/analyse.h"
#include "replay/experiment/iteration_keeper.h"
#include "replay/launch/workload_parts.h"
#include "replay/os/failure.h"
#include "replay/report/html/pages.h"
#include "replay/report/result_text.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/link/check/checks.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

struct Request {
  std::string workload;
  RunOptions options;
  std::filesystem::path folder;
  bool whole = false;
  bool own_graphs = false;
};

void PrintPeak(std::string_view stage) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{}_mib {}\n", stage, usage.ru_maxrss / 1024);
}

// The job's calls run one after another, and their members arrive up to 4 us apart.
RankTimings MadeUpTimes(const CheckedJob& job, const JobPlan& plan,
                        const std::vector<int32_t>& places, int32_t rank, int64_t iteration) {
  constexpr Nanos kSlot = std::chrono::microseconds(20);
  PassTimings times{.calls = std::vector<TimeSpan>(plan.planned_call_of[rank].size())};
  for (int32_t call = 0; call < std::ssize(times.calls); ++call) {
    const int64_t place = places[job.matching.MatchIndexOf({rank, call})];
    const int64_t scatter = (place * 7919 + rank * int64_t{104729} + iteration * 1299709) % 4001;
    times.calls[plan.planned_call_of[rank][call]] = {
        place * kSlot + Nanos(scatter), place * kSlot + kSlot * 3 / 4 + Nanos(scatter / 8)};
  }
  const int64_t steps = std::ssize(job.workload.ranks[rank].program->steps);
  const Nanos length = std::ssize(places) * kSlot / steps + Nanos(iteration * 7919 % 1009);
  for (int64_t step = 0; step < steps; ++step)
    times.steps.push_back({step * length, (step + 1) * length});
  return {.rank = GlobalRank(rank),
          .environment = {.host = fmt::format("node{}", rank / 8),
                          .host_cores = 8,
                          .host_ranks = 8,
                          .device_backend = BackendInfo{.name = "mpi"}},
          .iterations = {std::move(times)}};
}

absl::Status WriteLog(const Request& request, const CheckedJob& job, const JobPlan& plan,
                      const std::filesystem::path& path) {
  LoggedRun run{.options = request.options, .world_size = job.workload.world_size};
  if (!request.whole) run.sampling = SamplingFor(job.workload);
  IterationLog log;
  const std::vector<Workload> parts =
      request.whole ? std::vector{job.workload} : SplitByProgram(job.workload);
  CR_RETURN_IF_ERROR(
      log.Create(path, run, {parts.size(), [&](size_t part) { return Encode(parts[part]); }}));
  const RankPlans plans = request.whole ? EachOf(plan.ranks) : PlanOnDemand(job, plan);
  size_t bytes = 0;
  for (int32_t rank = 0; rank < plans.world_size; ++rank)
    bytes += Encode(plans.of(GlobalRank(rank))).size();
  fmt::print("plans_bytes {}\n", bytes);
  PrintPeak("planned");
  const std::vector<int32_t> places = PlacesInOrder(job.order);
  IterationKeeper keeper(log);
  for (int32_t iteration = 0; iteration < request.options.iterations; ++iteration) {
    for (int32_t rank = 0; rank < plans.world_size; ++rank)
      CR_RETURN_IF_ERROR(keeper.Add(Encode(MadeUpTimes(job, plan, places, rank, iteration))));
  }
  fmt::print("log_bytes {}\n", std::filesystem::file_size(path));
  PrintPeak("logged");
  return absl::OkStatus();
}

absl::StatusOr<Result> Replay(const Request& request) {
  CR_ASSIGN_OR_RETURN(Workload workload, LoadWorkload({&request.workload, 1}, {}));
  for (RankTrace& trace : workload.ranks) {
    if (request.own_graphs) trace.program = std::make_shared<Program>(*trace.program);
  }
  CR_ASSIGN_OR_RETURN(const CheckedJob job, CheckJob(std::move(workload)));
  fmt::print("rank_calls {}\njob_calls {}\n", job.workload.ranks.front().calls().size(),
             job.order.size());
  PrintPeak("checked");
  const JobPlan plan = (request.whole ? PlanJob : OutlineJob)(job, Pace::kRecorded);
  const std::filesystem::path path = request.folder / kIterationLogName;
  CR_RETURN_IF_ERROR(WriteLog(request, job, plan, path));
  CR_ASSIGN_OR_RETURN(const LogReader log, LogReader::Open(path));
  if (!request.whole) return AnalyseLog(job, plan, request.options, log);
  CR_ASSIGN_OR_RETURN(std::vector<RankTimings> timings, log.ReadAll());
  return Analyse(job, plan, request.options, std::move(timings));
}

absl::Status Run(const Request& request) {
  std::filesystem::create_directories(request.folder);
  CR_ASSIGN_OR_RETURN(const Result result, Replay(request));
  std::filesystem::remove(request.folder / kIterationLogName);
  PrintPeak("analysed");
  std::ofstream(request.folder / "report.txt") << FormatResult(result, Detail::kSummary);
  std::ofstream(request.folder / "result.json") << EncodeDocument(result);
  std::ofstream(request.folder / "report.html") << PageOf(result);
  fmt::print("result_bytes {}\n", std::filesystem::file_size(request.folder / "result.json"));
  PrintPeak("reported");
  return absl::OkStatus();
}

}  // namespace
}  // namespace commreplay

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int iterations = words.size() < 3 ? 0 : std::atoi(words[1].c_str());
  if (iterations < 1) {
    fmt::print(stderr, "usage: {} WORKLOAD ITERATIONS FOLDER [--whole] [--own-graphs]\n", argv[0]);
    return 2;
  }
  const absl::Status status = commreplay::CatchingExceptions([&] {
    return commreplay::Run({.workload = words[0],
                            .options = {.iterations = iterations},
                            .folder = words[2],
                            .whole = std::ranges::count(words, "--whole") > 0,
                            .own_graphs = std::ranges::count(words, "--own-graphs") > 0});
  });
  if (status.ok()) return 0;
  fmt::print(stderr, "{}", commreplay::ErrorLines(status));
  return commreplay::ExitStatusFor(status);
}
