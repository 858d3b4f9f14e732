#pragma once

#include <string>
#include <string_view>

namespace fusescope {

/// Text from a stranger's file as one line of valid UTF-8. Control characters, line separators and the marks
/// that reorder text become spaces, and bytes that are no character become question marks.
std::string plain_line(std::string_view text);

/// The same after "// ", with no backslash, which could join the next line to the comment.
std::string line_comment(std::string_view text);

/// As a shell would need it typed. It adds no backslash, so it can go in a comment.
std::string shell_quoted(const std::string& word);

}  // namespace fusescope
