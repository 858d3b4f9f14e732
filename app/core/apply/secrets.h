#pragma once

#include <string>
#include <string_view>

namespace fusescope {

inline constexpr std::string_view kSecretMark = "<secret>";

/// A shell's line with kSecretMark for what looks like a secret: the value of an option or variable that is
/// named as a token, key or password is, a well-known kind of key, and the login in a URL.
std::string without_secrets(std::string_view line);

}  // namespace fusescope
