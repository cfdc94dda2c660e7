#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_DIGEST_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_DIGEST_H_

#include <map>
#include <string>
#include <string_view>

namespace commreplay {

struct JobPlan;

// Digests tell things apart that differ by accident. They are the same in every process.
std::string DigestOf(std::string_view bytes);
std::string DigestOf(const JobPlan& plan);

// It changes whenever the file is written or replaced.
std::string StampOfFile(const std::string& path);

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
