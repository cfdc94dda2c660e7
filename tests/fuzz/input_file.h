#ifndef COMMREPLAY_TESTS_FUZZ_INPUT_FILE_H_
#define COMMREPLAY_TESTS_FUZZ_INPUT_FILE_H_

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

namespace commreplay {

// The path of a file that holds the input until the next call.
inline std::string FileOfInput(const uint8_t* data, size_t size) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != size) std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_FUZZ_INPUT_FILE_H_
