#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_SHAPES_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_SHAPES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/io/json/lexing.h"
#include "trace_schema/io/json/view.h"

namespace commreplay {

// Reads objects that look like ones seen before, without parsing them.
//
// The shape of an object is its text with holes where its strings and numbers were: keys, brackets
// and white space are all part of it. A trace has millions of events, and a few hundred shapes.
// Text that equals the shape of a well-formed object, with a well-formed value in each hole, is
// well-formed too, and shares that object's tape. Anything else is left to the parser.
class JsonShapes {
 public:
  struct Match {
    // Lasts until the next call.
    JsonView object;
    // 0 if the text starts with no known shape.
    size_t size = 0;
  };

  // The object at the start of `text`. JsonParser::kPadding readable bytes must follow `text`.
  Match Read(std::string_view text);

  // Remembers the shape of an object that the parser has accepted, padded likewise. Does nothing if
  // it is large or has an unusual value, and forgets all shapes when there are too many.
  void Learn(std::string_view object);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  // Some fixed text, and what follows it. Shapes share the steps that they start with.
  struct Step {
    enum class Then : uint8_t { kMoreText, kString, kNumber, kEnd };

    std::array<char, kJsonLookAhead> text{};
    // A bit for each byte of `text` that counts.
    uint32_t mask = 0;
    uint8_t size = 0;
    Then then = Then::kMoreText;
    // A guess at the size of the next value here.
    uint8_t last_value_size = 0;
    // To be tried if this step does not fit. If it does, the next step is its neighbour.
    uint32_t alternative = kNone;
    // For kEnd: where the shape's tape starts in `words_`.
    uint32_t tape_start = 0;
  };

  class Outline;

  void Insert(const Outline& outline);
  uint64_t KeyOffset(std::string_view key);

  std::vector<Step> steps_;
  std::vector<uint64_t> words_;
  // Each key once, as a tape stores strings.
  std::string keys_;
  absl::flat_hash_map<std::string, uint64_t> key_offsets_;
  // The values of the object last read. As long as any shape needs.
  std::vector<std::string_view> holes_;
  JsonTape tape_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_SHAPES_H_
