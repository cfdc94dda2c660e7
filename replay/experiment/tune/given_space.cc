#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "replay/backends/settings/launcher_arguments.h"
#include "replay/backends/settings/requests.h"
#include "replay/experiment/trials/toml_file.h"
#include "replay/experiment/trials/variant.h"
#include "replay/experiment/tune/space.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr std::string_view kRegister = "register";
// Every factor is also tried as it is, so the word adds nothing.
constexpr std::string_view kAsItIs = "default";
// NCCL reads no more of a value in a file.
constexpr size_t kLongestValue = 1023;

absl::Status Set(const std::string& name, const std::string& value, Level& level) {
  if (!IsVariableName(name) || absl::ascii_isdigit(name[0])) {
    return InputError("\"{}\" is no name of a variable; use letters, digits and _",
                      Printable(name));
  }
  if (SuggestsSecret(name)) {
    return InputError("{} looks like a secret, which a result must not hold; export it", name);
  }
  if (value.empty() || value.size() > kLongestValue || Printable(value) != value) {
    return InputError("a value of {} must be one line of 1 to {} characters", name, kLongestValue);
  }
  if (value == kAsItIs) return absl::OkStatus();
  Variant parsed;
  CR_RETURN_IF_ERROR(AddToVariant(name + "=" + value, parsed));
  if (!parsed.library.empty()) {
    return InputError("tune varies the settings of one library; compare libraries with regress");
  }
  level.variables.merge(parsed.variables);
  if (parsed.registration) level.registration = parsed.registration;
  return absl::OkStatus();
}

// A setting that both make, if there is one.
std::optional<std::string> SharedSetting(const Level& a, const Level& b) {
  if (a.registration && b.registration) return std::string(kRegister);
  for (const auto& [name, value] : a.variables) {
    if (b.variables.contains(name)) return name;
  }
  return std::nullopt;
}

absl::Status AddLevel(const std::string& factor_name, Level level, std::vector<Factor>& factors) {
  if (level.variables.empty() && !level.registration) return absl::OkStatus();
  for (const Factor& other : factors) {
    if (other.name == factor_name) continue;
    for (const Level& theirs : other.levels) {
      if (const auto shared = SharedSetting(level, theirs)) {
        return InputError("{} is varied under both {} and {}; keep it in one", *shared,
                          Printable(other.name), Printable(factor_name));
      }
    }
  }
  auto factor = std::ranges::find(factors, factor_name, &Factor::name);
  if (factor == factors.end()) factor = factors.insert(factor, Factor{.name = factor_name});
  factor->levels.push_back(std::move(level));
  if (factors.size() > kMostFactors || factor->levels.size() > kMostLevels) {
    return InputError("a space is limited to {} settings of {} values each; give fewer",
                      kMostFactors, kMostLevels);
  }
  return absl::OkStatus();
}

absl::Status SetFromToml(const std::string& name, const toml::node& node, Level& level) {
  if (const auto* text = node.as_string()) return Set(name, text->get(), level);
  if (const auto* number = node.as_integer()) {
    return Set(name, std::to_string(number->get()), level);
  }
  if (const auto* flag = node.as_boolean()) return Set(name, flag->get() ? "1" : "0", level);
  return InputError("a value of {} must be a whole number, or text in quotes", Printable(name));
}

absl::Status AddTomlLevel(const std::string& name, const toml::node& node,
                          std::vector<Factor>& factors) {
  Level level;
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table) {
      CR_RETURN_IF_ERROR(SetFromToml(std::string(key.str()), value, level));
    }
  } else {
    CR_RETURN_IF_ERROR(SetFromToml(name, node, level));
  }
  return AddLevel(name, std::move(level), factors);
}

}  // namespace

absl::Status AddVariedSetting(const std::string& text, std::vector<Factor>& factors) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) return InputError("expected NAME=A,B,C");
  const std::string name = text.substr(0, equals);
  std::vector<std::string> values(1);
  for (const char letter : text.substr(equals + 1)) {
    if (letter != ',') {
      values.back() += letter;
    } else if (values.back().ends_with('\\')) {
      values.back().back() = ',';
    } else {
      values.emplace_back();
    }
  }
  for (const std::string& value : values) {
    Level level;
    CR_RETURN_IF_ERROR(Set(name, std::string(absl::StripAsciiWhitespace(value)), level));
    CR_RETURN_IF_ERROR(AddLevel(name, std::move(level), factors));
  }
  return absl::OkStatus();
}

absl::Status AddSpaceFile(const std::string& path, std::vector<Factor>& factors) {
  CR_ASSIGN_OR_RETURN(const toml::table file, ReadTomlFile(path));
  if (file.empty()) {
    return InputError("{} varies nothing; write lines such as NCCL_MAX_CTAS = [8, 16]",
                      Printable(path));
  }
  for (const auto& [key, node] : file) {
    const std::string name(key.str());
    const auto at = [&](const toml::node& place, const absl::Status& status) {
      return InContext(status, fmt::format("{}:{}", Printable(path), place.source().begin.line));
    };
    const toml::array* list = node.as_array();
    if (node.is_table()) {
      return at(node, InputError("{} is not a list; write NAME = [A, B], under no [heading]",
                                 Printable(name)));
    }
    if (list == nullptr) {
      CR_RETURN_IF_ERROR(at(node, AddTomlLevel(name, node, factors)));
      continue;
    }
    if (list->empty()) return at(node, InputError("{} has no values; give some", Printable(name)));
    for (const toml::node& each : *list) {
      CR_RETURN_IF_ERROR(at(each, AddTomlLevel(name, each, factors)));
    }
  }
  return absl::OkStatus();
}

}  // namespace commreplay
