#pragma once

#include <string>
#include <string_view>
#include <vector>

// Inductor's files differ from version to version and few have a grammar, so they are scanned for landmarks.
namespace fusescope::inductor {

using Names = std::vector<std::string>;

std::vector<std::string_view> lines_of(std::string_view text);

bool has(std::string_view text, std::string_view mark);
bool has_name(const Names& names, std::string_view name);

/// What follows the first `mark`; empty if there is none.
std::string_view after(std::string_view text, std::string_view mark);
/// What precedes the first `mark`; all of it if there is none.
std::string_view before(std::string_view text, std::string_view mark);

/// The identifiers and numbers in a text, in order.
Names words_in(std::string_view text);

/// The comma-separated items up to the bracket that closes a list; `text` starts inside it.
std::vector<std::string_view> items_in(std::string_view text);

/// The digits that a name ends in, or -1.
int number_in(std::string_view name);

}  // namespace fusescope::inductor
