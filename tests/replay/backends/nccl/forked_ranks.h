#ifndef COMMREPLAY_TESTS_REPLAY_BACKENDS_NCCL_FORKED_RANKS_H_
#define COMMREPLAY_TESTS_REPLAY_BACKENDS_NCCL_FORKED_RANKS_H_

#include <functional>
#include <map>
#include <string>

#include "replay/coordinator/coordinator.h"

namespace commreplay {

using RankBody = std::function<void(Coordinator&)>;
using RankVariables = std::map<std::string, std::string>;

// These run `body` in a process for each rank. The test's own process must never load a GPU
// library, so that each rank starts it afresh, with `variables` set.

// Every rank must return from `body` with all its expectations met.
void ExpectRanksPass(int count, const RankBody& body, const RankVariables& variables = {});

// The mocks must end some rank for breaking a rule, in words that hold `rule`.
void ExpectViolation(const std::string& rule, int count, const RankBody& body,
                     const RankVariables& variables = {});

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_REPLAY_BACKENDS_NCCL_FORKED_RANKS_H_
