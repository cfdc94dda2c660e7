#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_DIGEST_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_DIGEST_H_

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace commreplay {

struct JobPlan;

// Digests tell things apart that differ by accident. They are the same in every process.
std::string DigestOf(std::string_view bytes);
std::string DigestOf(const JobPlan& plan);

// Calls `use` with the contents of a file, without copying them.
absl::Status WithFileContents(const std::filesystem::path& path,
                              const std::function<void(std::string_view)>& use);

// Reads a file again only if it has been written or replaced since.
class FileDigests {
 public:
  // "unreadable" for a file that is.
  std::string Of(const std::string& path);

 private:
  struct Known {
    std::string stamp;
    std::string digest;
  };
  std::map<std::string, Known> known_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_DIGEST_H_
