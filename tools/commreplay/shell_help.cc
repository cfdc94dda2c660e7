#include "tools/commreplay/shell_help.h"

#include "absl/strings/str_replace.h"
#include "fmt/ranges.h"
#include "replay/report/documents.h"
#include "tools/commreplay/catalogue.h"

namespace commreplay {
namespace {

constexpr char kManPageEnd[] = R"(.SH EXIT STATUS
.TP
0
Done.
.TP
1
A verdict failed: slower, wrong data, or a problem that doctor found.
.TP
2
Bad usage or input.
.TP
3
The run failed: a library error, a timeout or a lost rank.
.SH ENVIRONMENT
.TP
NO_COLOR
Turns off colour on a terminal.
.SH SEE ALSO
.BR mpirun (1),
and the manual in share/doc/commreplay.
)";

// The leading \& keeps a line that starts with a dot from being a request.
std::string Roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

}  // namespace

std::string ManPage() {
  std::string page = fmt::format(
      ".TH COMMREPLAY 1 \"\" \"commreplay {}\"\n.SH NAME\ncommreplay \\- {}\n.SH SYNOPSIS\n"
      ".B commreplay\n.I COMMAND\n[FLAGS] [TRACE...]\n.SH DESCRIPTION\n"
      "TRACE is any mix of files, folders and archives of one job.\n.SH COMMANDS\n",
      ProgramVersion(), kProgramSummary);
  for (const CommandEntry& command : Catalogue()) {
    page += fmt::format(".SS {} {}\n{}.\n.PP\n.EX\n{}\n.EE\n", command.help.name, command.operands,
                        Roff(command.help.summary), Roff(command.help.example));
    for (const FlagEntry& flag : command.flags) {
      page += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n",
                          Roff(fmt::format("{}", fmt::join(flag.spellings, ", "))),
                          Roff(flag.placeholder), Roff(flag.help));
    }
  }
  return page + kManPageEnd;
}

std::string BashCompletion() {
  std::string names;
  std::string cases;
  for (const CommandEntry& command : Catalogue()) {
    names += command.help.name + " ";
    cases += fmt::format("      {}) words='--help", command.help.name);
    for (const FlagEntry& flag : command.flags)
      cases += fmt::format(" {}", fmt::join(flag.spellings, " "));
    cases += "' ;;\n";
  }
  return fmt::format(R"(_commreplay() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=''
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _commreplay commreplay
)",
                     names, cases);
}

}  // namespace commreplay
