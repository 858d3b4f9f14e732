#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/protocol/launcher_task.h"
#include "profiler/results/device_error.h"
#include "profiler/results/device_info.h"
#include "profiler/results/requests.h"
#include "profiler/support/wire_error.h"

/// The messages between a client and a worker. The client makes one request at a time, and every message
/// about it carries its id. A request ends with one Done or Failed.
namespace fusescope::protocol {

/// Of a worker's messages, apart from the tensors that it is asked to save.
inline constexpr std::uint64_t kMaxReplyBytes = 512 << 20;

enum class Kind : std::uint32_t {
  Handshake,  ///< Each end's first message: a WorkerHandshake, and in reply a ClientHandshake.
  Shutdown,   ///< To the worker: exit.
  Blobs,      ///< To the worker, before each request: a BlobUpdate.
  Open,       ///< Request: an OpenRequest, done with a DeviceInfo.
  Run,        ///< Request: a Job, done with a RunResult.
  Cancel,     ///< To the worker: end the request at its next checkpoint, or in place of this Exchanged.
  Progress,   ///< To the client: the stage's name.
  Exchange,   ///< To the client: this rank's bytes for all ranks.
  Exchanged,  ///< To the worker, once every rank has sent its Exchange: the list of them.
  Done,
  Failed,   ///< A Failure.
  Build,    ///< Request: a list of sources' blobs, done with a Build for each.
  Time,     ///< Request: a TimingJob, done with nothing.
  Result,   ///< To the client: the next program's Timing.
  Compile,  ///< Request, which needs no Open before it: a CompileJob, done with nothing.
  Ptx,      ///< Request, which needs no Open before it: a PtxJob, done with a Ptx.
};

struct Message {
  Kind kind = Kind::Handshake;
  std::uint64_t id = 0;
  std::string body;
};

struct WorkerHandshake {
  std::string version;
  std::string host;
  std::string gpu_pool;  ///< Equal for workers that choose from the same GPUs.
  LauncherTask task;
  bool has_input = true;  ///< False when its standard input is closed.
};

struct ClientHandshake {
  bool is_remote = false;
  double timeout_seconds = 0;  ///< A remote worker exits when it has received nothing for this long.
};

struct Blob {
  std::string hash;
  std::string bytes;
};

struct BlobUpdate {
  std::vector<Blob> blobs;
  std::vector<std::string> evicted;  ///< Hashes of blobs to evict.
};

struct OpenRequest {
  std::string device;
  int rank = 0;
  int rank_count = 1;
  double watchdog_seconds = 0;
  int local_rank = 0;
};

/// A RunRequest as it is sent. The graph, programs and data are blobs' hashes.
struct Job {
  std::string graph;
  std::string program;
  std::optional<std::string> baseline;
  bool time = true;
  CacheMode cache = CacheMode::Cold;
  std::uint64_t seed = 0;
  std::string data;
  std::string data_name;
  bool save = false;
  bool count = false;
  bool is_brief = false;
};

/// A TimingRequest as it is sent, likewise.
struct TimingJob {
  std::string graph;
  std::vector<std::string> programs;
  std::vector<std::vector<Threshold>> thresholds;
  CacheMode cache = CacheMode::Cold;
  std::string data;
  std::string data_name;
};

struct CompileJob {
  std::optional<int> architecture;  ///< Empty for the emulator.
  std::vector<Launch> launches;     ///< Their sources are blobs' hashes.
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

/// For the types that the comments above name, and Packet, Graph and Program. `decode` throws
/// wire::Malformed.
template <typename T>
std::string encode(const T& value);
template <typename T>
T decode(std::string_view body);

Failure failure_of(const std::exception_ptr& exception);
/// Throws the exception that `failure` was made of.
[[noreturn]] void raise(const Failure& failure);

/// The message as it goes on the stream: a header, then the body.
std::string frame(Kind kind, std::uint64_t id, std::string_view body, bool compress = false);

/// Cuts a stream into messages, however it arrives.
class Deframer {
 public:
  /// The most bytes that may wait here, and so the largest message.
  void set_limit(std::uint64_t bytes) { limit_ = bytes; }
  /// This and `next` throw wire::Malformed when the stream holds something else than messages, or too much.
  void add(std::string_view bytes);
  /// The next whole message.
  std::optional<Message> next();

 private:
  std::string pending_;
  std::size_t used_ = 0;  ///< Of `pending_`.
  std::uint64_t limit_ = kMaxReplyBytes;
};

}  // namespace fusescope::protocol
