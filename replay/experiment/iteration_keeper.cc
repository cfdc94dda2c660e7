#include "replay/experiment/iteration_keeper.h"

#include <algorithm>
#include <chrono>

#include "replay/analysis/analyse.h"
#include "replay/analysis/sampling.h"
#include "replay/analysis/series_builder.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/model/mix_seed.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr int64_t kLargestSample = 1000;
constexpr int64_t kSmallestSample = 9;
constexpr int64_t kFewestSampledRanks = 2;
// A shorter run has a series only if it is sampled.
constexpr int32_t kFewestInSeries = 100;
// Under a steady drift every iteration is the slowest so far, and the log would keep them all. So
// those that are only narrowly so are rationed: enough for a steady run, and a few more over time.
constexpr double kClearlySlower = 1.01;
constexpr int32_t kNarrowlySlowestAtFirst = 100;
constexpr int32_t kIterationsForOneMore = 1000;

int64_t TimesInIteration(const Workload& workload) {
  int64_t times = 0;
  for (const RankTrace& trace : workload.ranks)
    times += std::ssize(trace.calls()) + std::ssize(trace.program->steps);
  return times;
}

int32_t SampleSize(const Workload& workload, int64_t most_times) {
  return static_cast<int32_t>(
      std::clamp(most_times / TimesInIteration(workload), kSmallestSample, kLargestSample));
}

int32_t RanksThatFit(const Workload& workload, int64_t iterations, int64_t most_times) {
  const int64_t times = iterations * TimesInIteration(workload);
  if (times <= most_times) return workload.world_size;
  return static_cast<int32_t>(std::clamp<int64_t>(most_times / (times / workload.world_size),
                                                  kFewestSampledRanks, kMostDrawnRanks));
}

}  // namespace

LogSampling SamplingFor(const Workload& workload) {
  Notes told_by_analysis;
  LogSampling sampling{.sample_size = SampleSize(workload, kMostTimesInResult),
                       .steps_left_out = ChooseSteps(workload, told_by_analysis).left_out};
  for (const RankTrace& trace : workload.ranks) {
    std::vector<std::optional<int64_t>>& numbers = sampling.step_numbers.emplace_back();
    for (const Step& step : trace.program->steps) numbers.push_back(step.number);
  }
  return sampling;
}

bool IterationSample::AddNext() {
  const int32_t index = next_++;
  by_hash_.emplace(MixSeed(0, index), index);
  return std::ssize(by_hash_) <= size_ ||
         by_hash_.extract(std::prev(by_hash_.end())).value().second != index;
}

std::vector<int32_t> IterationSample::Indices() const {
  std::vector<int32_t> indices;
  for (const auto& [hash, index] : by_hash_) indices.push_back(index);
  std::ranges::sort(indices);
  return indices;
}

IterationKeeper::IterationKeeper(IterationLog& log)
    : log_(log), sample_(log.run().sampling ? log.run().sampling->sample_size : 0) {}

absl::Status IterationKeeper::Add(std::string_view times) {
  const LoggedRun& run = log_.run();
  if (ranks_added_++ == 0)
    is_kept_ = !run.sampling || sample_.AddNext() || iteration_ + 1 == run.options.iterations;
  if (is_kept_) {
    CR_RETURN_IF_ERROR(log_.AppendTimes(times));
  } else {
    held_.emplace_back(times);
  }
  if (run.sampling) CR_RETURN_IF_ERROR(AddSteps(times));
  return ranks_added_ == run.world_size ? EndIteration() : absl::OkStatus();
}

absl::Status IterationKeeper::AddSteps(std::string_view times) {
  CR_ASSIGN_OR_RETURN(const RankTimings own, Decode<RankTimings>(times));
  std::vector<Step> steps;
  for (const std::optional<int64_t> number : log_.run().sampling->step_numbers.at(own.rank.value()))
    steps.push_back({.number = number});
  steps_.AddRank(steps, own.iterations.at(0).steps);
  return absl::OkStatus();
}

bool IterationKeeper::JoinsSlowest(double step_us) {
  slowest_us_.insert(step_us);
  if (slowest_us_.size() <= kSlowestIterations) return true;
  const double displaced_us = slowest_us_.extract(slowest_us_.begin()).value();
  if (step_us > kClearlySlower * displaced_us) return true;
  const int32_t ration = kNarrowlySlowestAtFirst + iteration_ / kIterationsForOneMore;
  if (step_us == displaced_us || narrowly_slowest_ >= ration) return false;
  ++narrowly_slowest_;
  return true;
}

absl::Status IterationKeeper::EndIteration() {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  IterationEnd end{.unix_time_s = now.count()};
  if (const std::optional<LogSampling>& sampling = log_.run().sampling) {
    end.step_us = *std::exchange(steps_, {}).Overall({.left_out = sampling->steps_left_out});
    if (!JoinsSlowest(end.step_us)) held_.clear();
  }
  for (const std::string& times : std::exchange(held_, {}))
    CR_RETURN_IF_ERROR(log_.AppendTimes(times));
  ranks_added_ = 0;
  ++iteration_;
  return log_.AppendEnd(end);
}

absl::StatusOr<Result> AnalyseLog(const CheckedJob& job, const JobPlan& outline,
                                  const RunOptions& options, const LogReader& log,
                                  int64_t most_times) {
  IterationSample sample(
      std::min(SampleSize(job.workload, most_times), log.run().sampling.value().sample_size));
  SeriesBuilder series(log.finished());
  CR_RETURN_IF_ERROR(log.ForEachEnd([&](const IterationEnd& end) {
    sample.AddNext();
    series.Add(end.step_us, end.unix_time_s);
  }));
  StoredIterations stored{.sample = sample.Indices(),
                          .read = [&](int32_t index) { return log.ReadIteration(index); }};
  CR_ASSIGN_OR_RETURN(stored.ranks, log.ReadCircumstances());
  if (log.finished() >= kFewestInSeries || log.finished() > std::ssize(stored.sample))
    stored.series = std::move(series).Finish();
  stored.most_ranks = RanksThatFit(job.workload, std::ssize(stored.sample), most_times);
  return AnalyseStored(job, outline, options, std::move(stored));
}

}  // namespace commreplay
