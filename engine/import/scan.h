#pragma once

#include <string_view>
#include <vector>

// For text with no grammar, such as a log, which is searched for landmarks.
namespace fusescope {

std::vector<std::string_view> lines_of(std::string_view text);

bool has(std::string_view text, std::string_view mark);
std::size_t occurrences(std::string_view text, std::string_view mark);

/// What follows the first `mark`; empty if there is none.
std::string_view after(std::string_view text, std::string_view mark);
/// What precedes the first `mark`; all of it if there is none.
std::string_view before(std::string_view text, std::string_view mark);

}  // namespace fusescope
