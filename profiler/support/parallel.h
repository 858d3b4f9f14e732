#pragma once

#include <cstddef>
#include <functional>

namespace fusescope {

/// The processors that this process may use.
std::size_t processor_count();

/// Calls `task` with each index below `count`, on up to one thread a processor. After a task throws, no more
/// start, and its exception comes out here.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace fusescope
