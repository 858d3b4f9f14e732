#pragma once

#include <cstddef>
#include <functional>

namespace fusescope {

/// The processors that this process may use.
std::size_t processor_count();

/// Calls `task` with each index below `count`, on up to one thread a processor and one for `least_each`
/// indices. Inside another's tasks it starts no threads. After a task throws no more start, and the exception
/// of the lowest index comes out here.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task,
                  std::size_t least_each = 1);

}  // namespace fusescope
