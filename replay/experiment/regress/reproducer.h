#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REPRODUCER_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REPRODUCER_H_

#include <span>
#include <string>
#include <vector>

#include "replay/experiment/regress/rounds.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

// The slowest candidate's, or that of the first release that is known to be slower. Null if none
// is.
const Comparison* ToReproduce(const Regression& regression);

// A part of a job that may show a slowdown as the whole does.
struct Excerpt {
  // For people: "step 3 of the job".
  std::string contents;
  Workload workload;
  Pace pace = Pace::kAsap;
};

// The smallest first: one step's calls of the classes that account for most of the slowdown,
// without gaps; that step whole; the job. Those that the job does not offer are left out.
std::vector<Excerpt> ExcerptsOf(const CheckedJob& job, Pace pace,
                                std::span<const ClassChange> classes);

// The job that whoever is sent the bytes of `file` will run.
absl::StatusOr<CheckedJob> ReadReproducer(const std::string& file, double host_cut);

// Tries the excerpts in turn, each as it reads back from its file, until one is slower. The error
// rate is for all of them together.
absl::StatusOr<Reproducer> FindReproducer(Trials& trials, const Variant& baseline,
                                          const Variant& candidate,
                                          std::span<const Excerpt> excerpts,
                                          const StoppingRule& rule);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REPRODUCER_H_
