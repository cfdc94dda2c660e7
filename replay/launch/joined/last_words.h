#ifndef COMMREPLAY_REPLAY_LAUNCH_JOINED_LAST_WORDS_H_
#define COMMREPLAY_REPLAY_LAUNCH_JOINED_LAST_WORDS_H_

#include <sys/types.h>

#include <string_view>

namespace commreplay {

// Text that is printed if this process ends without warning. A small process of its own waits to
// print it.
class LastWords {
 public:
  // Before any thread or MPI starts. `stream` is taken as it is now, whatever is done to it later.
  explicit LastWords(int stream);
  // Leaves them unsaid.
  ~LastWords();
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;

  void Set(std::string_view text) const;
  // Prints `text` now, in their place.
  void Say(std::string_view text) const;

 private:
  const int stream_;
  const int text_file_;
  // The other process speaks when this is closed.
  int lifeline_ = -1;
  pid_t speaker_ = -1;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_JOINED_LAST_WORDS_H_
