#include "app/cli/capture_run.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>

#include "app/cli/capture_logs.h"
#include "app/cli/capture_recorder.h"
#include "app/cli/terminal.h"
#include "engine/support/error.h"
#include "profiler/support/process.h"

namespace fusescope::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* kLogName = "torch_logs.txt";
constexpr int kPipeBytes = 1 << 20;
// A prompt may end in what could start a log line, and is shown after this long.
constexpr auto kLongestHold = 2s;

void turn_debugging_on(const std::filesystem::path& folder, const std::string& logs) {
  const auto set = [](const char* name, const std::string& value) { setenv(name, value.c_str(), 1); };
  set("TORCH_LOGS", logs);
  set("TORCH_LOGS_OUT", folder / kLogName);
  unsetenv("TORCH_LOGS_FORMAT");  // only PyTorch's own says whose each line is
  set("TORCH_COMPILE_DEBUG", "1");
  set("TORCH_COMPILE_DEBUG_DIR", folder);
  // A graph that comes from a cache is not scheduled, and so leaves neither a folder nor a log.
  set("TORCHINDUCTOR_FORCE_DISABLE_CACHES", "1");
  set("TORCHINDUCTOR_FX_GRAPH_CACHE", "0");
  set("TORCHINDUCTOR_AUTOGRAD_CACHE", "0");
}

void choose_our_backend(const BackendOptions& options) {
  setenv("FUSESCOPE_APPLY_PACKAGE", python_package().c_str(), 1);
  setenv("FUSESCOPE_APPLY_OPTIONS", encode_for_recorder(options).c_str(), 1);
}

// PyTorch writes to one file only, so the user's own is filled from ours, as the command runs.
class UsersLog {
 public:
  UsersLog(std::filesystem::path ours, const std::string& theirs, LogFilter filter)
      : path_(std::move(ours)), to_(theirs, std::ios::app | std::ios::binary), filter_(std::move(filter)) {
    if (!to_) throw UserError(fmt::format("TORCH_LOGS_OUT={}: cannot write to it", theirs));
  }

  void catch_up() {
    if (!from_.is_open()) from_.open(path_, std::ios::binary);
    from_.clear();
    for (std::array<char, 1 << 16> chunk{}; from_.read(chunk.data(), chunk.size()).gcount() > 0;)
      to_ << filter_.add({chunk.data(), static_cast<std::size_t>(from_.gcount())}, true) << std::flush;
  }

  void finish() {
    catch_up();
    if (!(to_ << filter_.finish() << std::flush))
      print_warning(fmt::format("TORCH_LOGS_OUT could not be written; its lines are in {}", path_.string()));
  }

 private:
  std::filesystem::path path_;
  std::ifstream from_;
  std::ofstream to_;
  LogFilter filter_;
};

bool is_readable(int descriptor, int timeout_ms) {
  pollfd watched{descriptor, POLLIN, 0};
  return poll(&watched, 1, timeout_ms) > 0;
}

// A process that the command left behind may hold the pipe open, so the command's own end counts too.
void relay_errors(Process& process, int pipe, LogFilter filter, std::optional<UsersLog>& users_log) {
  const auto show = [](const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); };
  std::array<char, 1 << 16> chunk{};
  auto last_read = std::chrono::steady_clock::now();
  for (bool ended = false; !ended || is_readable(pipe, 0);) {
    if (is_readable(pipe, 100)) {
      const ssize_t size = read(pipe, chunk.data(), chunk.size());
      if (size <= 0) break;
      show(filter.add({chunk.data(), static_cast<std::size_t>(size)}, is_readable(pipe, 0)));
      last_read = std::chrono::steady_clock::now();
    } else if (std::chrono::steady_clock::now() - last_read > kLongestHold) {
      show(filter.flush_on_timeout());
    }
    if (users_log) users_log->catch_up();
    ended = process.wait_for({}).has_value();
  }
  show(filter.finish());
}

// Ctrl-C ends the command, and what it compiled until then is still listed. Unlike SIG_IGN, a handler is not
// inherited.
class OutliveInterrupt {
 public:
  OutliveInterrupt() : before_(std::signal(SIGINT, [](int) {})) {}
  ~OutliveInterrupt() { std::signal(SIGINT, before_); }
  OutliveInterrupt(const OutliveInterrupt&) = delete;
  OutliveInterrupt& operator=(const OutliveInterrupt&) = delete;

 private:
  void (*before_)(int);
};

}  // namespace

int run_captured(const CaptureArguments& capture, const std::string& folder, bool keep_stdout_clear) {
  const std::vector<std::string>& command = capture.command;
  const std::filesystem::path place = std::filesystem::absolute(folder);
  const LogSettings logs = settings_for_capture(environment("TORCH_LOGS"));
  const LogFilter filter(logs.hidden);
  std::optional<UsersLog> users_log;
  const std::string users_path = environment("TORCH_LOGS_OUT");
  std::error_code unknown;
  if (!users_path.empty() &&
      std::filesystem::weakly_canonical(std::filesystem::absolute(users_path), unknown) !=
          std::filesystem::weakly_canonical(place / kLogName, unknown))
    users_log.emplace(place / kLogName, users_path, filter);
  turn_debugging_on(place, logs.value);
  if (capture.backend) choose_our_backend(*capture.backend);
  const InstalledRecorder recorder(place, capture);
  const OutliveInterrupt outlive;
  try {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
    const Descriptor reading(ends[0]);
    // A write that finds the pipe full is cut in mid-line, and another rank's may come between the parts.
    fcntl(ends[0], F_SETPIPE_SZ, kPipeBytes);
    std::optional<Descriptor> writing(std::in_place, ends[1]);
    Process process(command, {.input = STDIN_FILENO,
                              .output = keep_stdout_clear ? STDERR_FILENO : STDOUT_FILENO,
                              .error = ends[1]});
    writing.reset();
    relay_errors(process, ends[0], filter, users_log);
    process.wait();
    if (users_log) users_log->finish();
    return process.shell_status();
  } catch (const std::system_error& error) {
    throw UserError(fmt::format("cannot run '{}': {}", command[0], error.code().message()));
  }
}

}  // namespace fusescope::cli
