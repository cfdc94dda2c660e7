#include "replay/experiment/regress/reproducer.h"

#include <memory>
#include <utility>

#include "replay/experiment/trials/digest.h"
#include "replay/plan/planner.h"
#include "trace_schema/io/decoders.h"
#include "trace_schema/model/status.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {
namespace {

absl::StatusOr<std::string> Decompressed(std::string_view file) {
  MemorySource compressed(file);
  const std::unique_ptr<ByteSource> source = DecodeZstd(compressed);
  std::string contents;
  std::string block(size_t{1} << 16, '\0');
  while (true) {
    CR_ASSIGN_OR_RETURN(const size_t size, source->Read(block));
    if (size == 0) return contents;
    contents.append(block, 0, size);
  }
}

// The job that whoever is sent `file` will run.
absl::StatusOr<CheckedJob> ReadBack(const absl::StatusOr<std::string>& file) {
  CR_RETURN_IF_ERROR(file.status());
  CR_ASSIGN_OR_RETURN(const std::string contents, Decompressed(*file));
  CR_ASSIGN_OR_RETURN(Workload workload,
                      DecodeWorkloadFile(contents, std::string(kReproducerName)));
  CR_ASSIGN_OR_RETURN(workload, Reconcile(std::move(workload), {}));
  return CheckJob(std::move(workload));
}

// Stored trials are known by their stage. Those of another file must not pass for this one's, nor
// the baseline's beside another candidate be paired with launches of a later day.
std::string StageOf(const std::string& file, Pace pace, const Variant& candidate) {
  return fmt::format("reproduce-{}-{:.8}", Name(pace), DigestOf(file + candidate.name));
}

}  // namespace

absl::StatusOr<Reproducer> FindReproducer(Trials& trials, const Variant& baseline,
                                          const Variant& candidate,
                                          std::span<const Excerpt> excerpts,
                                          const ContestRule& rule) {
  Reproducer reproducer;
  for (const Excerpt& excerpt : excerpts) {
    ReproducerTry& attempt = reproducer.tries.emplace_back(
        ReproducerTry{.contents = excerpt.contents, .pace = excerpt.pace});
    absl::StatusOr<std::string> file = EncodeWorkloadFile(excerpt.workload);
    const absl::StatusOr<CheckedJob> job = ReadBack(file);
    if (!job.ok()) {
      attempt.outcome = {
          .candidate = candidate, .ending = Ending::kNotMeasured, .failure = Message(job.status())};
      continue;
    }
    attempt.calls = std::ssize(job->matching.matches);
    const JobPlan plan = PlanJob(*job, excerpt.pace);
    Contest contest(trials,
                    {.stage = StageOf(*file, excerpt.pace, candidate), .job = &*job, .plan = &plan},
                    baseline, {&candidate, 1}, SharedAmong(rule, std::ssize(excerpts)));
    CR_RETURN_IF_ERROR(contest.RunToVerdicts());
    attempt.outcome = contest.Outcomes().front();
    if (attempt.outcome.comparison.verdict == Verdict::kSlower) reproducer.file = *std::move(file);
    if (!reproducer.file.empty() || attempt.outcome.ending == Ending::kTimeBudget) break;
  }
  return reproducer;
}

}  // namespace commreplay
