#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/cli/usage.h"
#include "app/core/apply/backend_options.h"
#include "app/core/options/options.h"
#include "app/core/run/tuning.h"

namespace fusescope::cli {

enum class ExitStatus : std::uint8_t {
  Fine = 0,
  CheckFailed = 1,
  BadInput = 2,
  DeviceFailed = 3,
  Interrupted = 130
};

struct SweepsArguments {
  std::string name;  ///< A sweep's id, or its file.
  bool every_trial = false;
  std::vector<std::string> files;  ///< To import.
  std::vector<std::int64_t> ids;   ///< To delete.
};

struct CaptureArguments {
  std::vector<std::string> command;
  std::string folder;
  bool open = false;
  int steps = 0;  ///< If not 0, the command is ended once this many steps are profiled.
  std::optional<BackendOptions> backend;  ///< For `apply`: torch.compile then uses our back end.
};

struct ReportArguments {
  std::string by = "kernel";
  bool every_row = false;
};

struct DiffArguments {
  std::array<std::string, 2> sides;  ///< A and B. They are schedules if the arguments name a graph.
  bool every_row = false;
};

/// The command line, parsed.
struct Arguments : GuiOptions {
  ExitStatus (*command)(const Arguments&) = nullptr;
  bool json = false;
  std::string architecture;  ///< Of a GPU to plan for, which need not be here.
  std::string save_schedule;
  bool best = false;  ///< Whether to start from the stored best.
  SweepsArguments sweeps;
  CaptureArguments capture;
  BackendOptions apply;
  ReportArguments report;
  DiffArguments diff;
  CommandUsage usage;  ///< For the commands that describe the command line.

  std::string node;  ///< For decisions and why.
  std::string other_node;
  bool prelude = false;
  std::string save_data;
  std::vector<std::string> trials;
  bool all_trials = false;
  std::string save_result;  ///< The schedule file for what `profile` or `tune` finds.
  TuneOptions tune;
  std::string output;  ///< The file that `export` or `sweeps export` writes.
  std::string format;
};

/// Returns nothing after it has printed the help or the version. Throws UserError for a usage error.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

}  // namespace fusescope::cli
