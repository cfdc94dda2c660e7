
#include <algorithm>
#include <set>

#include "replay/experiment/trials/toml_file.h"
#include "replay/experiment/trials/variant_parsing.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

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
    Variant variant{.name = Printable(name)};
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
        variant.name = Printable(*text);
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

absl::StatusOr<std::vector<Variant>> ReadVariantsFile(const fs::path& path) {
  CR_ASSIGN_OR_RETURN(const toml::table file, ReadTomlFile(path));
  return VariantsReader(path).Read(file);
}

}  // namespace commreplay
