#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TRIAL_STORE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TRIAL_STORE_H_

#include <map>
#include <string>
#include <vector>

#include <span>
#include "absl/status/status.h"
#include "replay/experiment/trials/trials.h"

namespace commreplay {

// A trial, with what decides whether it may stand for another launch.
struct StoredTrial {
  Trial trial;
  // A digest of the variant's settings and of the round's job.
  std::string definition;
  // The digest of each library's file, by its path.
  std::map<std::string, std::string> libraries;
};

// How many of the first of `stored` a resumed experiment keeps. Failures at the end are run again
// if a variant that had worked is among them, as when a host was lost or a scheduler ended the
// ranks. Earlier ones stay: a launch of today must not join a round of yesterday.
size_t TrialsThatStand(std::span<const StoredTrial> stored);

// Where trials outlive the process.
class TrialStore {
 public:
  virtual ~TrialStore() = default;

  // Those that earlier processes left.
  virtual const std::vector<StoredTrial>& earlier() const = 0;
  // Once it has returned, the trial survives a crash.
  virtual absl::Status Add(const StoredTrial& stored) = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TRIAL_STORE_H_
