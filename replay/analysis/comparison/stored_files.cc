#include <algorithm>
#include <cmath>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "fmt/ranges.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/analysis/comparison/same_calls.h"
#include "replay/analysis/comparison/stored_comparison.h"
#include "replay/analysis/statistics.h"
#include "replay/result/run_result.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// The rank-sum interval holds a ratio for each pair of launches.
constexpr size_t kMostLaunches = 1000;
// No clock reads less, which keeps ratios finite.
constexpr double kLeastMicros = 1e-6;

StoredLaunch Measured(const Result& result, std::string_view command) {
  return {.measurement = MeasurementOf(result),
          .class_samples_us = ClassSamplesOf(result),
          .outline = {{"command", std::string(command)},
                      {"world size", std::to_string(result.ranks.size())}}};
}

void AddGroups(const std::vector<Group>& groups, NamedValues& workload) {
  for (const Group& group : groups) {
    std::string& members = workload["ranks of group " + group.name];
    members += fmt::format("{}{}", members.empty() ? "" : " and ", fmt::join(group.members, ","));
  }
}

absl::StatusOr<StoredLaunch> LaunchOf(const Result& result) {
  StoredLaunch launch = Measured(result, Result::kDocument);
  launch.outline[kPaceName] = Name(result.pace);
  AddGroups(result.groups, launch.workload);
  launch.workload["steps"] = std::to_string(result.steps.size());
  // The same calls with other compute between them make another step.
  if (result.pace == Pace::kRecorded || result.pace == Pace::kTimestamps) {
    double total_us = 0;
    for (const StepResult& step : result.steps) total_us += step.recorded_us.value_or(0);
    launch.workload["recorded steps"] = fmt::format("{:.1f} us", total_us);
  }
  if (result.pace == Pace::kRecorded && result.job.stated_us) {
    launch.workload["the job's own step, from the capture or --step-time"] =
        fmt::format("{:.1f} us", *result.job.stated_us);
  }
  launch.steps = result.steps;
  launch.step_average = result.step_average;
  std::map<std::optional<int64_t>, int64_t> calls_of_step;
  for (const CallResult& call : result.calls) ++calls_of_step[call.step];
  launch.steps_differ = std::ranges::any_of(result.steps, [&](const StepResult& step) {
    return calls_of_step[step.number] != calls_of_step[result.steps.front().number];
  });
  std::map<std::string, int64_t> counts;
  for (const CallResult& call : result.calls) {
    const CallClass& of = call.call_class;
    ++counts[fmt::format("calls of {} with {} bytes of {} in group {}", Name(of.kind),
                         of.size.value(), Name(call.type), result.groups[of.group].name)];
  }
  for (const auto& [calls, count] : counts) launch.workload[calls] = std::to_string(count);
  AddCallArguments(result, launch);
  return launch;
}

// What tells rows of one kind and size apart.
std::string SeriesName(const SweepRow& row) {
  const auto& [series, size] = row;
  const Kind kind = series.call.kind;
  std::vector<std::string> words;
  if (kind == Kind::kSend) words.emplace_back(Name(series.call));
  if (kind != Kind::kBarrier) words.emplace_back(Name(series.type));
  if (Info(kind).reduces) words.emplace_back(Name(series.reduce_op));
  if (series.call.has_root()) words.push_back(std::to_string(series.root.value()));
  return fmt::format("{}", fmt::join(words, " "));
}

// Each series takes the place of a group, each row that of a call, and each burst that of an
// iteration.
absl::StatusOr<Result> AsReplay(const SweepResult& sweep) {
  Result result = {.options = sweep.options,
                   .verified = sweep.verified,
                   .notes = sweep.notes,
                   .communicators = sweep.communicators};
  for (const RankEnvironment& rank : sweep.ranks) result.ranks.push_back({.environment = rank});
  std::vector<double> means(sweep.rows.front().samples_us.size());
  std::map<std::string, int32_t> groups;
  for (const RowResult& row : sweep.rows) {
    if (row.samples_us.size() != means.size() || means.empty() ||
        std::ranges::min(row.samples_us) < kLeastMicros) {
      return InputError("it is damaged: a row's \"samples_us\" are impossible; run it again");
    }
    const auto [group, is_new] = groups.emplace(SeriesName(row.row), groups.size());
    if (is_new)
      result.groups.push_back({.name = group->first, .members = sweep.groups.front().members});
    result.calls.push_back({.call_class = {group->second, row.row.series.call.kind, row.row.size},
                            .transfer_samples_us = row.samples_us,
                            .choices = row.choices});
    for (size_t burst = 0; burst < means.size(); ++burst)
      means[burst] += std::log(row.samples_us[burst]);
  }
  for (double& mean : means) {
    mean = std::exp(mean / static_cast<double>(sweep.rows.size()));
    result.iterations.push_back({.step_us = mean});
  }
  result.replayed.step_us = Median(means);
  return result;
}

absl::StatusOr<StoredLaunch> LaunchOf(const SweepResult& sweep) {
  CR_ASSIGN_OR_RETURN(const Result result, AsReplay(sweep));
  StoredLaunch launch = Measured(result, SweepResult::kDocument);
  launch.is_sweep = true;
  launch.quantity = "geometric mean of the rows";
  const SweepSettings& settings = sweep.settings;
  launch.measurement.environment["timed_calls"] = std::to_string(settings.timed_calls);
  launch.measurement.environment["warmup_calls"] = std::to_string(settings.warmup_calls);
  launch.workload = {{"blocking", fmt::to_string(settings.blocking)},
                     {"in_place", fmt::to_string(settings.in_place)},
                     {"splits", fmt::format("[{}]", fmt::join(settings.weights, ","))},
                     {"splits_divide_output", fmt::to_string(settings.weights_divide_output)},
                     {"src_ranks", fmt::format("[{}]", fmt::join(settings.sources, ","))},
                     {"dst_ranks", fmt::format("[{}]", fmt::join(settings.destinations, ","))}};
  AddGroups(sweep.groups, launch.workload);
  for (const ClassTime& rows : launch.measurement.classes) {
    launch.workload[fmt::format("rows of {} {} with {} bytes", Name(rows.id.kind), rows.id.group,
                                rows.id.size.value())] = std::to_string(rows.count);
  }
  return launch;
}

struct ExpectedOfFile {
  // It is no unrelated file.
  bool is_ours = false;
  // Nor is it the document of another command.
  bool is_launch = false;
};

absl::Status AddLaunch(const InputStream& stream, int64_t file_size, ExpectedOfFile expected,
                       std::vector<StoredLaunch>& launches, Notes& notes) {
  if (!expected.is_ours && !MayBeDocument(stream.head)) return absl::OkStatus();
  CR_ASSIGN_OR_RETURN(const StoredDocument stored, StoredDocument::Read(stream, file_size));
  const std::string& kind = stored.kind();
  if (kind.empty() && !expected.is_ours) return absl::OkStatus();
  if (!kind.empty() && kind != Result::kDocument && kind != SweepResult::kDocument &&
      !expected.is_launch) {
    AddNote(notes, NoteCode::kFileSkipped,
            fmt::format("{} is skipped: it is a document of `{}`.", stream.name, kind));
    return absl::OkStatus();
  }
  CR_ASSIGN_OR_RETURN(const RunResult result, DecodeRunResult(stored));
  absl::StatusOr<StoredLaunch> launch = CheckedLaunchOf(result);
  CR_RETURN_IF_ERROR(InContext(launch.status(), stream.name));
  launches.emplace_back(*std::move(launch)).path = stream.name;
  return absl::OkStatus();
}

// A result.N.json beside a result.json was set aside by a later run, whose settings may differ.
bool IsSuperseded(const std::filesystem::path& path) {
  const std::string number = path.stem().extension().string();
  std::error_code absent;
  return path.extension() == ".json" && path.stem().stem() == "result" && number.size() > 1 &&
         std::all_of(number.begin() + 1, number.end(), absl::ascii_isdigit) &&
         std::filesystem::exists(path.parent_path() / "result.json", absent);
}

// Its run ended early, so it has fewer iterations, and its last ones may have felt the cause.
bool IsPartial(const StoredLaunch& launch) {
  return HasNote(launch.measurement.notes, NoteCode::kPartialResult);
}

void SetPartialLaunchesApart(std::vector<StoredLaunch>& launches, Notes& notes) {
  const bool has_whole = !std::ranges::all_of(launches, IsPartial);
  for (StoredLaunch& launch : launches) {
    if (has_whole && IsPartial(launch)) {
      AddNote(
          notes, NoteCode::kFileSkipped,
          fmt::format("{} is skipped: it is a partial result, and others are whole.", launch.path));
    }
    for (Note& note : launch.measurement.notes) {
      if (note.code != NoteCode::kPartialResult) continue;
      note.message =
          fmt::format("{} is partial, and is compared as it is. {}", launch.path, note.message);
    }
  }
  if (has_whole) std::erase_if(launches, IsPartial);
}

}  // namespace

absl::StatusOr<StoredLaunch> CheckedLaunchOf(const RunResult& result) {
  if (Verified(result) == false)
    return InputError("that run gave wrong data, so its times mean nothing; leave it out");
  CR_ASSIGN_OR_RETURN(StoredLaunch launch,
                      std::visit([](const auto& each) { return LaunchOf(each); }, result));
  const Measurement& measured = launch.measurement;
  if (measured.step_samples_us.empty() ||
      std::min(measured.step_us, std::ranges::min(measured.step_samples_us)) < kLeastMicros) {
    return InputError("its \"step_us\" is missing or 0, and so has no ratio; run it again");
  }
  return launch;
}

bool HoldsResults(const std::string& path) {
  const absl::StatusOr<std::vector<InputFile>> files = FindInputFiles({&path, 1});
  if (!files.ok()) return true;
  return std::ranges::any_of(*files, [](const InputFile& file) {
    const std::filesystem::path name = std::filesystem::path(file.path).filename();
    // A pipe has no size, and can be read only once.
    if (name == kIterationLogName || (file.named_by_user && file.size == 0)) return true;
    if (!file.named_by_user && name.string().find(".json") == std::string::npos) return false;
    bool holds = name == "result.json";
    ForEachStream(file, [&](const InputStream& stream) {
      const std::string head = absl::StrReplaceAll(std::string(stream.head), {{" ", ""}});
      const auto has = [&](std::string_view text) { return head.find(text) != std::string::npos; };
      // The capture's header has a format's version too.
      holds |= MayBeDocument(head) && !has("\"commreplay_capture\"");
      // What other commands wrote may lie beside traces.
      holds &= file.named_by_user || !has("\"document\":") || has("\"document\":\"replay\"") ||
               has("\"document\":\"bench\"");
      return absl::OkStatus();
    }).IgnoreError();
    return holds;
  });
}

absl::StatusOr<std::vector<StoredLaunch>> ReadLaunches(const std::string& path, Notes& notes) {
  CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputFiles({&path, 1}));
  std::vector<StoredLaunch> launches;
  for (const InputFile& file : files) {
    const std::filesystem::path name = std::filesystem::path(file.path).filename();
    if (name == kIterationLogName) {
      const std::filesystem::path folder = std::filesystem::path(file.path).parent_path();
      const std::string cause = fmt::format(
          "the latest run in {0} has not ended well; `commreplay report {0}` makes its result",
          folder.string());
      // A result beside the log is of an earlier run, and must not be taken for this one's.
      if (std::error_code absent;
          std::filesystem::exists(folder / "result.json", absent) || files.size() == 1) {
        return InputError("{}", cause);
      }
      AddNote(notes, NoteCode::kFileSkipped, fmt::format("A launch is skipped: {}.", cause));
    }
    if (!file.named_by_user && name.string().find(".json") == std::string::npos) continue;
    if (!file.named_by_user && IsSuperseded(file.path)) {
      AddNote(
          notes, NoteCode::kFileSkipped,
          fmt::format("{} is skipped: the result.json beside it has taken its place.", file.path));
      continue;
    }
    std::error_code absent;
    const ExpectedOfFile expected{
        .is_ours = file.named_by_user || name == "result.json",
        .is_launch = file.named_by_user ||
                     std::filesystem::equivalent(file.path, path + "/result.json", absent)};
    CR_RETURN_IF_ERROR(ForEachStream(file, [&](const InputStream& stream) {
      CR_RETURN_IF_ERROR(AddLaunch(stream, file.size, expected, launches, notes));
      if (launches.size() <= kMostLaunches) return absl::OkStatus();
      return InputError("{} passes the limit of {} results; give fewer", path, kMostLaunches);
    }));
  }
  if (launches.empty())
    return InputError(
        "{} holds no result; give the result.json of a replay or a bench, or its folder", path);
  SetPartialLaunchesApart(launches, notes);
  return launches;
}

}  // namespace commreplay
