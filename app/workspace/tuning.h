#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/schedule/schedule.h"

// Reading what a user asks of a sweep. These throw UserError.
namespace fusescope {

/// "NODE.name=a,b" is a decision for each value. With no NODE, they are for every node.
std::vector<Decision> parse_sweep(const std::string& text);

/// "4096", "64MiB" or "1.5 GB". K, M and G by themselves are powers of 1024.
std::int64_t parse_bytes(const std::string& text);

}  // namespace fusescope
