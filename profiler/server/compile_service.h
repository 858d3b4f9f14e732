#pragma once

#include "profiler/worker/protocol.h"

// What a worker does for a CompilerClient, at a low priority and with no device open.
namespace fusescope {

void compile_ahead(const protocol::CompileJob& job);
Ptx ptx_of(const protocol::PtxJob& job);

}  // namespace fusescope
