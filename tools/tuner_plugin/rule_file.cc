#include "tools/tuner_plugin/rule_file.h"

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

namespace commreplay {
namespace {

// Some 20,000 rules, which every collective call may have to go through.
constexpr off_t kLargestFile = 1 << 20;

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};

// Returns why it cannot be read, if it cannot.
std::string ReadText(const std::string& path, std::string& text) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return std::strerror(errno);
  // A pipe would block, or give its rules to one rank.
  if (!S_ISREG(status.st_mode)) return "it is not a regular file";
  if (status.st_size > kLargestFile) return "it is larger than 1 MiB";
  const std::unique_ptr<FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  if (file == nullptr) return std::strerror(errno);
  text.resize(status.st_size + 1);
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) return std::strerror(errno);
  return std::cmp_equal(text.size(), status.st_size) ? "" : "it changed while it was read";
}

// FNV-1a, since std::hash may differ between builds.
std::string Fingerprint(const std::vector<TunerRule>& rules) {
  uint32_t hash = 0x811c9dc5;
  for (const unsigned char c : FormatTunerRules(rules)) hash = (hash ^ c) * 0x01000193;
  std::array<char, 9> digits = {};
  std::snprintf(digits.data(), digits.size(), "%08x", hash);
  return digits.data();
}

RuleFile WithoutRules(const std::string& why) {
  return {.warnings = {why + ". No rule is used, so NCCL's own choices stand"},
          .summary = "no rules"};
}

}  // namespace

RuleFile ReadRuleFile() {
  const char* const variable = std::getenv("NCCL_TUNER_CONFIG_FILE");
  const std::string path = variable != nullptr ? variable : "";
  if (path.empty()) return WithoutRules("NCCL_TUNER_CONFIG_FILE is not set");
  std::string text;
  const char* const copy = std::getenv(kTunerRulesCopyVariable);
  if (const std::string why = ReadText(copy != nullptr ? copy : path, text); !why.empty()) {
    return WithoutRules("cannot read " + path + ": " + why +
                        "; set NCCL_TUNER_CONFIG_FILE to a rule file that every host has");
  }
  TunerFile parsed = ParseTunerRules(text);
  if (!parsed.faults.empty()) {
    RuleFile file = WithoutRules(path + " is damaged");
    for (const TunerFileFault& fault : parsed.faults) {
      file.warnings.push_back(path + ":" + std::to_string(fault.line) + ": " + fault.message);
    }
    return file;
  }
  if (parsed.rules.empty()) return WithoutRules(path + " holds no rule");
  std::string summary = std::to_string(parsed.rules.size()) +
                        (parsed.rules.size() == 1 ? " rule from " : " rules from ") + path +
                        ", fingerprint " + Fingerprint(parsed.rules);
  return {.rules = std::move(parsed.rules), .summary = std::move(summary)};
}

}  // namespace commreplay
