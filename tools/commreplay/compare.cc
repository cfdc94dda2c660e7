#include "tools/commreplay/command.h"

namespace commreplay {

std::unique_ptr<Command> NewCompareCommand() { return nullptr; }

}  // namespace commreplay
