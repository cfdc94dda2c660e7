#ifndef COMMREPLAY_REPLAY_ENGINE_RECORDED_VARIABLES_H_
#define COMMREPLAY_REPLAY_ENGINE_RECORDED_VARIABLES_H_

#include <map>
#include <span>
#include <string>

namespace commreplay {

// The whole environment of this process. Never for a result.
std::map<std::string, std::string> ReadEnvironment();

// Those of `environment` that steer the libraries, and those named in `requested`, but none whose
// name suggests a secret.
std::map<std::string, std::string> SelectRecordedVariables(
    const std::map<std::string, std::string>& environment, std::span<const std::string> requested);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_RECORDED_VARIABLES_H_
