#include "profiler/client/client.h"

#include <algorithm>
#include <climits>
#include <map>
#include <span>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/text.h"
#include "profiler/client/replies.h"
#include "profiler/client/worker_pool.h"
#include "profiler/results/capacity.h"
#include "profiler/results/device_choice.h"
#include "profiler/support/process.h"

namespace fusescope {
namespace {

void validate_options(const WorkerOptions& options) {
  parse_device_choice(options.device);
  if (options.ranks < 1 || options.ranks > kMaxRanks)
    throw UserError(fmt::format("cannot run {} ranks; give 1 to {}", options.ranks, kMaxRanks));
  const int most_commands = options.ranks == 1 ? kMaxRanks : options.ranks;
  if (std::ssize(options.commands) > most_commands) {
    throw UserError(fmt::format("each --worker is at least one rank, so {} of them cannot make {} ranks",
                                options.commands.size(), most_commands));
  }
  if (std::ranges::any_of(options.commands, [](const std::string& command) { return trim(command).empty(); }))
    throw UserError("--worker takes a command, as in --worker 'ssh HOST fusescope-worker'");
}

void merge_rank(CheckReport& all, const CheckReport& rank) {
  if (all.status != CheckStatus::Failed && rank.status != CheckStatus::Passed) all.status = rank.status;
  all.comparisons.insert(all.comparisons.end(), rank.comparisons.begin(), rank.comparisons.end());
  std::ranges::stable_sort(all.comparisons, {},
                           [](const Comparison& c) { return c.launch.value_or(INT_MAX); });
  for (const std::string& note : rank.notes) {
    if (std::ranges::find(all.notes, note) == all.notes.end()) all.notes.push_back(note);
  }
}

/// The ranks have agreed on their times among themselves.
RunResult merged(const std::vector<std::string>& bodies, const RunRequest& request) {
  const int ranks = static_cast<int>(bodies.size());
  RunResult result = replies::run_result(bodies.front(), request, ranks);
  for (const std::string& body : std::span(bodies).subspan(1)) {
    const RunResult other = replies::run_result(body, request, ranks);
    merge_rank(result.check, other.check);
    result.compile_ms = std::max(result.compile_ms, other.compile_ms);
  }
  return result;
}

/// With `save`, it holds the inputs and results, each in full even where its elements overlap.
std::uint64_t max_reply_bytes(const RunRequest& request) {
  std::uint64_t bytes = protocol::kMaxReplyBytes;
  if (!request.save) return bytes;
  for (const Buffer& buffer : request.program->buffers) bytes += 2 * dense_bytes(buffer.type);
  for (const std::optional<TensorRef>& output : request.program->outputs)
    bytes += output ? dense_bytes(output->type) : 0;
  return bytes;
}

/// A request that can be sent again.
struct Request {
  protocol::Kind kind;
  /// Called again for each new start of the workers.
  std::function<std::string(protocol::BlobSender&)> body;
  Client::Progress progress;  ///< Reports on the start of the workers.
  Client::Progress listener;  ///< As for WorkerPool::finish.
  std::uint64_t max_reply_bytes = protocol::kMaxReplyBytes;
};

}  // namespace

WorkerOptions with_defaults(WorkerOptions options) {
  if (options.program.empty()) options.program = beside_this_program("fusescope-worker");
  if (options.watchdog_seconds <= 0)
    options.watchdog_seconds = positive_from_environment("FUSESCOPE_WATCHDOG_SECONDS", 60);
  if (options.start_seconds <= 0)
    options.start_seconds = positive_from_environment("FUSESCOPE_START_SECONDS", 0);
  return options;
}

struct Client::State {
  WorkerOptions options;
  std::optional<WorkerPool> pool;
  bool is_ready = false;  ///< Whether `pool` has all of its ranks, and they have opened their devices.
  std::optional<DeviceInfo> device;
  std::weak_ptr<const Graph> admitted;  ///< The last that was found to fit the device.
  /// For the last graph, and each patience, why its first program was left unchecked. Its others are treated
  /// alike, so that they can be compared.
  std::weak_ptr<const Graph> weighed;
  std::map<Patience, std::string> left_unchecked;

  const std::string& why_unchecked(const RunRequest& request) {
    if (weighed.lock() != request.graph) left_unchecked.clear();
    weighed = request.graph;
    if (!left_unchecked.contains(request.patience))
      left_unchecked.emplace(request.patience, why_left_unchecked(*request.graph, *request.program,
                                                                  device.value(), request.patience));
    return left_unchecked.at(request.patience);
  }

  void drop_pool() {
    pool.reset();
    is_ready = false;
  }

  WorkerPool& ready_pool(const Progress& progress, const std::stop_token& stop) {
    if (is_ready && pool->is_usable() && pool->is_busy()) wait_for_cancelled_request(progress, stop);
    if (pool && !pool->is_usable()) drop_pool();
    if (!is_ready) start_pool(progress, stop);
    return *pool;
  }

  void wait_for_cancelled_request(const Progress& progress, const std::stop_token& stop) {
    if (progress) progress("waiting for the last run to stop");
    try {
      pool->finish({}, stop);
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception&) {
      return;  // nobody waits for its reply, and the pool knows whether it is still usable
    }
  }

  void start_pool(const Progress& progress, const std::stop_token& stop) {
    try {
      if (!pool) pool.emplace(options);
      pool->connect(progress, stop);
      if (options.opens_device) {
        DeviceInfo found = open_devices(*pool, options, device, progress, stop);
        // Callers hold on to the first, and the programs were planned for it.
        if (!device) device = std::move(found);
      }
      is_ready = true;
    } catch (const Cancelled&) {
      throw;
    } catch (const DeviceError& error) {
      drop_pool();
      throw NoWorker(error.what());
    } catch (...) {
      drop_pool();
      throw;
    }
  }

  std::vector<std::string> send_once(const Request& request, const std::stop_token& stop) {
    if (stop.stop_requested()) throw Cancelled();
    WorkerPool& ready = ready_pool(request.progress, stop);
    try {
      const std::string body = request.body(ready.blobs());
      ready.begin(request.kind, [&body](int /*rank*/) { return std::string(body); }, request.max_reply_bytes);
      return ready.finish(request.listener, stop);
    } catch (...) {
      if (!ready.is_usable()) drop_pool();  // now, so that no rank goes on holding its GPU
      throw;
    }
  }

  /// A local worker that ends was brought down by the request. A remote connection can drop by itself, so
  /// that request is tried once more.
  std::vector<std::string> send(const Request& request, const std::stop_token& stop) {
    std::string loss;
    try {
      return send_once(request, stop);
    } catch (const ConnectionLost& error) {
      if (options.commands.empty()) throw;
      loss = error.what();
    }
    if (request.progress) request.progress("the link to the worker was lost; reconnecting");
    try {
      return send_once(request, stop);
    } catch (const NoWorker& error) {
      throw NoWorker(fmt::format("the link was lost: {}\nReconnecting failed: {}", loss, error.what()));
    } catch (const ConnectionLost& error) {
      throw ConnectionLost(fmt::format("the link was lost twice in a row: {}", error.what()));
    }
  }
};

Client::Client(WorkerOptions options) : state_(std::make_unique<State>()) {
  validate_options(options);
  state_->options = with_defaults(std::move(options));
}

Client::~Client() = default;

const DeviceInfo& Client::device(const Progress& progress, const std::stop_token& stop) {
  // A local worker starts too quickly to need a progress message.
  if (!state_->device) state_->ready_pool(state_->options.commands.empty() ? Progress() : progress, stop);
  return state_->device.value();
}

RunResult Client::run(const RunRequest& request, const Progress& progress, const std::stop_token& stop) {
  ensure(request.graph && request.program, "a request needs a graph and a program");
  if (!state_->device) state_->ready_pool(progress, stop);
  if (const std::string& why = state_->why_unchecked(request); !why.empty()) {
    if (stop.stop_requested()) throw Cancelled();
    return {.check = {.status = CheckStatus::Unchecked, .notes = {why}},
            .kernels = std::vector<KernelFacts>(request.program->launches.size())};
  }
  // Only up front: a later schedule that runs out of memory fails by itself, so `try` and `tune` go on.
  if (state_->admitted.lock() != request.graph) {
    require_capacity(*request.graph, *request.program, device());
    state_->admitted = request.graph;
  }
  const auto body = [&](protocol::BlobSender& blobs) { return protocol::encode(blobs.job_of(request)); };
  const auto bodies =
      state_->send({protocol::Kind::Run, body, progress, progress, max_reply_bytes(request)}, stop);
  if (stop.stop_requested()) throw Cancelled();  // a quick worker can finish before it hears of the stop
  return merged(bodies, request);
}

std::vector<Build> Client::build(const std::vector<std::string>& sources, const std::stop_token& stop) {
  const auto body = [&](protocol::BlobSender& blobs) { return protocol::encode(blobs.hashes_of(sources)); };
  return replies::builds(state_->send({protocol::Kind::Build, body}, stop).front(), sources.size());
}

void Client::time(const TimingRequest& request, const std::function<void(Timing)>& on_timing,
                  const std::stop_token& stop) {
  // Programs that are timed in turns can be compared only if all come from one try, so those are held back.
  std::size_t done = 0;
  std::vector<Timing> held;
  const auto body = [&](protocol::BlobSender& blobs) {
    done -= std::exchange(held, {}).size();
    return protocol::encode(blobs.job_of(request, done));
  };
  const auto listener = [&](const std::string& reply) {
    if (done == request.programs.size()) replies::reject("more timings than there are programs");
    Timing timing = replies::timing(reply, *request.programs[done++], state_->device->ranks);
    if (request.thresholds.empty()) {
      held.push_back(std::move(timing));
    } else {
      on_timing(std::move(timing));
    }
  };
  state_->send({.kind = protocol::Kind::Time, .body = body, .listener = listener}, stop);
  if (done < request.programs.size()) replies::reject("fewer timings than there are programs");
  for (Timing& timing : held) on_timing(std::move(timing));
}

void Client::compile_ahead(const Program& program, const DeviceInfo& device, const std::stop_token& stop) {
  const auto body = [&](protocol::BlobSender& blobs) {
    return protocol::encode(blobs.job_of(program, device));
  };
  state_->send({protocol::Kind::Compile, body}, stop);
}

Ptx Client::ptx(const Launch& launch, const Target& target, const std::stop_token& stop) {
  if (launch.listing.source.empty())
    throw UserError(fmt::format("'{}' is not a generated kernel, so it has no PTX", launch.name));
  const protocol::PtxJob job{launch.listing.source, target.architecture};
  const auto body = [&job](protocol::BlobSender& /*blobs*/) { return protocol::encode(job); };
  return replies::ptx(state_->send({protocol::Kind::Ptx, body}, stop).front(), launch);
}

}  // namespace fusescope
