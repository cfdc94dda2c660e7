#include "tools/commreplay/command.h"

namespace commreplay {

std::unique_ptr<Command> NewRegressCommand() { return nullptr; }

}  // namespace commreplay
