#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace fusescope {

/// The user's input is at fault (exit status 2). The message says what, where, and what would work.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  /// Reads "file:line: cause". Lines count from 1.
  UserError(const std::string& file, int line, const std::string& cause)
      : std::runtime_error(fmt::format("{}:{}: {}", file, line, cause)) {}
};

/// A bug in Fusescope.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// An assertion that stays on in release builds.
template <typename... Args>
void ensure(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) throw InternalError(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace fusescope
