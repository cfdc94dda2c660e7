#ifndef COMMREPLAY_TRACE_SCHEMA_IO_ENCODING_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_ENCODING_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace commreplay {

// Values as bytes, for the processes of one build, so the form has no version. They work for the
// types that some source file names in CR_WIRE_MESSAGE; see wire.h.

template <typename T>
std::string Encode(const T& value);

// Bytes after the value are ignored.
template <typename T>
absl::StatusOr<T> Decode(std::string_view bytes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_ENCODING_H_
