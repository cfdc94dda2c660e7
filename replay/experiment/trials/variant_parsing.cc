#include "replay/experiment/trials/variant_parsing.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "replay/analysis/option_words.h"
#include "replay/backends/settings/requests.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

absl::Status SetTwice(const std::string& name) {
  return InputError(
      "{} has a value in this variant already; to compare several, list them in a file for "
      "--variants",
      name);
}

absl::Status SetLibrary(std::string path, Variant& variant) {
  if (path.empty()) return InputError("expected a file or folder after library=");
  // Not every shell expands it after an equals sign, and no file does.
  if (const char* home = std::getenv("HOME"); home != nullptr && path.starts_with("~/")) {
    path.replace(0, 1, home);
  }
  if (!variant.library.empty() && variant.library != path) return SetTwice("library");
  variant.library = std::move(path);
  return absl::OkStatus();
}

absl::Status SetRegistration(const std::string& word, Variant& variant) {
  using enum Registration;
  for (const Registration how : {kNone, kLocal, kWindow}) {
    if (word != Name(how)) continue;
    if (variant.registration.value_or(how) != how) return SetTwice("register");
    variant.registration = how;
    return absl::OkStatus();
  }
  return InputError("register takes none, local or window");
}

absl::Status SetVariable(const std::string& name, const std::string& value, Variant& variant) {
  const auto is_word = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  if (!std::ranges::all_of(name, is_word) || value.find('\0') != std::string::npos) {
    return InputError("cannot set the variable \"{}\"; a name has letters, digits and underscores",
                      Printable(name));
  }
  // As a variable, a slip such as "libary" would change nothing, and the variant pass for the same.
  if (name == absl::AsciiStrToLower(name) || absl::AsciiStrToLower(name) == "library") {
    return InputError(
        "\"{}\" is not library, register or a variable such as NCCL_ALGO or OMPI_MCA_btl", name);
  }
  return variant.variables.emplace(name, value).first->second == value ? absl::OkStatus()
                                                                       : SetTwice(name);
}

}  // namespace

absl::Status AddToVariant(const std::string& text, Variant& variant) {
  if (text == "default") return absl::OkStatus();
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    return InputError("expected default, library=PATH, register=HOW or NAME=VALUE");
  }
  const std::string name = text.substr(0, equals);
  const std::string value = text.substr(equals + 1);
  if (name == "library") return SetLibrary(value, variant);
  if (name == "register") return SetRegistration(value, variant);
  return SetVariable(name, value, variant);
}

std::vector<std::string> ShownSettings(const Variant& variant) {
  std::vector<std::string> parts;
  if (!variant.library.empty()) parts.push_back("library=" + variant.library);
  for (const auto& [name, value] : variant.variables) {
    parts.push_back(name + "=" + ShownValue(name, value));
  }
  if (variant.registration)
    parts.push_back(fmt::format("register={}", Name(*variant.registration)));
  if (parts.empty()) parts.emplace_back("default");
  return parts;
}

std::string DefaultName(const Variant& variant) {
  return Printable(absl::StrJoin(ShownSettings(variant), " "));
}

std::string ShownValue(const std::string& name, const std::string& value) {
  return SuggestsSecret(name) ? "(hidden)" : value;
}

}  // namespace commreplay
