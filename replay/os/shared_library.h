#ifndef COMMREPLAY_REPLAY_OS_SHARED_LIBRARY_H_
#define COMMREPLAY_REPLAY_OS_SHARED_LIBRARY_H_

#include <string>

#include "absl/status/statusor.h"

namespace commreplay {

// A library opened at run time. It is never closed: GPU libraries leave threads and exit handlers.
class SharedLibrary {
 public:
  // `name` is a path, or a file name for the loader to search for. The error is the loader's text.
  static absl::StatusOr<SharedLibrary> Open(const std::string& name);

  // Null if the library lacks the symbol.
  template <typename FunctionPointer>
  FunctionPointer Find(const char* symbol) const {
    return reinterpret_cast<FunctionPointer>(FindAddress(symbol));
  }

  // The file that was loaded, with links resolved.
  std::string RealPath() const;

  bool IsMock() const { return FindAddress("commreplay_mock") != nullptr; }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* FindAddress(const char* symbol) const;

  void* handle_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_SHARED_LIBRARY_H_
