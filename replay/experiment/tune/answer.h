#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_ANSWER_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_ANSWER_H_

#include "replay/experiment/tune/space.h"

namespace commreplay {

// Says what came of a tuning whose trials are all in, and notes its limits. `searched` is the space
// that the search went through.
void AddAnswer(Space& searched, Tuning& tuning);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_ANSWER_H_
