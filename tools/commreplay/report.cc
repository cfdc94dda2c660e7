#include "tools/commreplay/command.h"

namespace commreplay {

std::unique_ptr<Command> NewReportCommand() { return nullptr; }

}  // namespace commreplay
