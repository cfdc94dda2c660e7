#include "tools/commreplay/command.h"

namespace commreplay {

std::unique_ptr<Command> NewDoctorCommand() { return nullptr; }

}  // namespace commreplay
