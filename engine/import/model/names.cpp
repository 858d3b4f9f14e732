#include "engine/import/model/names.h"
#include "engine/support/limits.h"

#include <fmt/core.h>

#include <cctype>

namespace fusescope {

std::string NodeNames::take(std::string_view wanted) {
  constexpr std::string_view kPunctuation = "_.:/-";
  limits::kNameLength.check(wanted.size());
  std::string stem(wanted.empty() ? "unnamed" : wanted);
  for (char& c : stem) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && kPunctuation.find(c) == std::string_view::npos)
      c = '_';
  }
  std::string name = stem;
  while (repeats_.contains(name)) name = fmt::format("{}_{}", stem, ++repeats_[stem]);
  repeats_[name] = 0;
  return name;
}

}  // namespace fusescope
