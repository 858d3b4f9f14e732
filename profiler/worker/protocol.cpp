#include "profiler/worker/protocol.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "engine/compile.h"
#include "engine/support/error.h"
#include "profiler/support/hash.h"
#include "profiler/support/wire.h"

namespace fusescope::protocol {
namespace {

/// Raise it when a message changes its meaning. A change to a struct's fields is noticed without.
constexpr int kRevision = 1;

constexpr std::string_view kMagic = "FUSE";

struct Header {
  Kind kind = Kind::Hello;
  std::uint64_t id = 0;
  std::uint64_t body_size = 0;
};
constexpr std::size_t kHeaderSize = kMagic.size() + 20;

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::isprint(c) == 0; }, ' ');
  return text;
}

}  // namespace

const std::string& version() {
  static const std::string text = [] {
    std::string ops;
    for (const PointwiseInfo& op : pointwise_ops()) ops += op.name;
    const std::string schema = wire::schema<OpenRequest, DeviceInfo, Job, Graph, Program, RunResult, Failure,
                                            Build, TimingJob, Timing, CompileJob, PtxJob, Ptx>();
    return fmt::format("{}.{:.8}", kRevision, hash_of({schema, ops, device_prelude()}));
  }();
  return text;
}

template <typename T>
std::string encode(const T& value) {
  return wire::encode(value);
}

template <typename T>
T decode(std::string_view body) {
  return wire::decode<T>(body);
}

#define MESSAGE_BODY(T)                  \
  template std::string encode(const T&); \
  template T decode(std::string_view);
MESSAGE_BODY(OpenRequest)
MESSAGE_BODY(DeviceInfo)
MESSAGE_BODY(Job)
MESSAGE_BODY(Graph)
MESSAGE_BODY(Program)
MESSAGE_BODY(RunResult)
MESSAGE_BODY(Failure)
MESSAGE_BODY(TimingJob)
MESSAGE_BODY(Timing)
MESSAGE_BODY(CompileJob)
MESSAGE_BODY(PtxJob)
MESSAGE_BODY(Ptx)
MESSAGE_BODY(std::vector<Build>)
MESSAGE_BODY(std::vector<std::string>)
#undef MESSAGE_BODY

Job job_of(const RunRequest& request) {
  ensure(request.graph && request.program, "a request needs a graph and a program");
  return {.graph = encode(*request.graph),
          .program = encode(*request.program),
          .baseline = request.baseline ? std::optional(encode(*request.baseline)) : std::nullopt,
          .time = request.time,
          .cache = request.cache,
          .seed = request.seed,
          .data = request.data,
          .data_name = request.data_name,
          .save = request.save,
          .count = request.count};
}

TimingJob job_of(const TimingRequest& request) {
  ensure(request.graph && (request.bars.empty() || request.bars.size() == request.programs.size()),
         "a timing request needs a graph, and bars for all of its programs or none");
  TimingJob job{.graph = encode(*request.graph),
                .bars = request.bars,
                .cache = request.cache,
                .data = request.data,
                .data_name = request.data_name};
  for (const auto& program : request.programs) job.programs.push_back(encode(*program));
  return job;
}

CompileJob job_of(const Program& program, const DeviceInfo& device) {
  CompileJob job{.architecture = device.is_gpu ? std::optional(device.target.architecture) : std::nullopt};
  std::set<std::string_view> seen;
  for (const Launch& launch : program.launches) {
    if (launch.kernel.grid > 0 && seen.insert(launch.kernel.source).second) job.launches.push_back(launch);
  }
  return job;
}

PtxJob job_of(const Launch& launch, const Target& target) {
  if (launch.listing.source.empty())
    throw UserError(fmt::format("'{}' is not a generated kernel, so it has no PTX", launch.name));
  return {launch.listing.source, target.architecture};
}

Failure failure_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Cancelled&) {
    return {FailureKind::Cancelled};
  } catch (const UserError& error) {
    return {FailureKind::User, error.what()};
  } catch (const DeviceError& error) {
    return {FailureKind::Device, error.what()};
  } catch (const std::bad_alloc&) {
    return {FailureKind::Device, "the worker ran out of host memory"};
  } catch (const std::system_error& error) {
    return {FailureKind::Device, error.what()};
  } catch (const std::exception& error) {
    return {FailureKind::Internal, error.what()};
  }
}

void raise(const Failure& failure) {
  switch (failure.kind) {
    case FailureKind::User: throw UserError(failure.message);
    case FailureKind::Device: throw DeviceError(failure.message);
    case FailureKind::Hang: throw DeviceHang(failure.message);
    case FailureKind::Cancelled: throw Cancelled();
    case FailureKind::Internal: break;
  }
  throw InternalError(failure.message);
}

std::string frame(Kind kind, std::uint64_t id, std::string_view body) {
  std::string bytes(kMagic);
  bytes += wire::encode(Header{kind, id, body.size()});
  bytes += body;
  return bytes;
}

std::optional<Message> Deframer::next() {
  const std::string_view bytes = pending_;
  if (!kMagic.starts_with(bytes.substr(0, kMagic.size()))) {
    throw DeviceError(
        fmt::format("expected the worker protocol, but read \"{}\"", printable(pending_.substr(0, 60))));
  }
  if (bytes.size() < kHeaderSize) return std::nullopt;
  const auto header = wire::decode<Header>(bytes.substr(kMagic.size(), kHeaderSize - kMagic.size()));
  if (bytes.size() - kHeaderSize < header.body_size) return std::nullopt;
  Message message{header.kind, header.id, pending_.substr(kHeaderSize, header.body_size)};
  pending_.erase(0, kHeaderSize + header.body_size);
  if (pending_.empty()) pending_.shrink_to_fit();
  return message;
}

}  // namespace fusescope::protocol
