#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace fusescope {

/// 128 bits as 32 hex digits, the same on every machine. Where one part ends and the next starts matters.
std::string hash_of(std::initializer_list<std::string_view> parts);

}  // namespace fusescope
