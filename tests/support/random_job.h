#ifndef COMMREPLAY_TESTS_SUPPORT_RANDOM_JOB_H_
#define COMMREPLAY_TESTS_SUPPORT_RANDOM_JOB_H_

#include <cstdint>
#include <vector>

#include "tests/support/jobs.h"

namespace commreplay {

struct RandomJobShape {
  // Whether ranks differ in more than their place: uneven splits, and pipeline stages.
  bool asymmetric = true;
};

// A job that passes every check, on a mesh of up to 4 by 3 ranks: groups "row", "column" and the
// world, three steps of every kind of call, with or without times. The same for the same seed.
std::vector<RankWriter> RandomJob(uint32_t seed, RandomJobShape shape = {});

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_SUPPORT_RANDOM_JOB_H_
