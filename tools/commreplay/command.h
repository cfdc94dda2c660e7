#ifndef COMMREPLAY_TOOLS_COMMREPLAY_COMMAND_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_COMMAND_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace commreplay {

enum class ExitStatus : uint8_t { kDone = 0, kVerdictFailed = 1, kBadInput = 2, kRunFailed = 3 };

// Takes the text of a flag's value. Its error says what was expected.
using ValueParser = std::function<absl::Status(const std::string&)>;

// Where a command declares its arguments. It keeps the parser's large header in one file.
class Flags {
 public:
  virtual ~Flags() = default;

  // One or more arguments that are no flags.
  virtual void Operands(const std::string& name, std::vector<std::string>& values,
                        const std::string& help) = 0;
  virtual void Switch(const std::string& name, bool& value, const std::string& help) = 0;
  // `parse` is called for each time that the flag is given.
  virtual void Value(const std::string& name, const std::string& placeholder, ValueParser parse,
                     const std::string& help) = 0;
};

// What a command prints with --json when it fails.
std::string ErrorDocument(const absl::Status& error);

class Command {
 public:
  struct Help {
    std::string name;
    std::string summary;
    std::string example;
  };

  virtual ~Command() = default;

  virtual Help Describe() const = 0;
  virtual void Declare(Flags& flags) = 0;
  // With `json`, standard output gets exactly one document.
  virtual absl::StatusOr<ExitStatus> Run(bool json) = 0;
};

std::unique_ptr<Command> NewInspectCommand();
std::unique_ptr<Command> NewCheckCommand();
std::unique_ptr<Command> NewReplayCommand();
std::unique_ptr<Command> NewConvertCommand();
std::unique_ptr<Command> NewPredictCommand();
std::unique_ptr<Command> NewSynthCommand();
std::unique_ptr<Command> NewRegressCommand();
std::unique_ptr<Command> NewCompareCommand();
std::unique_ptr<Command> NewTuneCommand();
std::unique_ptr<Command> NewBenchCommand();
std::unique_ptr<Command> NewReportCommand();
std::unique_ptr<Command> NewDoctorCommand();

// The first argument with which `replay` starts its own program as a rank.
inline constexpr char kWorkerArgument[] = "--internal-rank";

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_COMMAND_H_
