#ifndef COMMREPLAY_TOOLS_COMMREPLAY_SAMPLES_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_SAMPLES_H_

#include <string>

#include "absl/status/statusor.h"

namespace commreplay {

// The folder of an installed sample for "sample:NAME", unless a file has that name. Any other
// operand is a path already.
absl::StatusOr<std::string> PathOfOperand(const std::string& operand);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_SAMPLES_H_
