#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REPRODUCER_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REPRODUCER_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/experiment/regress/contest.h"
#include "replay/experiment/regress/excerpts.h"

namespace commreplay {

inline constexpr std::string_view kReproducerName = "reproducer.workload";

// One excerpt, run in rounds of its own.
struct ReproducerTry {
  std::string contents;
  Pace pace = Pace::kAsap;
  // Each counts once for its whole group.
  int64_t calls = 0;
  Outcome outcome;
};

struct Reproducer {
  // In the order tried. Only the last can be slower.
  std::vector<ReproducerTry> tries;
  // The workload file of the last try, if that was slower; else empty.
  std::string file;
};

// Tries the excerpts in turn, each as it reads back from its file, until one is slower. The error
// rate is for all of them together.
absl::StatusOr<Reproducer> FindReproducer(Trials& trials, const Variant& baseline,
                                          const Variant& candidate,
                                          std::span<const Excerpt> excerpts,
                                          const ContestRule& rule);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REPRODUCER_H_
