#include "trace_schema/io/json/parser.h"

#include <algorithm>
#include <new>
#include <utility>

#include "simdjson.h"
#include "trace_schema/io/io_limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// JsonView reads the tape itself. These pin its type codes; the view's tests pin the rest.
using TapeType = simdjson::internal::tape_type;
constexpr bool HasCode(TapeType type, char code) { return static_cast<char>(type) == code; }
static_assert(HasCode(TapeType::START_ARRAY, '[') && HasCode(TapeType::END_ARRAY, ']') &&
              HasCode(TapeType::START_OBJECT, '{') && HasCode(TapeType::END_OBJECT, '}') &&
              HasCode(TapeType::STRING, '"') && HasCode(TapeType::INT64, 'l') &&
              HasCode(TapeType::UINT64, 'u') && HasCode(TapeType::DOUBLE, 'd') &&
              HasCode(TapeType::TRUE_VALUE, 't') && HasCode(TapeType::FALSE_VALUE, 'f') &&
              HasCode(TapeType::NULL_VALUE, 'n'));
static_assert(simdjson::internal::JSON_VALUE_MASK == (uint64_t{1} << 56) - 1);
static_assert(simdjson::internal::JSON_COUNT_MASK == 0xFFFFFF);
static_assert(simdjson::SIMDJSON_PADDING <= JsonParser::kPadding);

// One level is the array around a window, and simdjson counts the document as another.
constexpr size_t kParserDepth = kMaxJsonDepth + 2;

}  // namespace

struct JsonParser::State {
  simdjson::dom::parser parser;
  simdjson::dom::document document;
  JsonTape tape;
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

absl::StatusOr<JsonView> JsonParser::ParsePadded(std::string_view text) {
  auto& [parser, document, tape] = *state_;
  simdjson::error_code error = simdjson::SUCCESS;
  if (text.size() >= document.capacity()) {
    // With room to spare, since windows differ a little in size.
    const size_t capacity = std::max<size_t>(text.size() + text.size() / 8, 64);
    error = parser.allocate(capacity, kParserDepth);
    if (!error) error = document.allocate(capacity);
  }
  if (!error) {
    error = parser.parse_into_document(document, text.data(), text.size(), false).error();
  }
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error) return InputError("invalid JSON ({})", simdjson::error_message(error));
  tape = {document.tape.get(), document.string_buf.get()};
  // The first word stands for the document itself.
  return JsonView(&tape, tape.words + 1);
}

absl::StatusOr<JsonView> JsonParser::Parse(std::string& text) {
  const size_t size = text.size();
  text.append(kPadding, ' ');
  absl::StatusOr<JsonView> root = ParsePadded(std::string_view(text).substr(0, size));
  text.resize(size);
  return root;
}

absl::StatusOr<JsonDocument> JsonDocument::Parse(std::string_view text) {
  auto parser = std::make_shared<JsonParser>();
  std::string copy(text);
  JsonDocument document;
  CR_ASSIGN_OR_RETURN(document.root_, parser->Parse(copy));
  document.storage_ = std::move(parser);
  return document;
}

}  // namespace commreplay
