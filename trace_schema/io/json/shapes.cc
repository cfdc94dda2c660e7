#include "trace_schema/io/json/shapes.h"

#include <algorithm>
#include <cstring>

#include "trace_schema/io/json/parser.h"
#include "trace_schema/io/json/windows.h"

namespace commreplay {
namespace {

// Larger objects hold long lists, whose lengths seldom recur.
constexpr size_t kMaxObjectBytes = size_t{16} << 10;
// Bounds the memory of one thread's shapes.
constexpr size_t kMaxTableBytes = size_t{6} << 20;
// Bounds the time of a step, in a file whose keys never repeat.
constexpr int kMaxAlternatives = 32;

// A step's text, the longest number, and the look ahead from there.
static_assert(kJsonLookAhead + 48 + kJsonLookAhead <= JsonParser::kPadding);

uint64_t Word(char type, uint64_t payload = 0) {
  return static_cast<uint64_t>(type) << JsonTape::kTypeShift | payload;
}

// Returns `end`. Most values are as long as the last in their place, and if the processor takes
// that for granted it can start on the next step before this value has been measured.
const char* Anticipated(const char* start, const char* end, uint8_t& last_size) {
  const char* const guess = start + last_size;
  const char* hidden_guess = guess;
  // Else the compiler would see that both ways return the same.
  asm("" : "+r"(hidden_guess));
  if (end == hidden_guess) [[likely]]
    return guess;
  last_size = static_cast<uint8_t>(end - start);
  return end;
}

}  // namespace

// The steps and the tape of one well-formed object.
class JsonShapes::Outline {
 public:
  Outline(std::string_view object, JsonShapes& shapes)
      : shapes_(shapes), fixed_from_(object.data()), end_(object.data() + object.size()) {}

  // False if a string or number is not plain.
  bool Trace() {
    const char* at = fixed_from_;
    while (at != nullptr && at < end_) at = TakeToken(at);
    if (at == nullptr) return false;
    AddSteps(end_, Step::Then::kEnd);
    return true;
  }

  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<uint64_t>& words() const { return words_; }
  size_t hole_count() const { return hole_count_; }

 private:
  const char* TakeToken(const char* at) {
    const char c = *at;
    if (c == '"') return TakeString(at + 1);
    if (c == '-' || (c >= '0' && c <= '9')) return TakeNumber(at);
    if (c == 't' || c == 'f' || c == 'n') {
      AddValue(Word(c));
      return at + (c == 'f' ? 5 : 4);
    }
    if (c == '{' || c == '[') {
      AddValue(Word(c));
      open_.push_back(words_.size() - 1);
    } else if (c == '}' || c == ']') {
      words_.push_back(Word(c));
      words_[open_.back()] |= words_.size();
      open_.pop_back();
    }
    return at + 1;
  }

  const char* TakeString(const char* start) {
    const char* const quote = EndOfPlainText(start, end_);
    if (*quote != '"') return nullptr;
    if (*std::find_if_not(quote + 1, end_, IsJsonSpace) == ':') {
      words_.push_back(Word('"', shapes_.KeyOffset({start, quote})));
    } else {
      AddHole(start, quote, Step::Then::kString, JsonTape::kStringHole);
    }
    return quote + 1;
  }

  const char* TakeNumber(const char* start) {
    const char* const end = EndOfPlainNumber(start);
    if (end == nullptr || !(IsJsonSpace(*end) || *end == ',' || *end == ']' || *end == '}')) {
      return nullptr;
    }
    AddHole(start, end, Step::Then::kNumber, JsonTape::kNumberHole);
    return end;
  }

  void AddValue(uint64_t word) {
    if (!open_.empty()) words_[open_.back()] += uint64_t{1} << JsonTape::kSizeShift;
    words_.push_back(word);
  }

  void AddHole(const char* start, const char* end, Step::Then then, char type) {
    AddSteps(start, then);
    AddValue(Word(type, hole_count_++));
    fixed_from_ = end;
  }

  // For the fixed text up to `end`.
  void AddSteps(const char* end, Step::Then then) {
    for (std::string_view fixed(fixed_from_, end);; fixed.remove_prefix(kJsonLookAhead)) {
      Step& step = steps_.emplace_back();
      step.size = static_cast<uint8_t>(fixed.copy(step.text.data(), step.text.size()));
      step.mask = static_cast<uint32_t>((uint64_t{1} << step.size) - 1);
      if (step.size < kJsonLookAhead) break;
    }
    steps_.back().then = then;
  }

  JsonShapes& shapes_;
  const char* fixed_from_;
  const char* const end_;
  std::vector<Step> steps_;
  std::vector<uint64_t> words_;
  // The words of the arrays and objects that are not yet closed.
  std::vector<size_t> open_;
  size_t hole_count_ = 0;
};

JsonShapes::Match JsonShapes::Read(std::string_view text) {
  if (steps_.empty()) return {};
  const char* at = text.data();
  const char* const end = at + text.size();
  Step* step = steps_.data();
  std::string_view* hole = holes_.data();
  while (at <= end) {
    if ((DifferingBytes(at, step->text.data()) & step->mask) == 0) [[likely]] {
      const char* const value = at + step->size;
      const char* value_end = nullptr;
      if (step->then == Step::Then::kNumber) {
        value_end = EndOfPlainNumber(value);
      } else if (step->then == Step::Then::kString) {
        value_end = EndOfPlainText(value, end);
      } else if (step->then == Step::Then::kMoreText) {
        at = value;
        ++step;
        continue;
      } else if (value <= end) {
        tape_ = {words_.data() + step->tape_start, reinterpret_cast<const uint8_t*>(keys_.data()),
                 holes_.data()};
        return {JsonView(&tape_, tape_.words), static_cast<size_t>(value - text.data())};
      }
      if (value_end != nullptr) [[likely]] {
        *hole++ = {value, value_end};
        at = Anticipated(value, value_end, step->last_value_size);
        ++step;
        continue;
      }
    }
    if (step->alternative == kNone) break;
    step = &steps_[step->alternative];
  }
  return {};
}

void JsonShapes::Learn(std::string_view object) {
  if (object.size() > kMaxObjectBytes) return;
  const size_t table_bytes = steps_.size() * sizeof(Step) + words_.size() * sizeof(uint64_t) +
                             2 * keys_.size() + key_offsets_.size() * sizeof(std::string);
  // What a trace holds changes along the file, so the shapes to keep are the next ones.
  if (table_bytes > kMaxTableBytes) *this = JsonShapes();
  Outline outline(object, *this);
  if (outline.Trace()) Insert(outline);
}

void JsonShapes::Insert(const Outline& outline) {
  auto wanted = outline.steps().begin();
  int alternatives = 0;
  for (size_t index = 0; index < steps_.size();) {
    Step& step = steps_[index];
    if (step.text == wanted->text && step.then == wanted->then) {
      if (step.then == Step::Then::kEnd) return;
      ++wanted;
      ++index;
      alternatives = 0;
    } else if (++alternatives == kMaxAlternatives) {
      return;
    } else {
      if (step.alternative == kNone) step.alternative = static_cast<uint32_t>(steps_.size());
      index = step.alternative;
    }
  }
  steps_.insert(steps_.end(), wanted, outline.steps().end());
  steps_.back().tape_start = static_cast<uint32_t>(words_.size());
  words_.insert(words_.end(), outline.words().begin(), outline.words().end());
  holes_.resize(std::max(holes_.size(), outline.hole_count()));
}

uint64_t JsonShapes::KeyOffset(std::string_view key) {
  const auto [entry, is_new] = key_offsets_.try_emplace(std::string(key), keys_.size());
  if (is_new) {
    const auto size = static_cast<uint32_t>(key.size());
    keys_.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(key);
  }
  return entry->second;
}

}  // namespace commreplay
