// What libFuzzer calls. It ignores flags with two dashes, so ours are --target=NAME, --corpus=FOLDER (where
// the seeds are written) and --faults=FOLDER.

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "tests/fuzz/harness/targets.h"
#include "tests/fuzz/libfuzzer/mutators.h"

namespace fusescope::fuzz {
namespace {

struct Session {
  const FuzzTarget* target = nullptr;
  std::filesystem::path faults;
  std::vector<std::string> words{"x"};
  std::string_view input;  ///< The one being fed.
  std::set<std::string> reported;
};

Session& session() {
  static Session only;
  return only;
}

std::string flag_value(std::span<char*> arguments, std::string_view flag) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(flag)) return std::string(argument.substr(flag.size()));
  }
  return {};
}

void save(const std::filesystem::path& folder, std::string_view kind, std::string_view input) {
  const std::string name = fmt::format("{}-{:016x}", kind, std::hash<std::string_view>()(input));
  std::ofstream(folder / name, std::ios::binary) << input;
  if (kind != "seed") fmt::print(stderr, "saved as {}\n", name);
}

/// The run goes on, which saves reading the corpus again. Without a folder for faults it is a plain crash.
void report_exception(const std::exception& error) {
  std::string letters = error.what();
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  if (!session().reported.insert(letters).second) return;
  fmt::print(stderr, "ERROR: unexpected exception: {}\n", error.what());
  if (session().faults.empty()) std::abort();
  save(session().faults, "exception", session().input);
}

void start_session(std::span<char*> arguments) {
  const auto target = std::ranges::find(targets(), flag_value(arguments, "--target="), &FuzzTarget::name);
  if (target == targets().end()) {
    for (const FuzzTarget& each : targets()) fmt::print("{}\n", each.name);
    std::exit(2);
  }
  // libFuzzer's own limit is on wall time. This lets `ulimit -S -t` end a run, with its statistics.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  session().target = &*target;
  session().faults = flag_value(arguments, "--faults=");
  std::ifstream dictionary(flag_value(arguments, "-dict="));
  for (std::string quoted; dictionary >> quoted;)
    session().words.push_back(quoted.substr(1, quoted.size() - 2));
  if (const std::string corpus = flag_value(arguments, "--corpus="); !corpus.empty()) {
    for (const std::string& seed : target->seeds()) save(corpus, "seed", seed);
  }
}

}  // namespace
}  // namespace fusescope::fuzz

extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  fusescope::fuzz::start_session({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace fusescope::fuzz;
  session().input = {data, size};
  try {
    accepts(*session().target, session().input);
    return 0;
  } catch (const std::exception& error) {
    report_exception(error);
    return -1;  // keeps it out of the corpus
  }
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size, unsigned seed) {
  using namespace fusescope::fuzz;
  Chooser choose(seed, session().words);
  const Syntax syntax = session().target->syntax;
  if (syntax == Syntax::Bytes || choose.one_in(6)) return LLVMFuzzerMutate(data, size, max_size);
  std::string input(data, size);
  (syntax == Syntax::Text ? mutate_text : mutate_protobuf)(input, choose);
  return input.copy(data, max_size);
}

/// UBSan calls this once for each place at fault, and goes on.
void __ubsan_on_report() {
  using namespace fusescope::fuzz;
  if (!session().faults.empty()) save(session().faults, "undefined", session().input);
}
}
