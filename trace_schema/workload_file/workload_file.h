#ifndef COMMREPLAY_TRACE_SCHEMA_WORKLOAD_FILE_WORKLOAD_FILE_H_
#define COMMREPLAY_TRACE_SCHEMA_WORKLOAD_FILE_WORKLOAD_FILE_H_

#include <array>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

// One compact file that holds a job. workload.proto gives its format.

namespace commreplay {

inline constexpr std::string_view kWorkloadMagic = "commreplay workload ";
inline constexpr int kWorkloadFormatVersion = 1;
// Of the contents, decompressed.
inline constexpr size_t kMaxWorkloadBytes = size_t{1} << 30;
// By Batching.
inline constexpr std::array<std::string_view, 3> kBatchingNames = {"alone", "batched",
                                                                   "unrecorded"};

// The bytes of the file. Paths, host names and the time of day are left out, and so is the text of
// notes that note_codes.h marks as private.
absl::StatusOr<std::string> EncodeWorkloadFile(const Workload& workload);

// `contents` is the file decompressed. `source` becomes each rank's, and is not put into errors.
absl::StatusOr<Workload> DecodeWorkloadFile(std::string_view contents, const std::string& source);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_WORKLOAD_FILE_WORKLOAD_FILE_H_
