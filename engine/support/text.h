#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fusescope {

/// "512 B", "1.5 KiB", "128.0 MiB".
std::string format_bytes(std::int64_t bytes);

/// "1 launch", "3 launches". `plural` defaults to the noun with an s.
std::string counted(std::size_t count, std::string_view noun, std::string_view plural = {});

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// "a, b and 3 more", with at most `most` of the names.
std::string abridged(std::vector<std::string> names, std::size_t most);

/// The pieces between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);

std::string_view trim(std::string_view text);

}  // namespace fusescope
