#include "profiler/server/compile_service.h"

#include <sys/resource.h>

#include "engine/support/error.h"
#include "engine/support/parallel.h"
#include "profiler/emulator/host_compiler.h"

#ifdef FUSESCOPE_HAS_CUDA
#include "profiler/cuda/nvrtc.h"
#include "profiler/cuda/ptx.h"
#endif

namespace fusescope {
namespace {

/// The threads and processes that this one starts inherit it.
void lower_priority() { setpriority(PRIO_PROCESS, 0, 10); }

}  // namespace

void compile_ahead(const protocol::CompileJob& job) {
  lower_priority();
  if (!job.architecture) {
    static emulator::HostCompiler compiler;
    compiler.load(job.launches);
    return;
  }
#ifdef FUSESCOPE_HAS_CUDA
  parallel_for(job.launches.size(),
               [&job](std::size_t i) { compile_kernel(job.launches[i].kernel.source, *job.architecture); });
#endif
}

Ptx ptx_of([[maybe_unused]] const protocol::PtxJob& job) {
#ifdef FUSESCOPE_HAS_CUDA
  lower_priority();
  return linked_ptx(job.source, job.architecture);
#else
  throw UserError("PTX comes from NVRTC, and Fusescope was built without a CUDA toolkit");
#endif
}

}  // namespace fusescope
