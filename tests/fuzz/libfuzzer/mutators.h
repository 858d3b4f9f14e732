#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

// Changing single bytes mostly makes syntax errors. These changes keep the syntax, and so reach what is
// behind it.
namespace fusescope::fuzz {

class Chooser {
 public:
  /// `words` must outlive it, and not be empty.
  Chooser(unsigned seed, const std::vector<std::string>& words) : engine_(seed), words_(words) {}

  std::size_t below(std::size_t count) {
    return std::uniform_int_distribution<std::size_t>(0, count - 1)(engine_);
  }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <typename List>
  auto& among(List& list) {
    return list[below(std::size(list))];
  }

  /// A small number, or one at the edge of some range.
  std::int64_t integer();
  /// One of the dictionary's. Its neighbours there tend to take the same arguments, so they are preferred.
  const std::string& word_for(const std::string& old);

 private:
  std::mt19937 engine_;
  const std::vector<std::string>& words_;
};

/// Changes a number, a word, an item of a list, or a line. It serves Python, JSON and logs.
void mutate_text(std::string& text, Chooser& choose);

/// Changes, drops or repeats a field, and mends the lengths around it. It needs no schema.
void mutate_protobuf(std::string& message, Chooser& choose);

}  // namespace fusescope::fuzz
