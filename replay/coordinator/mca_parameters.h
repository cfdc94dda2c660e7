#ifndef COMMREPLAY_REPLAY_COORDINATOR_MCA_PARAMETERS_H_
#define COMMREPLAY_REPLAY_COORDINATOR_MCA_PARAMETERS_H_

#include <map>
#include <string>

namespace commreplay {

// One parameter, as a running Open MPI describes it.
struct McaParameter {
  std::string value;
  // "int", "bool", "string" and so on.
  std::string type;

  // The file that set it, if one did.
  std::string file;
  // The only values that it takes, by number. Empty if it takes any.
  std::map<std::string, std::string> words;
  bool is_default = true;
};

// By name, without "OMPI_MCA_". Only those of the components that are loaded.
using McaParameters = std::map<std::string, McaParameter>;

// Needs MPI_Init. Empty if the library is not Open MPI.
McaParameters ReadMcaParameters();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_COORDINATOR_MCA_PARAMETERS_H_
