#ifndef COMMREPLAY_TOOLS_COMMREPLAY_REPRODUCE_COMMAND_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_REPRODUCE_COMMAND_H_

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "replay/experiment/regress/regression.h"
#include "tools/commreplay/command.h"

namespace commreplay {

// Passes declarations on, and keeps what is typed for the flags that say how ranks are run, without
// secrets. It takes --verify for itself, which would otherwise verify every trial.
class RunFlagRecorder : public Flags {
 public:
  // `words` and `verify` are written when the arguments are parsed, and must last until then.
  RunFlagRecorder(Flags& flags, std::vector<std::string>& words, bool& verify);

  void Operands(const std::string& name, std::vector<std::string>& values,
                const std::string& help) override;
  void Switch(const std::string& name, bool& value, const std::string& help) override;
  void Value(const std::string& name, const std::string& placeholder, ValueParser parse,
             const std::string& help) override;

 private:
  Flags& flags_;
  std::vector<std::string>& words_;
  bool& verify_;
  std::set<std::string> recorded_;
};

// The command line that runs the regression's reproducer from `file`. Empty if there is none.
std::string ReproduceCommand(const Regression& regression, const std::filesystem::path& file,
                             const std::vector<std::string>& run_words);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_REPRODUCE_COMMAND_H_
