#ifndef COMMREPLAY_TOOLS_COMMREPLAY_CATALOGUE_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_CATALOGUE_H_

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/commreplay/command.h"

// The commands and their flags, as data.

namespace commreplay {

inline constexpr char kProgramSummary[] =
    "Replays the communication of a distributed PyTorch job from its traces.";

std::vector<std::unique_ptr<Command>> AllCommands();

// The flags of every command.
struct CommonFlags {
  bool json = false;
  bool quiet = false;
  bool verbose = false;

  void Declare(Flags& flags);
};

struct FlagEntry {
  std::vector<std::string> spellings;
  // Empty for a switch.
  std::string placeholder;
  std::string help;
};

struct CommandEntry {
  Command::Help help;
  // Empty if it takes none.
  std::string operands;
  // Without hidden ones.
  std::vector<FlagEntry> flags;
};

std::vector<CommandEntry> Catalogue();

// "did you mean --iterations?", for arguments that start with an unknown command or hold an unknown
// flag.
std::optional<std::string> SuggestCorrection(std::span<const std::string> arguments);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_CATALOGUE_H_
