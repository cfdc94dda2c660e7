#include "replay/os/shell_words.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "trace_schema/model/status.h"

namespace commreplay {

absl::StatusOr<std::vector<std::string>> SplitWords(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && absl::ascii_isspace(letter)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes =
        letter == '\\' && i + 1 < text.size() &&
        (quote == 0 || (quote == '"' && (text[i + 1] == '"' || text[i + 1] == '\\')));
    if (escapes) {
      words.back() += text[++i];
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) return InputError("it has an unclosed quote, {}", quote);
  return words;
}

}  // namespace commreplay
