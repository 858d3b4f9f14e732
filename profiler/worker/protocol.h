#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/worker/client.h"

/// What a client and a worker say to each other. The client makes one request at a time, and every message
/// about it carries its id. A request ends with one Done or Failed.
namespace fusescope::protocol {

enum class Kind : std::uint32_t {
  Hello,      ///< The worker's first message: its version(). This kind and the framing never change.
  Open,       ///< Request: an OpenRequest, done with a DeviceInfo.
  Run,        ///< Request: a Job, done with a RunResult.
  Cancel,     ///< To the worker: end the request at its next checkpoint, or in place of this Exchanged.
  Progress,   ///< To the client: the stage's name.
  Alive,      ///< To the client, now and then during a request.
  Exchange,   ///< To the client: this rank's bytes for all ranks.
  Exchanged,  ///< To the worker, once every rank has sent its Exchange: the list of them.
  Done,
  Failed,   ///< A Failure.
  Build,    ///< Request: a list of sources, done with a Build for each.
  Time,     ///< Request: a TimingJob, done with nothing.
  Result,   ///< To the client: the next program's Timing.
  Compile,  ///< Request, with no Open before it: a CompileJob, done with nothing.
  Ptx,      ///< Request, with no Open before it: a PtxJob, done with a Ptx.
};

struct Message {
  Kind kind = Kind::Hello;
  std::uint64_t id = 0;
  std::string body;
};

struct OpenRequest {
  std::string device;
  int rank = 0;
  int rank_count = 1;
  double watchdog_seconds = 0;
};

/// A RunRequest on its way.
struct Job {
  std::string graph;  ///< Encoded, so that a worker that has seen it before need only hash it.
  std::string program;
  std::optional<std::string> baseline;
  bool time = true;
  CacheMode cache = CacheMode::Cold;
  std::uint64_t seed = 0;
  std::string data;
  std::string data_name;
  bool save = false;
  bool count = false;
};

/// A TimingRequest on its way.
struct TimingJob {
  std::string graph;
  std::vector<std::string> programs;
  std::vector<std::vector<Bar>> bars;
  CacheMode cache = CacheMode::Cold;
  std::string data;
  std::string data_name;
};

struct CompileJob {
  std::optional<int> architecture;  ///< Empty for the emulator.
  std::vector<Launch> launches;
};

struct PtxJob {
  std::string source;
  int architecture = 0;
};

enum class FailureKind : std::uint8_t { User, Device, Internal, Cancelled, Hang };

struct Failure {
  FailureKind kind = FailureKind::Internal;
  std::string message;
};

/// Equal only for builds that understand each other.
const std::string& version();

/// For the types that the comments above name, and Graph and Program. `decode` throws wire::Malformed.
template <typename T>
std::string encode(const T& value);
template <typename T>
T decode(std::string_view body);

Job job_of(const RunRequest& request);
TimingJob job_of(const TimingRequest& request);
CompileJob job_of(const Program& program, const DeviceInfo& device);
/// Throws UserError for a launch that has no generated kernel.
PtxJob job_of(const Launch& launch, const Target& target);

Failure failure_of(const std::exception_ptr& exception);
/// Throws the exception that `failure` was made of.
[[noreturn]] void raise(const Failure& failure);

/// The message as it goes on the stream: a header, then the body.
std::string frame(Kind kind, std::uint64_t id, std::string_view body);

/// Cuts a stream into messages, however it arrives.
class Deframer {
 public:
  void add(std::string_view bytes) { pending_ += bytes; }
  /// The next whole message. Throws DeviceError when the stream holds something else.
  std::optional<Message> next();

 private:
  std::string pending_;
};

}  // namespace fusescope::protocol
