#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_ELEMENT_READER_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_ELEMENT_READER_H_

#include <cstddef>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "trace_schema/io/json/parser.h"
#include "trace_schema/io/json/shapes.h"
#include "trace_schema/io/json/view.h"

namespace commreplay {

// Reads the elements of arrays: by their shape where that is known, and else with the parser. It
// accepts exactly what the parser accepts. One thread uses it, for the windows of one file.
class JsonElementReader {
 public:
  // Visits the elements in order, each view lasting for its visit. False if `array` is not a
  // well-formed array, and then some may have been visited. It is padded as for JsonParser.
  bool Read(std::string_view array, absl::FunctionRef<void(JsonView)> visit);

  // How much was read by shape.
  size_t matched_bytes() const { return matched_bytes_; }

 private:
  // Returns the size of the object at the start of `text`, or 0 if there is none.
  size_t ReadObject(std::string_view text, absl::FunctionRef<void(JsonView)> visit);
  // Parses the whole array, and visits what follows the first `visited` elements.
  bool ParseRest(std::string_view array, size_t visited, absl::FunctionRef<void(JsonView)> visit);

  JsonParser parser_;
  JsonShapes shapes_;
  size_t matched_bytes_ = 0;
  // In objects that were parsed one by one, and in arrays that were parsed whole.
  size_t missed_bytes_ = 0;
  size_t parsed_bytes_ = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_ELEMENT_READER_H_
