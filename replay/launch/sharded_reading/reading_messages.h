#ifndef COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_READING_MESSAGES_H_
#define COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_READING_MESSAGES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/note.h"

// What passes between the ranks while they read a job.

namespace commreplay {

// Encoded values, with the notes that go with them.
struct Parcel {
  std::vector<std::string> items;
  Notes notes;
};

// For Parcel, VisibleFiles, and vectors of InputFile and of uint64_t.
template <typename Value>
std::string Pack(const Value& value);
template <typename Value>
absl::StatusOr<Value> Unpack(std::string_view bytes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_SHARDED_READING_READING_MESSAGES_H_
