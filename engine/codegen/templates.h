#pragma once

#include <functional>
#include <initializer_list>

#include "engine/codegen/kernel.h"

// Kernels that instantiate a template of assets/kernels for one problem.
namespace fusescope {

void write_assets(Writer& out, std::initializer_list<const char*> texts);

/// Starts a kernel whose one parameter is a table that it may write to.
[[nodiscard]] Writer::Block open_table_kernel(Writer& out, const KernelCall& kernel, int blocks_at_once);

/// Fills in the work and the listing of a launch that has its summary.
void write_template_kernel(const LaunchContext& context, Launch& launch,
                           const std::function<KernelCall(Writer&)>& write);

}  // namespace fusescope
