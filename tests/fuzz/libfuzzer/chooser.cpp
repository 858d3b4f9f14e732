#include <algorithm>
#include <array>

#include "tests/fuzz/libfuzzer/mutators.h"

namespace fusescope::fuzz {

std::int64_t Chooser::integer() {
  if (!one_in(3)) return static_cast<std::int64_t>(below(12)) - 3;
  constexpr std::array kPowers{5, 6, 8, 10, 12, 16, 20, 24, 31, 32, 40, 44, 53, 62, 63, 63};
  const std::uint64_t number = (std::uint64_t{1} << among(kPowers)) - below(2);
  return static_cast<std::int64_t>(one_in(4) ? -number : number);
}

const std::string& Chooser::word_for(const std::string& old) {
  constexpr std::size_t kReach = 12;
  const auto found = std::ranges::find(words_, old);
  if (found == words_.end() || one_in(3)) return among(words_);
  return words_[(found - words_.begin() + below(2 * kReach) + words_.size() * kReach - kReach) %
                words_.size()];
}

}  // namespace fusescope::fuzz
