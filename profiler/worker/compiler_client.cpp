#include "profiler/worker/compiler_client.h"

#include "profiler/worker/crew.h"

namespace fusescope {

CompilerClient::CompilerClient(WorkerOptions options) : options_(with_defaults(std::move(options))) {}

CompilerClient::~CompilerClient() = default;

void CompilerClient::compile_ahead(const Program& program, const DeviceInfo& device,
                                   const std::stop_token& stop) {
  const protocol::CompileJob job = protocol::job_of(program, device);
  if (stop.stop_requested()) throw Cancelled();
  working_crew().request(
      protocol::Kind::Compile, [&job](int /*rank*/) { return protocol::encode(job); }, {}, stop);
}

Ptx CompilerClient::ptx(const Launch& launch, const Target& target, const std::stop_token& stop) {
  const protocol::PtxJob job = protocol::job_of(launch, target);
  if (stop.stop_requested()) throw Cancelled();
  const auto body = [&job](int /*rank*/) { return protocol::encode(job); };
  return protocol::decode<Ptx>(working_crew().request(protocol::Kind::Ptx, body, {}, stop).front());
}

Crew& CompilerClient::working_crew() {
  if (!crew_ || !crew_->usable())
    crew_ = std::make_unique<Crew>(options_.program, 1, options_.watchdog_seconds);
  return *crew_;
}

}  // namespace fusescope
