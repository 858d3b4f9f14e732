#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/support/scan.h"

// Inductor's files differ from version to version and few have a grammar, so they are searched for keywords.
namespace fusescope::inductor {

using Names = std::vector<std::string>;

bool has_name(const Names& names, std::string_view name);

/// The identifiers and numbers in a text, in order.
Names words_in(std::string_view text);

/// The comma-separated items up to the bracket that closes a list; `text` starts inside it.
std::vector<std::string_view> items_in(std::string_view text);

/// "add_" for "torch.ops.aten.add_.Tensor", and "mm" for "extern_kernels.mm".
std::string_view op_name(std::string_view callee);

/// The digits that a name ends in, or -1.
int trailing_number(std::string_view name);

}  // namespace fusescope::inductor
