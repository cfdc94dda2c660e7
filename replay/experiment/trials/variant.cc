#include "replay/experiment/trials/variant.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "absl/strings/ascii.h"
#include "replay/backends/settings/launcher_arguments.h"
#include "replay/experiment/trials/toml_file.h"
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
  if (!IsVariableName(name) || value.find('\0') != std::string::npos) {
    return InputError("cannot set the variable \"{}\"; a name has letters, digits and underscores",
                      Printable(name));
  }
  CR_RETURN_IF_ERROR(CheckNothingIsHidden(value));
  // As a variable, a slip such as "libary" would change nothing, and the variant pass for the same.
  if (name == absl::AsciiStrToLower(name) || absl::AsciiStrToLower(name) == "library") {
    return InputError(
        "\"{}\" is not library, register or a variable such as NCCL_ALGO or OMPI_MCA_btl", name);
  }
  return variant.variables.emplace(name, value).first->second == value ? absl::OkStatus()
                                                                       : SetTwice(name);
}

namespace fs = std::filesystem;

using Entry = std::pair<std::string, const toml::node*>;

// A table sorts its keys.
std::vector<Entry> InFileOrder(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, node] : table) entries.emplace_back(key.str(), &node);
  std::ranges::stable_sort(entries, std::less<>(),
                           [](const Entry& entry) { return entry.second->source().begin.line; });
  return entries;
}

std::optional<std::string> ScalarText(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "1" : "0";
  return std::nullopt;
}

class VariantsReader {
 public:
  explicit VariantsReader(fs::path path) : path_(std::move(path)) {}

  absl::StatusOr<std::vector<Variant>> Read(const toml::table& file) && {
    for (const auto& [name, node] : InFileOrder(file)) {
      if (node->is_table()) {
        CR_RETURN_IF_ERROR(Add(name, *node->as_table()));
      } else if (node->is_array_of_tables()) {
        for (const toml::node& each : *node->as_array()) {
          CR_RETURN_IF_ERROR(Add("", *each.as_table()));
        }
      } else {
        return ErrorAt(*node, name + " belongs to no variant; put a [NAME] line above it");
      }
    }
    if (!variants_.empty()) return std::move(variants_);
    return InputError("{} has no variants; start each with a [NAME] line",
                      Printable(path_.string()));
  }

 private:
  absl::Status ErrorAt(const toml::node& node, const std::string& problem) const {
    return InputError("{}:{}: {}", Printable(path_.string()), node.source().begin.line,
                      Printable(problem));
  }

  absl::Status Add(const std::string& name, const toml::table& table) {
    Variant variant{.name = Printable(WithoutUrlCredentials(name))};
    CR_RETURN_IF_ERROR(Fill(table, variant));
    if (variant.name.empty()) variant.name = DefaultName(variant);
    if (!names_.insert(variant.name).second) {
      return ErrorAt(table, "a second variant is called " + variant.name + "; rename one");
    }
    // A bare file name with nothing of that name here is for the loader to find.
    const fs::path beside = path_.parent_path() / variant.library;
    if (std::error_code absent;
        !variant.library.empty() &&
        (variant.library.find('/') != std::string::npos || fs::exists(beside, absent))) {
      variant.library = beside.string();
    }
    variants_.push_back(std::move(variant));
    return absl::OkStatus();
  }

  absl::Status Fill(const toml::table& table, Variant& variant) const {
    for (const auto& [key, node] : InFileOrder(table)) {
      const std::optional<std::string> text = ScalarText(*node);
      if (key == "env" && node->is_table()) {
        CR_RETURN_IF_ERROR(Fill(*node->as_table(), variant));
      } else if (node->is_table()) {
        return ErrorAt(*node,
                       "a variant holds no other; put a name with dots in quotes, as [\"2.28.9\"]");
      } else if (!text) {
        return ErrorAt(*node, key + " takes one text or number; give each value its own variant");
      } else if (key == "name") {
        variant.name = Printable(WithoutUrlCredentials(*text));
      } else if (const absl::Status added = AddToVariant(key + "=" + *text, variant); !added.ok()) {
        return ErrorAt(*node, Message(added));
      }
    }
    return absl::OkStatus();
  }

  const fs::path path_;
  std::set<std::string> names_;
  std::vector<Variant> variants_;
};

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

absl::StatusOr<std::vector<Variant>> ReadVariantsFile(const fs::path& path) {
  CR_ASSIGN_OR_RETURN(const toml::table file, ReadTomlFile(path));
  return VariantsReader(path).Read(file);
}

std::string DefinitionOf(const Variant& variant) {
  std::string text = variant.library + '\0';
  for (const auto& [name, value] : variant.variables)
    text += name + '=' + ShownValue(name, value) + '\0';
  if (variant.registration) text += std::to_string(static_cast<int>(*variant.registration));
  return text;
}

}  // namespace commreplay
