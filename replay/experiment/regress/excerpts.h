#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_EXCERPTS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_EXCERPTS_H_

#include <span>
#include <string>
#include <vector>

#include "replay/analysis/comparison/comparison.h"
#include "replay/plan/pace.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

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

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_EXCERPTS_H_
