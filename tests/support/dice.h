#ifndef COMMREPLAY_TESTS_SUPPORT_DICE_H_
#define COMMREPLAY_TESTS_SUPPORT_DICE_H_

#include <cstdint>
#include <initializer_list>
#include <random>
#include <utility>
#include <vector>

namespace commreplay {

// Random choices that are the same in every standard library, as its distributions are not.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  int32_t Below(uint32_t limit) { return static_cast<int32_t>(engine_() % limit); }
  bool OneIn(uint32_t times) { return Below(times) == 0; }

  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

  template <typename T>
  void Shuffle(std::vector<T>& list) {
    for (size_t left = list.size(); left > 1; --left) std::swap(list[left - 1], list[Below(left)]);
  }

 private:
  std::mt19937 engine_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_SUPPORT_DICE_H_
