#include "replay/experiment/trials/trial_store.h"

#include <algorithm>

namespace commreplay {

size_t TrialsThatStand(std::span<const StoredTrial> stored) {
  const auto has_run = [](const StoredTrial& each) {
    return each.trial.measurement || each.trial.wrong_data;
  };
  size_t count = stored.size();
  while (count > 0 && !has_run(stored[count - 1])) --count;

  const auto once_ran = [&](const StoredTrial& failed) {
    return std::ranges::any_of(stored.first(count), [&](const StoredTrial& earlier) {
      return earlier.trial.variant == failed.trial.variant && has_run(earlier);
    });
  };
  return std::ranges::any_of(stored.subspan(count), once_ran) ? count : stored.size();
}

}  // namespace commreplay
