#include "app/core/apply/apply_process.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <system_error>

#include "app/core/apply/recorded_command.h"
#include "engine/support/error.h"
#include "engine/support/safe_text.h"
#include "profiler/results/device_error.h"
#include "profiler/support/shell_job.h"

namespace fusescope {
namespace {

constexpr std::size_t kOutputKept = 8192;
constexpr int kOutputPollMs = 100;
// For a launcher such as torchrun to end its workers, which are in groups of their own.
constexpr std::chrono::seconds kTimeToEnd{3};

std::string apply_line(const ApplyRun& run) {
  std::vector<std::string> words{beside_this_program("fusescope"),
                                 "apply",
                                 std::filesystem::absolute(run.capture),
                                 "-o",
                                 run.output,
                                 "--json"};
  for (const std::string& file : run.options.schedules) words.insert(words.end(), {"--schedule", file});
  for (const std::string& decision : run.options.decisions) words.insert(words.end(), {"--set", decision});
  if (!run.options.kernels.empty()) words.insert(words.end(), {"--kernels", run.options.kernels});
  words.emplace_back("--");
  for (const std::string& word : shell_words(run.line)) words.push_back(word);
  return fmt::format("cd {} && PYTHONUNBUFFERED=1 exec {}", shell_quoted(run.run_in), shell_line(words));
}

/// Adds what comes soon to `text`. Returns false once every writer has gone.
bool read_some(const Descriptor& from, std::string& text) {
  pollfd watched{from.get(), POLLIN, 0};
  if (poll(&watched, 1, kOutputPollMs) <= 0) return true;
  std::array<char, kOutputKept> chunk{};
  const ssize_t size = read(from.get(), chunk.data(), chunk.size());
  if (size > 0) text.append(chunk.data(), size);
  if (text.size() > kOutputKept) text.erase(0, text.size() - kOutputKept);
  return size > 0;
}

int follow_job(const ApplyRun& run, const std::function<void(const std::string&)>& show,
               const std::stop_token& stop) {
  DescriptorPair errors = connected_pair();
  ShellJob job(apply_line(run), {.error = errors.theirs.get()});
  errors.theirs = {};
  std::string text;
  for (bool is_open = true; is_open && !stop.stop_requested();) {
    const bool has_ended = job.shell().wait_for({}).has_value();
    const std::string before = text;
    is_open = read_some(errors.ours, text) && !(has_ended && text == before);
    if (text != before) show(text);
  }
  if (stop.stop_requested()) {
    job.terminate();
    const auto deadline = std::chrono::steady_clock::now() + kTimeToEnd;
    for (bool is_open = true; is_open && std::chrono::steady_clock::now() < deadline;)
      is_open = read_some(errors.ours, text);
    return 0;
  }
  job.shell().wait();
  return job.shell().shell_status();
}

}  // namespace

int run_apply_process(const ApplyRun& run, const std::function<void(const std::string&)>& show,
                      const std::stop_token& stop) {
  int status = 0;
  try {
    status = follow_job(run, show, stop);
  } catch (const std::system_error& error) {
    throw UserError(fmt::format("cannot run the command: {}", error.what()));
  }
  std::error_code ignored;
  if (stop.stop_requested() || !std::filesystem::exists(run.output + "/torch_compile_debug", ignored))
    std::filesystem::remove_all(run.output, ignored);
  if (stop.stop_requested()) throw Cancelled();
  return status;
}

}  // namespace fusescope
