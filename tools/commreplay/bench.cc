#include "tools/commreplay/command.h"

namespace commreplay {

std::unique_ptr<Command> NewBenchCommand() { return nullptr; }

}  // namespace commreplay
