#include "engine/support/limits.h"

#include "engine/support/text.h"

namespace fusescope {

std::string Limit::refusal(std::int64_t figure) const {
  const auto shown = [&](std::int64_t number) {
    return is_bytes ? format_bytes(number) : std::to_string(number);
  };
  return fmt::format("{}: {}{}, and the limit is {}", excess, shown(figure) == shown(most) ? "over " : "",
                     shown(figure), shown(most));
}

void Limit::refuse(std::int64_t figure, const std::string& file, int line) const {
  if (line > 0) throw OverLimit(file, line, refusal(figure));
  throw OverLimit(fmt::format("{}: {}", file, refusal(figure)));
}

}  // namespace fusescope
