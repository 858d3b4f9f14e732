#include "engine/codegen/templates.h"

#include "engine/support/text.h"

namespace fusescope {

void write_assets(Writer& out, std::initializer_list<const char*> texts) {
  for (const char* text : texts) {
    out.blank();
    for (const std::string& line : split(text, '\n')) out.line("{}", line);
  }
  out.blank();
}

Writer::Block open_table_kernel(Writer& out, const KernelCall& kernel, int blocks_at_once) {
  out.blank();
  return {out,
          fmt::format("extern \"C\" __global__ void __launch_bounds__({}, {}){} {}(i64* table)", kernel.block,
                      blocks_at_once,
                      kernel.cluster > 1 ? fmt::format(" __cluster_dims__({}, 1, 1)", kernel.cluster) : "",
                      Writer::kernel_name())};
}

void write_template_kernel(const LaunchContext& context, Launch& launch,
                           const std::function<KernelCall(Writer&)>& write) {
  Writer out;
  out.comment(fmt::format("{}. The kernel itself comes last.", launch.facts.summary));
  KernelCall kernel = write(out);
  kernel.source = out.canonical();
  set_kernel(launch, std::move(kernel));
  launch.listing = out.listing(context.name);
}

}  // namespace fusescope
