#include "app/cli/capture_run.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "engine/support/error.h"
#include "engine/support/text.h"
#include "profiler/support/process.h"

namespace fusescope::cli {
namespace {

// Returns the tags of the log lines that the user did not ask for.
std::vector<std::string> turn_debugging_on(const std::filesystem::path& folder) {
  std::string logs = environment("TORCH_LOGS");
  std::vector<std::string> tags{" debug trace: "};
  for (const std::string log : {"fusion", "aot_graphs"}) {  // the second says what is donated
    if (logs.find(log) != std::string::npos) continue;
    logs += (logs.empty() ? "" : ",") + log;
    tags.push_back("[__" + log + "]");
  }
  const auto set = [](const char* name, const std::string& value) { setenv(name, value.c_str(), 1); };
  set("TORCH_LOGS", logs);
  set("TORCH_LOGS_OUT", folder / "torch_logs.txt");
  set("TORCH_COMPILE_DEBUG", "1");
  set("TORCH_COMPILE_DEBUG_DIR", folder);
  // A graph that comes from a cache is not scheduled, and so leaves neither a folder nor a log.
  set("TORCHINDUCTOR_FORCE_DISABLE_CACHES", "1");
  set("TORCHINDUCTOR_FX_GRAPH_CACHE", "0");
  set("TORCHINDUCTOR_AUTOGRAD_CACHE", "0");
  return tags;
}

// PyTorch writes its log to standard error as well as to the file, which would bury the command's own words.
class LogFilter {
 public:
  explicit LogFilter(std::vector<std::string> tags) : tags_(std::move(tags)) {}

  // The start of a line is passed on at once, for prompts and progress bars, unless more is known to follow.
  void add(std::string_view text, bool more_follows) {
    held_ += text;
    std::string_view rest = held_;
    while (!rest.empty()) {
      const std::size_t end = rest.find('\n');
      if (end == std::string_view::npos && more_follows) break;
      const std::string_view line = rest.substr(0, end == std::string_view::npos ? end : end + 1);
      hiding_ = hiding_ || std::ranges::any_of(tags_, [&](const std::string& tag) {
                  return line.find(tag) != std::string_view::npos;
                });
      if (!hiding_) std::fwrite(line.data(), 1, line.size(), stderr);
      hiding_ = hiding_ && !line.ends_with('\n');
      rest.remove_prefix(line.size());
    }
    held_ = std::string(rest);
  }

 private:
  std::vector<std::string> tags_;
  std::string held_;
  bool hiding_ = false;
};

bool is_readable(int descriptor, int patience_ms) {
  pollfd watched{descriptor, POLLIN, 0};
  return poll(&watched, 1, patience_ms) > 0;
}

// A process that the command left behind may hold the pipe open, so the command's own end counts too.
void relay_errors(Process& process, int pipe, LogFilter filter) {
  std::array<char, 1 << 16> chunk{};
  for (bool ended = false; !ended || is_readable(pipe, 0);) {
    if (is_readable(pipe, 100)) {
      const ssize_t size = read(pipe, chunk.data(), chunk.size());
      if (size <= 0) break;
      filter.add({chunk.data(), static_cast<std::size_t>(size)}, is_readable(pipe, 0));
    }
    ended = process.wait_for({}).has_value();
  }
  filter.add({}, false);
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

int run_captured(const std::vector<std::string>& command, const std::string& folder, bool keep_stdout_clear) {
  LogFilter filter(turn_debugging_on(std::filesystem::absolute(folder)));
  const OutliveInterrupt outlive;
  try {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
    const Descriptor reading(ends[0]);
    std::optional<Descriptor> writing(std::in_place, ends[1]);
    Process process(command, {.input = STDIN_FILENO,
                              .output = keep_stdout_clear ? STDERR_FILENO : STDOUT_FILENO,
                              .error = ends[1]});
    writing.reset();
    relay_errors(process, ends[0], std::move(filter));
    process.wait();
    return process.shell_status();
  } catch (const std::system_error& error) {
    throw UserError(fmt::format("cannot run '{}': {}", command[0], error.code().message()));
  }
}

}  // namespace fusescope::cli
