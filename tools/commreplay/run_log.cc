#include "tools/commreplay/run_log.h"

#include "replay/launch/workload_parts.h"
#include "replay/os/logging.h"
#include "replay/result/document.h"
#include "replay/sweep/sweep_analysis.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/output.h"
#include "trace_schema/io/wire.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

CR_WIRE_FIELDS(SweptCall, kind, pattern)
CR_WIRE_FIELDS(Series, call, type, reduce_op, root)
CR_WIRE_FIELDS(SweepRow, series, size)
CR_WIRE_FIELDS(SweepSettings, world_size, parallel_groups, layout, warmup_calls, timed_calls,
               blocking, in_place, weights, weights_divide_output, sources, destinations)
CR_WIRE_FIELDS(Sweep, settings, rows, notes)
CR_WIRE_MESSAGE_ELSEWHERE(Workload)

namespace {

// In the log, each part of a job is one byte and then a Sweep or a part of a Workload, which is
// planned again. The byte is a replay's pace, or this.
constexpr char kSweepMark = 'S';

// `job` outlives the result.
LoggedJob PartsOf(const PlannedJob& job) {
  const auto* replay = std::get_if<ReplayJob>(&job);
  if (replay == nullptr)
    return {1, [&job](size_t) { return kSweepMark + Encode(std::get<SweepJob>(job).sweep); }};
  std::vector<Workload> parts = SplitByProgram(replay->job.workload);
  return {parts.size(), [replay, parts = std::move(parts)](size_t part) {
            return static_cast<char>(replay->plan.pace) + Encode(parts[part]);
          }};
}

absl::StatusOr<PlannedJob> ReadLoggedJob(const LogReader& log, const std::filesystem::path& path) {
  std::optional<Sweep> sweep;
  std::vector<Workload> parts;
  Pace pace{};
  CR_RETURN_IF_ERROR(log.ForEachPartOfJob([&](std::string_view bytes) {
    if (bytes.starts_with(kSweepMark)) {
      CR_ASSIGN_OR_RETURN(sweep, Decode<Sweep>(bytes.substr(1)));
    } else if (!bytes.empty()) {
      pace = static_cast<Pace>(bytes.front());
      CR_ASSIGN_OR_RETURN(parts.emplace_back(), Decode<Workload>(bytes.substr(1)));
    }
    return absl::OkStatus();
  }));
  if (sweep) {
    CR_ASSIGN_OR_RETURN(SweepJob job, PlanSweep(*std::move(sweep)));
    return job;
  }
  if (parts.empty()) return InputError("{}: it lacks its job", path.string());
  absl::StatusOr<CheckedJob> job = CheckJob(JoinParts(std::move(parts)));
  CR_RETURN_IF_ERROR(InContext(job.status(), path.string()));
  JobPlan plan = OutlineJob(*job, pace);
  return ReplayJob{*std::move(job), std::move(plan)};
}

absl::Status SetLogAside(const std::filesystem::path& path) {
  if (IsInUse(path)) {
    return InputError("another run is writing {}; choose another folder with -o", path.string());
  }
  std::error_code error;
  std::filesystem::path aside = path;
  for (int number = 1; std::filesystem::exists(aside, error); ++number) {
    aside.replace_filename(
        fmt::format("{}.{}{}", path.stem().string(), number, path.extension().string()));
  }
  if (aside == path) return absl::OkStatus();
  std::filesystem::rename(path, aside, error);
  if (error) return RunError("cannot keep the earlier {}: {}", path.string(), error.message());
  Tell(fmt::format("an earlier run left its iterations here; to make a result of them, run {}",
                   ShellWords({"commreplay", "report", aside.string()})));
  return absl::OkStatus();
}

}  // namespace

RankPlans PlansOf(const PlannedJob& job) {
  const auto* replay = std::get_if<ReplayJob>(&job);
  return replay != nullptr ? PlanOnDemand(replay->job, replay->plan)
                           : EachOf(std::get<SweepJob>(job).plan.ranks);
}

absl::Status CreateRunLog(const std::filesystem::path& path, const PlannedJob& job,
                          const RunOptions& options, IterationLog& log) {
  CR_RETURN_IF_ERROR(SetLogAside(path));
  LoggedRun run{OwnCommandLine(), options,
                std::visit([](const auto& each) { return each.job.workload.world_size; }, job)};
  if (const auto* replay = std::get_if<ReplayJob>(&job))
    run.sampling = SamplingFor(replay->job.workload);
  return log.Create(path, run, PartsOf(job));
}

absl::StatusOr<RunResult> AnalyseRun(const PlannedJob& job, const LogReader& log,
                                     int64_t most_times) {
  RunOptions options = log.run().options;
  options.iterations = log.finished();
  if (const auto* replay = std::get_if<ReplayJob>(&job)) {
    CR_ASSIGN_OR_RETURN(Result result,
                        AnalyseLog(replay->job, replay->plan, options, log, most_times));
    return result;
  }
  CR_ASSIGN_OR_RETURN(std::vector<RankTimings> timings, log.ReadAll());
  return AnalyseSweep(std::get<SweepJob>(job), options, std::move(timings));
}

absl::StatusOr<std::optional<RecoveredRun>> RecoverRun(const std::filesystem::path& log,
                                                       std::optional<std::string> cause,
                                                       int64_t most_times) {
  CR_ASSIGN_OR_RETURN(const LogReader logged, LogReader::Open(log));
  if (logged.finished() == 0) return std::nullopt;
  CR_ASSIGN_OR_RETURN(const PlannedJob job, ReadLoggedJob(logged, log));

  if (!cause) cause = logged.cause();
  const PartialRun partial{.finished = logged.finished(),
                           .requested = logged.run().options.iterations,
                           .cause = cause.value_or("rank 0 ended without warning")};
  CR_ASSIGN_OR_RETURN(RunResult result, AnalyseRun(job, logged, most_times));
  std::visit([&](auto& either) { either.provenance.command = logged.run().command; }, result);
  if (cause || partial.finished < partial.requested) MarkPartial(result, partial);
  return RecoveredRun{std::move(result), partial.Count()};
}

absl::StatusOr<std::filesystem::path> RecoverResult(const std::filesystem::path& source,
                                                    std::string folder, bool overwrite) {
  std::error_code error;
  const bool in_folder = std::filesystem::exists(source / kIterationLogName, error);
  if (!in_folder && !IsIterationLog(source)) return source;
  const std::filesystem::path log = in_folder ? source / kIterationLogName : source;
  if (IsInUse(log))
    return InputError("the run that writes {} is still going; wait for its end", log.string());
  absl::StatusOr<std::optional<RecoveredRun>> recovered = RecoverRun(log, std::nullopt);
  if (recovered.ok() && !*recovered) {
    recovered =
        InputError("{} holds no finished iteration; remove it, or run the job again", log.string());
  }
  if (!recovered.ok() && in_folder && std::filesystem::exists(source / kResultName, error)) {
    Tell(fmt::format("reporting the earlier result, since {}", Message(recovered.status())));
    return source;
  }
  CR_RETURN_IF_ERROR(recovered.status());
  const RecoveredRun& run = **recovered;

  const std::filesystem::path beside = log.has_parent_path() ? log.parent_path() : ".";
  const bool is_latest = log.filename() == kIterationLogName;
  if (folder.empty()) folder = is_latest ? beside : beside / log.stem();
  const std::filesystem::path path = std::filesystem::path(folder) / kResultName;
  std::string stored = path;
  if (is_latest && std::filesystem::equivalent(folder, beside, error)) {
    CR_ASSIGN_OR_RETURN(stored, ResultFlags(beside).KeepPartial(run.result));
    std::filesystem::remove(log, error);
  } else if (const std::string document =
                 std::visit([](const auto& each) { return EncodeDocument(each); }, run.result);
             !Holds(path, document)) {
    CR_RETURN_IF_ERROR(MakeOutputFolder(folder, kResultName, overwrite).status());
    CR_RETURN_IF_ERROR(WriteFileAtomically(path, document));
  }
  Tell(fmt::format("{} had finished, and their result is kept in {}", run.count, stored));
  return path;
}

}  // namespace commreplay
