#pragma once

#include <string>
#include <string_view>

// For finding things in a user's CUDA source without parsing it.
namespace fusescope {

bool is_identifier_character(char c);

/// Turns all of a range into spaces but its line breaks, so that the rest keeps its place.
void blank_out(std::string& source, std::size_t begin, std::size_t end);

/// The source with spaces for its comments and strings, and an empty statement for each directive.
std::string bare_code(std::string_view source);

/// Where the round or curly bracket at `open` is closed, or the end.
std::size_t closing_bracket(std::string_view bare, std::size_t open);

}  // namespace fusescope
