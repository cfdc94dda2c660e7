#ifndef COMMREPLAY_REPLAY_OS_ENVIRONMENT_H_
#define COMMREPLAY_REPLAY_OS_ENVIRONMENT_H_

#include <map>
#include <string>

namespace commreplay {

// Environment variables, by name.
using Variables = std::map<std::string, std::string>;

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_ENVIRONMENT_H_
