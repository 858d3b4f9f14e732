#include "profiler/worker/client.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "engine/support/error.h"
#include "profiler/worker/crew.h"
#include "profiler/worker/device_choice.h"

namespace fusescope {
namespace {

constexpr int kMostRanks = 64;

std::string worker_beside_this_program() {
  std::array<char, PATH_MAX> path{};
  const ssize_t size = readlink("/proc/self/exe", path.data(), path.size());
  const std::string self(path.data(), std::max<ssize_t>(size, 0));
  return self.substr(0, self.rfind('/') + 1) + "fusescope-worker";
}

double watchdog_seconds_from_environment() {
  const std::string text = environment("FUSESCOPE_WATCHDOG_SECONDS", "60");
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end == '\0' && seconds > 0) return seconds;
  throw UserError(fmt::format("FUSESCOPE_WATCHDOG_SECONDS is '{}'; it must be a positive number", text));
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
RunResult merged(const std::vector<std::string>& answers) {
  auto result = protocol::decode<RunResult>(answers.front());
  for (const std::string& answer : std::span(answers).subspan(1)) {
    const auto other = protocol::decode<RunResult>(answer);
    merge_rank(result.check, other.check);
    result.compile_ms = std::max(result.compile_ms, other.compile_ms);
  }
  return result;
}

}  // namespace

WorkerOptions with_defaults(WorkerOptions options) {
  if (options.program.empty()) options.program = worker_beside_this_program();
  if (options.watchdog_seconds <= 0) options.watchdog_seconds = watchdog_seconds_from_environment();
  return options;
}

struct Client::State {
  WorkerOptions options;
  std::optional<Crew> crew;
  std::optional<DeviceInfo> device;

  Crew& working_crew(const Progress& progress, const std::stop_token& stop) {
    if (crew && crew->usable()) return *crew;
    crew.reset();
    if (progress) progress("starting the worker");
    try {
      return start_crew(stop);
    } catch (...) {
      crew.reset();
      throw;
    }
  }

  std::vector<std::string> ask(protocol::Kind kind, const std::string& body, const Progress& listener,
                               const std::stop_token& stop) {
    if (stop.stop_requested()) throw Cancelled();
    Crew& working = working_crew(kind == protocol::Kind::Run ? listener : Progress(), stop);
    try {
      return working.request(kind, [&body](int /*rank*/) { return std::string(body); }, listener, stop);
    } catch (...) {
      if (!working.usable()) crew.reset();  // now, so that no rank goes on holding its GPU
      throw;
    }
  }

  Crew& start_crew(const std::stop_token& stop) {
    Crew& started = crew.emplace(options.program, options.ranks, options.watchdog_seconds);
    // Programs were compiled for the device that was found first, so a restart must not settle for another
    // kind.
    std::string choice = options.device;
    if (choice == "auto" && device) choice = device->is_gpu ? "cuda:0" : "emulator";
    const auto open = [&](int rank) {
      return protocol::encode(protocol::OpenRequest{choice, rank, options.ranks, options.watchdog_seconds});
    };
    const std::vector<std::string> answers = started.request(protocol::Kind::Open, open, {}, stop);
    if (!device) device = protocol::decode<DeviceInfo>(answers.front());
    device->ranks = options.ranks;
    return started;
  }
};

Client::Client(WorkerOptions options) : state_(std::make_unique<State>()) {
  parse_device_choice(options.device);
  if (options.ranks < 1 || options.ranks > kMostRanks) {
    throw UserError(fmt::format("cannot run {} ranks; give 1 to {}", options.ranks, kMostRanks));
  }
  state_->options = with_defaults(std::move(options));
}

Client::~Client() = default;

const DeviceInfo& Client::device(const Progress& /*progress*/, const std::stop_token& stop) {
  if (!state_->device) state_->working_crew({}, stop);
  return state_->device.value();
}

RunResult Client::run(const RunRequest& request, const Progress& progress, const std::stop_token& stop) {
  const auto answers =
      state_->ask(protocol::Kind::Run, protocol::encode(protocol::job_of(request)), progress, stop);
  if (stop.stop_requested()) throw Cancelled();  // a quick worker can finish before it hears of the stop
  return merged(answers);
}

std::vector<Build> Client::build(const std::vector<std::string>& sources, const std::stop_token& stop) {
  return protocol::decode<std::vector<Build>>(
      state_->ask(protocol::Kind::Build, protocol::encode(sources), {}, stop).front());
}

void Client::time(const TimingRequest& request, const std::function<void(Timing)>& on_timing,
                  const std::stop_token& stop) {
  const auto listener = [&on_timing](const std::string& body) { on_timing(protocol::decode<Timing>(body)); };
  state_->ask(protocol::Kind::Time, protocol::encode(protocol::job_of(request)), listener, stop);
}

void Client::compile_ahead(const Program& program, const std::stop_token& stop) {
  state_->ask(protocol::Kind::Compile, protocol::encode(protocol::job_of(program, device({}, stop))), {},
              stop);
}

Ptx Client::ptx(const Launch& launch, const Target& target, const std::stop_token& stop) {
  const std::string job = protocol::encode(protocol::job_of(launch, target));
  return protocol::decode<Ptx>(state_->ask(protocol::Kind::Ptx, job, {}, stop).front());
}

}  // namespace fusescope
