#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_SCOPES_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_SCOPES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/model/origin.h"

// Finds where in the model a call comes from.

namespace commreplay::pytorch {

enum class ScopeSort : uint8_t {
  kAnnotation,  // Of the job, or of a wrapper such as FSDP.
  kBackward,    // A node of the backward pass.
  kModule,
  kSource,  // A Python function of the job's own.
};

// A place on a thread. All places of one recording are times, or all are the ids of nodes.
struct ThreadPlace {
  int32_t thread = 0;
  int64_t at = 0;

  friend auto operator<=>(const ThreadPlace&, const ThreadPlace&) = default;
};

// What lies around one call.
struct Surroundings {
  Origin origin;
  bool in_fsdp_reduction = false;
};

// The annotations and Python frames of a recording. It keeps each name once.
class Scopes {
 public:
  // It covers the places from `start` to before `end`.
  void Add(ScopeSort sort, std::string_view name, ThreadPlace start, int64_t end);
  void Append(Scopes&& later);
  void Shift(int64_t offset);
  void EndNoEarlierThan(int64_t end);

  // For each of `places`. Nothing lies around an absent one.
  std::vector<Surroundings> Around(std::span<const std::optional<ThreadPlace>> places) &&;

 private:
  struct Scope {
    int64_t start = 0;
    int64_t end = 0;
    int32_t thread = 0;
    // Index into `names_`.
    uint32_t name : 30 = 0;
    ScopeSort sort : 2 = ScopeSort::kAnnotation;
  };

  uint32_t IndexOf(std::string_view name);
  // `open` has the outermost first.
  Surroundings Describe(std::span<const Scope> open, OriginPool& pool) const;

  std::vector<Scope> scopes_;
  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, uint32_t> index_of_name_;
};

// For a profile's Python event, such as "model.py(12): forward". Absent unless it shows an origin.
std::optional<ScopeSort> SortOfPythonEvent(std::string_view name);

// False for the files of PyTorch and of Python, and for those that only wrap collectives.
bool IsSourceOfModel(std::string_view file);

// A frame of a stack, as a profile would name it.
std::string DescribeFrame(std::string_view file, int64_t line, std::string_view function);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_SCOPES_H_
