#include "tools/commreplay/flags/trace_flags.h"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <utility>

#include "replay/os/logging.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/hosts.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/trace_file.h"
#include "trace_schema/transform/infer.h"

namespace commreplay {
namespace {

int ReadingThreads() {
  // More would only wait for the disk, and crowd a shared login node.
  constexpr int kMostThreads = 16;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return 1;
  return std::clamp(CPU_COUNT(&cores), 1, kMostThreads);
}

absl::StatusOr<CheckedJob> InferAndCheck(absl::StatusOr<Workload> reconciled,
                                         const std::optional<FoldOptions>& fold) {
  CR_RETURN_IF_ERROR(reconciled.status());
  CR_ASSIGN_OR_RETURN(Workload workload, InferAbsentRanks(*std::move(reconciled)));
  if (std::optional<Workload> folded = fold ? FoldIfLarge(workload, *fold) : std::nullopt) {
    workload = *std::move(folded);
  }
  return CheckJob(std::move(workload));
}

absl::Status GiveOwnStep(std::optional<Nanos> step_time, Workload& workload) {
  if (!step_time) return absl::OkStatus();
  if (!workload.IsTimed()) {
    return InputError(
        "{}: --step-time shortens the recorded times of the host, and this job lacks them; add the "
        "profiles of all its ranks, or leave the flag out",
        workload.ranks.front().source);
  }
  workload.own_step = {Basis::kGiven, *step_time};
  // A workload file may hold what was said of another step.
  std::erase_if(workload.notes, [](const Note& note) {
    return note.code == NoteCode::kHostGapsFitted || note.code == NoteCode::kOwnStepMissed ||
           note.code == NoteCode::kOwnStepUnexplained ||
           note.code == NoteCode::kRecordingCostUnknown;
  });
  return absl::OkStatus();
}

// Only the job that was recorded can be compared with its recording, and with its own step. A given
// step is that of the steps that are kept.
void FindBasisBeforeTransforms(const TraceFlags& flags, Workload& workload) {
  OwnStep& own = workload.own_step;
  if (!workload.IsTimed() || own.high || HasNote(workload.notes, NoteCode::kGeneratedJob)) {
    return;
  }
  Transforms steps;
  if (own.basis != Basis::kMeasured) steps.steps = flags.transforms.steps;
  absl::StatusOr<CheckedJob> job =
      InferAndCheck(Transform(workload, steps, flags.trim_options()), FoldOptions());
  if (!job.ok()) {
    if (own.basis == Basis::kBounds) return;
    AddNote(workload.notes, NoteCode::kOwnStepMissed,
            fmt::format("The job's own step of {} is not used: it is that of the whole job, which "
                        "does not pass `commreplay check`.",
                        FormatMicros(ToMicros(own.length))));
    own = {};
    return;
  }
  const RecordedFigures recorded = MeasureRecording(job->workload, job->matching);
  const JobBasis basis(*job, recorded);
  own = basis.own_step();
  AddNotes(workload.notes, basis.notes());
}

// A damaged trace counts, so that a log beside it does not hide the damage.
bool MayHoldCalls(const InputFile& file, NcclTestsOutput& output) {
  const bool has_run = std::ranges::count(output.runs, file.path, &NcclTestsRun::source) > 0;
  Notes notes;
  const absl::StatusOr<std::vector<FileRecord>> records =
      ReadTraceFile({file.path, file.size}, {}, notes);
  if (!records.ok()) return !has_run;
  if (!has_run) AddNotes(output.notes, notes);
  return std::ranges::any_of(*records, [](const FileRecord& record) {
    const FileSummary& summary = record.summary;
    return summary.has_calls || summary.cut_short || summary.role == Role::kWorkload;
  });
}

}  // namespace

void TraceFlags::DeclareReading(Flags& flags) {
  flags.Switch("--salvage", salvage,
               "Use what is whole of files that are cut short, or of a hung job");
  flags.Value("--cycle", "N", CountValue(cycle, 1, std::numeric_limits<int32_t>::max()),
              "Of several profiler cycles, use the Nth (default: the last whole one)");
}

void TraceFlags::Declare(Flags& flags) {
  flags.Operands("TRACE", paths, "Files, folders and archives of one job");
  DeclareReading(flags);
  flags.Value("--step-time", "TIME", TimeValue(step_time),
              "The job's step without a profiler, from its logs, such as 33.4ms");
  flags.Value("--reduce-op", "[SCOPE=]OP", GivenReduceOpValue(reduce_ops),
              "The job's op where the trace lacks it, such as avg; SCOPE is a group or kind");
  flags.Value("--steps", "A[-B]", RangeValue(transforms.steps),
              "Keep these steps, by the profiler's numbers");
  flags.Value("--kinds", "LIST", KindsValue(transforms.kinds),
              "Keep calls of these kinds, such as all_reduce,send");
  flags.Value("--groups", "LIST", NamesValue(transforms.groups),
              "Keep calls on these groups or dimensions");
  flags.Value("--ranks", "LIST", RangesValue(transforms.ranks), "Keep these ranks, such as 0-7,16");
  flags.Value("--world-size", "N", CountValue(transforms.world_size, 1, kMaxRanks),
              "Shrink or grow the job to this many ranks, by its data-parallel dimension");
  flags.Value("--dimension", "LIST", NamesValue(transforms.dimensions),
              "The dimensions that --world-size may change instead, such as tensor or mesh_tp");
  flags.Value("--scale-bytes", "F", FactorValue(transforms.scale_bytes), "Multiply all sizes");
  flags.Switch("--even-splits", transforms.even_splits, "Even out the splits of all-to-alls");
}

ReadOptions TraceFlags::read_options() const {
  return {.threads = ReadingThreads(),
          .salvage = salvage,
          .on_progress = ReadingProgress(),
          .cycle = cycle};
}

std::string TraceFlags::ReadingArguments() const {
  std::vector<std::string> words = paths;
  if (salvage) words.emplace_back("--salvage");
  if (cycle) words.insert(words.end(), {"--cycle", std::to_string(*cycle)});
  for (const GivenReduceOp& given : reduce_ops) {
    words.insert(words.end(), {"--reduce-op", given.Text()});
  }
  return ShellWords(words);
}

absl::StatusOr<Workload> TraceFlags::LoadChanged() const {
  CR_ASSIGN_OR_RETURN(Workload workload, LoadOnHosts(*this));
  if (transforms.any() || !transforms.dimensions.empty()) return Change(std::move(workload));
  CR_RETURN_IF_ERROR(GiveOwnStep(step_time, workload));
  return GiveReduceOps(std::move(workload), reduce_ops);
}

absl::StatusOr<NcclTestsOutput> TraceFlags::LoadNcclTests() const {
  NcclTestsOutput output;
  CR_ASSIGN_OR_RETURN(output.runs, ReadNcclTests(paths, output.notes));
  if (output.runs.empty()) return output;
  CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputFiles(paths));
  for (const InputFile& file : files) {
    if (file.size > 0 && MayHoldCalls(file, output)) return NcclTestsOutput();
  }
  return output;
}

absl::StatusOr<JobOrNcclTests> TraceFlags::LoadJobOrNcclTests() const {
  absl::StatusOr<Workload> job = LoadChanged();
  if (!job.ok() || job->CallCount() == 0) {
    CR_ASSIGN_OR_RETURN(NcclTestsOutput output, LoadNcclTests());
    if (!output.runs.empty()) return JobOrNcclTests(std::move(output));
  }
  std::error_code error;
  if (!job.ok() && std::filesystem::is_fifo(paths.front(), error)) {
    return Reworded(job.status(), Message(job.status()) +
                                      ". The output of nccl-tests cannot come through a pipe");
  }
  CR_RETURN_IF_ERROR(job.status());
  return JobOrNcclTests(*std::move(job));
}

absl::StatusOr<Workload> TraceFlags::Change(Workload workload) const {
  CR_ASSIGN_OR_RETURN(workload, GiveReduceOps(std::move(workload), reduce_ops));
  CR_RETURN_IF_ERROR(GiveOwnStep(step_time, workload));
  if (transforms.any() && needs_basis) FindBasisBeforeTransforms(*this, workload);
  return Transform(std::move(workload), transforms, trim_options());
}

absl::StatusOr<CheckedJob> TraceFlags::Check(Workload workload,
                                             const std::optional<FoldOptions>& fold) const {
  TellDetail(fmt::format("read a job of {}; checking it", Counted(workload.world_size, "rank")));
  return InferAndCheck(Change(std::move(workload)), fold);
}

void JobFlags::Declare(Flags& flags) {
  flags.Value("--pace", "PACE", ChoiceValue(pace, {"recorded", "asap", "isolated", "timestamps"}),
              "recorded (default with times), asap (default without), isolated or timestamps");
  flags.Value("--memory-limit", "SIZE", BytesValue(memory_limit),
              "Refuse a job whose buffers need more than this on a rank, such as 80GiB");
}

absl::StatusOr<PreparedJob> JobFlags::Prepare(Workload workload, const TraceFlags& traces,
                                              std::optional<End> end) const {
  PreparedJob prepared;
  CR_ASSIGN_OR_RETURN(
      prepared.job,
      traces.Check(std::move(workload), end ? std::nullopt : std::optional(FoldOptions())));
  TellDetail(
      fmt::format("matched {}; planning",
                  Counted(MatchesOfJob(prepared.job.workload, prepared.job.matching), "call")));
  CR_ASSIGN_OR_RETURN(prepared.pace, ChoosePace(pace, prepared.job.workload));
  if (end) {
    Notes notes = prepared.job.workload.notes;
    prepared.job = AtOwnStep(std::move(prepared.job), *end);
    // The other paces have no gaps for the notes to bear on.
    if (prepared.pace != Pace::kRecorded) prepared.job.workload.notes = std::move(notes);
  }
  prepared.memory = FindNeediestRank(prepared.job, prepared.pace);
  if (memory_limit) {
    CR_RETURN_IF_ERROR(CheckMemoryLimit(prepared.job, prepared.memory, *memory_limit));
  }
  return prepared;
}

}  // namespace commreplay
