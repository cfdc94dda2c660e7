#ifndef COMMREPLAY_REPLAY_RESULT_STORED_SECRETS_H_
#define COMMREPLAY_REPLAY_RESULT_STORED_SECRETS_H_

#include <string>
#include <string_view>

namespace commreplay {

// The first release stored the values of all variables that it was given, and whole launchers. This
// gives the JSON of such a result or trial as it would be stored today, so that no report shows
// those, and so that they compare with today's fingerprints. Text that is no JSON stays as it is.
std::string WithoutStoredSecrets(std::string_view json);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_STORED_SECRETS_H_
