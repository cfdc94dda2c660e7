#include "tools/commreplay/command.h"

namespace commreplay {

std::unique_ptr<Command> NewTuneCommand() { return nullptr; }

}  // namespace commreplay
