#include "tests/mocks/nccl/costs.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

namespace commreplay::mocks {
namespace {

struct CostLine {
  int64_t micros = 0;
  CallFacts conditions;
};

std::vector<CostLine> ReadCosts() {
  std::vector<CostLine> lines;
  const char* const path = std::getenv(kCostsVariable);
  std::ifstream file(path != nullptr ? path : "");
  for (std::string text; std::getline(file, text);) {
    std::istringstream words(text);
    CostLine& line = lines.emplace_back();
    words >> line.micros;
    for (std::string word; words >> word;) {
      const size_t equals = word.find('=');
      line.conditions[word.substr(0, equals)] = word.substr(equals + 1);
    }
  }
  return lines;
}

}  // namespace

std::chrono::microseconds PlantedCost(const CallFacts& call) {
  static const auto* const lines = new std::vector(ReadCosts());
  const auto holds = [&](const auto& condition) {
    const auto& [name, value] = condition;
    if (call.contains(name)) return call.at(name) == value;
    const char* const variable = std::getenv(name.c_str());
    return variable != nullptr && variable == value;
  };
  int64_t micros = 0;
  for (const CostLine& line : *lines) {
    if (std::ranges::all_of(line.conditions, holds)) micros += line.micros;
  }
  return std::chrono::microseconds(micros);
}

}  // namespace commreplay::mocks
