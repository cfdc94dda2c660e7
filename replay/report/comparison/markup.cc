#include "replay/report/comparison/markup.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// GitHub finds mentions, references, emoji and addresses after it has undone escapes. It does not
// find them across this, which takes no room.
constexpr std::string_view kZeroWidthSpace = "&#8203;";

bool MayStartLink(const std::string& text, size_t at) {
  const bool has_more = at + 1 < text.size() && text[at + 1] != ' ';
  if (text[at] == '.') return at >= 3 && absl::EqualsIgnoreCase(text.substr(at - 3, 3), "www");
  return has_more && (text[at] == '@' || text[at] == '#' || text[at] == ':');
}

bool NeedsBackslash(const std::string& text, size_t at) {
  if (text[at] != '_') return std::string_view("\\`*[]|~$#").find(text[at]) != std::string::npos;
  // Inside a word, as in all_reduce, it is no emphasis.
  return at == 0 || !absl::ascii_isalnum(text[at - 1]) || !absl::ascii_isalnum(text[at + 1]);
}

}  // namespace

std::string MarkdownText(std::string_view text) {
  const std::string printable =
      absl::StrReplaceAll(Printable(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
  std::string escaped;
  for (size_t at = 0; at < printable.size(); ++at) {
    if (NeedsBackslash(printable, at)) escaped += '\\';
    escaped += printable[at];
    if (MayStartLink(printable, at)) escaped += kZeroWidthSpace;
  }
  return escaped;
}

std::string MarkdownTable(const std::vector<std::vector<std::string>>& rows) {
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (const std::string& cell : row) text += "| " + MarkdownText(cell) + " ";
    text += "|\n";
    if (&row != &rows.front()) continue;
    for (size_t column = 0; column < row.size(); ++column) text += "|---";
    text += "|\n";
  }
  return text;
}

std::string XmlText(std::string_view text) {
  // The last two are good UTF-8, but no characters of XML.
  return absl::StrReplaceAll(Printable(text), {{"&", "&amp;"},
                                               {"<", "&lt;"},
                                               {">", "&gt;"},
                                               {"\"", "&quot;"},
                                               {"'", "&apos;"},
                                               {"\xef\xbf\xbe", R"(\xef\xbf\xbe)"},
                                               {"\xef\xbf\xbf", R"(\xef\xbf\xbf)"}});
}

}  // namespace commreplay
