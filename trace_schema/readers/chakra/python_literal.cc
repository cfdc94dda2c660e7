#include "trace_schema/readers/chakra/decode_node.h"

#include <algorithm>
#include <utility>

namespace commreplay::chakra {
namespace {

constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
    {"True", "true"}, {"False", "false"}, {"None", "null"}, {"-inf", "null"}, {"inf", "null"},
    {"nan", "null"},  {"(", "["},         {",)", "]"},      {")", "]"}};

// `rest` starts at the opening quote.
void TakeString(std::string_view& rest, std::string& json) {
  const char quote = rest.front();
  json += '"';
  size_t i = 1;
  for (; i < rest.size() && rest[i] != quote; ++i) {
    char letter = rest[i];
    if (letter == '\\' && i + 1 < rest.size()) {
      letter = rest[++i];
      if (letter == 'n' || letter == 't' || letter == 'r') {
        letter = ' ';
      } else if (letter != '\\' && letter != '\'' && letter != '"') {
        letter = '?';
      }
    }
    if (letter == '"' || letter == '\\') json += '\\';
    json += letter;
  }
  if (i < rest.size()) json += '"';
  rest.remove_prefix(std::min(i + 1, rest.size()));
}

}  // namespace

std::string PythonLiteralToJson(std::string_view literal) {
  std::string json;
  while (!literal.empty()) {
    if (literal.front() == '\'' || literal.front() == '"') {
      TakeString(literal, json);
      continue;
    }
    const auto* const known = std::ranges::find_if(
        kSpellings, [&](const auto& spelling) { return literal.starts_with(spelling.first); });
    const bool respelled = known != std::end(kSpellings);
    json += respelled ? known->second : literal.substr(0, 1);
    literal.remove_prefix(respelled ? known->first.size() : 1);
  }
  return json;
}

}  // namespace commreplay::chakra
