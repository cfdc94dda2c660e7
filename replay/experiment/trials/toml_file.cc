#include "replay/experiment/trials/toml_file.h"

#include <iconv.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kLongestFile = size_t{1} << 20;

// As PowerShell writes a redirected text.
std::optional<std::string> FromUtf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t unused = text.size();
  iconv(converter, &from, &unread, &to, &unused);
  iconv_close(converter);
  if (unread != 0) return std::nullopt;
  return text.substr(0, text.size() - unused);
}

absl::StatusOr<std::string> ReadText(const std::filesystem::path& path) {
  const std::string shown = Printable(path.string());
  std::ifstream file(path, std::ios::binary);
  std::string text(kLongestFile + 1, '\0');
  if (file) file.read(text.data(), std::ssize(text));
  if (const int error = errno; !file.is_open() || file.bad()) {
    return InputError("cannot read {}: {}; give a TOML file", shown, std::strerror(error));
  }
  text.resize(static_cast<size_t>(file.gcount()));
  if (text.size() > kLongestFile) return InputError("{} is past the limit of 1 MiB", shown);
  if (!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff")) return text;
  if (std::optional<std::string> converted = FromUtf16(std::move(text))) return *converted;
  return InputError("{} is not valid UTF-16; save it as UTF-8", shown);
}

}  // namespace

absl::StatusOr<toml::table> ReadTomlFile(const std::filesystem::path& path) {
  CR_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return InputError("{}:{}: {}; the file must be TOML, with texts in quotes",
                      Printable(path.string()), error.source().begin.line,
                      Printable(error.description()));
  }
}

}  // namespace commreplay
