#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_VIEW_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_VIEW_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace commreplay {

// A JSON value that someone else owns, or no value at all. Asking for the wrong type, a missing
// key or a missing index gives an empty answer, never an error. It keeps the parser's large header
// out of the readers.
class JsonView {
 public:
  JsonView() = default;

  bool exists() const;
  bool is_null() const;
  bool is_array() const;
  bool is_object() const;

  std::optional<bool> AsBool() const;
  // A whole number that fits, written as an integer or not.
  std::optional<int64_t> AsInt() const;
  // Any number.
  std::optional<double> AsDouble() const;
  std::optional<std::string_view> AsString() const;

  // The number of elements or fields.
  size_t size() const;
  // These search from the start: use the loops below to visit many.
  JsonView operator[](size_t index) const;
  JsonView Find(std::string_view key) const;

  void ForEachElement(absl::FunctionRef<void(JsonView)> visit) const;
  void ForEachField(absl::FunctionRef<void(std::string_view key, JsonView)> visit) const;

 private:
  friend struct JsonViewAccess;

  // The parser's handle.
  const void* document_ = nullptr;
  size_t index_ = 0;
};

// A small document parsed whole, such as JSON inside a string.
class JsonDocument {
 public:
  static absl::StatusOr<JsonDocument> Parse(std::string_view text);

  JsonView root() const { return root_; }

 private:
  std::shared_ptr<const void> storage_;
  JsonView root_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_VIEW_H_
