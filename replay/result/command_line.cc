#include "replay/result/command_line.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "replay/backends/settings/requests.h"

namespace commreplay {

std::string WithoutSecrets(std::string word) {
  // With slashes, so that a folder such as runs/tokens=4096 is one name, and is passed over.
  const auto is_of_name = [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '_' || letter == '-' || letter == '/';
  };
  bool follows_flag = false;
  for (auto start = word.begin(); start != word.end();) {
    const auto end = std::find_if_not(start, word.end(), is_of_name);
    if (end == word.end()) break;
    std::string name(start, end);
    start = end + 1;
    if (name.empty()) continue;
    // A launcher's "--mca name value" has its name after the flag.
    const bool is_flag = name.starts_with('-');
    const bool is_of_flag = std::exchange(follows_flag, is_flag) || is_flag;
    std::ranges::replace(name, '-', '_');
    if ((*end == '=' || (*end == ' ' && is_of_flag)) && name.find('/') == std::string::npos &&
        SuggestsSecret(name)) {
      return std::string(word.begin(), start) + "(hidden)";
    }
  }
  return word;
}

std::vector<std::string> OwnCommandLine() {
  std::ifstream file("/proc/self/cmdline", std::ios::binary);
  std::vector<std::string> words;
  for (std::string word; std::getline(file, word, '\0');) words.push_back(WithoutSecrets(word));
  return words;
}

}  // namespace commreplay
