#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "profiler/results/measurement.h"

namespace CLI {
class App;
}

namespace fusescope {

/// What to open, and where to run it. An empty string means that the option was not given.
struct OpenOptions {
  std::string graph;                   ///< The graph's file, or its debug folder.
  std::string schedule;                ///< A schedule file to start from.
  std::vector<std::string> decisions;  ///< Each "NODE.name=value", applied in order after the schedule file.
  std::string data;                    ///< A safetensors file of inputs and expected results.
  std::string device;                  ///< "auto", which is the default, "cuda:N" or "emulator".
  int ranks = 1;
  CacheMode cache = CacheMode::Cold;
  std::string store;                ///< Where runs are recorded. The default is in the user's data folder.
  std::optional<int> graph_index;   ///< Which of the file's graphs, from 0.
  std::vector<std::string> dims;    ///< Each "s0=8"; a later one wins.
  std::vector<std::string> inputs;  ///< Each "x=f32[3,5]" or "ids=0..99".
  std::string log;                  ///< A TORCH_LOGS file to go with a debug folder.
  bool from_inductor = false;  ///< Whether to start from Inductor's schedule, in place of a schedule file.
  std::string only;            ///< A node, whose kernel is opened as a graph of its own.
  std::vector<std::string> workers;  ///< As WorkerOptions::commands.
  std::vector<std::string> kernels;  ///< Each "NAME=FILE": a launch, and the user's source for it.
  std::vector<std::string> groups;   ///< Each "tp=2": a process group, and its number of ranks.
  std::string trace;                 ///< A torch.profiler trace, in place of the capture's own.
  std::optional<int> rank;           ///< Whose step to report. The default is the slowest rank's.

  bool operator==(const OpenOptions&) const = default;
};

/// Opens `graph` where `current` runs and records. All that names a node, an input or a size is left behind.
inline OpenOptions options_for(const std::string& graph, const OpenOptions& current) {
  return {.graph = graph,
          .device = current.device,
          .ranks = current.ranks,
          .cache = current.cache,
          .store = current.store,
          .workers = current.workers};
}

/// What `fusescope` asks of `fusescope-gui`.
struct GuiOptions {
  OpenOptions open;
  std::string screenshot;  ///< When set, draw into this PNG file with no window, and exit.
  std::string panel;       ///< The panel to show; fusescope-gui knows the names.
  std::string select;      ///< The node to select.
  std::string theme;       ///< As it was typed; fusescope-gui checks it, and the scale.
  std::string scale;
  int width = 0;  ///< Pixels. Both are 0 when no size was given.
  int height = 0;
  bool force = false;  ///< Whether the screenshot may replace any file.

  bool operator==(const GuiOptions&) const = default;
};

struct OptionInfo {
  /// A field that is not kept as it is typed.
  struct Parsed {
    std::function<void(const std::string&)> parse;  ///< Throws UserError.
    std::string text;                               ///< Its value now. Empty for the default.
  };

  std::string flag;
  std::string value;  ///< What --help calls it. Empty if it takes none.
  std::string help;
  std::variant<std::string*, std::vector<std::string>*, bool*, int*, Parsed> field;
};

/// The arguments of `fusescope-gui`, without the program's name.
std::vector<std::string> to_arguments(GuiOptions options);

/// Reads the value of --graph. Throws UserError.
int parse_graph_index(std::string_view text);

/// Adds those options of `fusescope-gui` that have these flags, in this order. `options` must outlive `app`.
void add_options(CLI::App& app, GuiOptions& options, std::initializer_list<std::string_view> flags);

void add_option(CLI::App& app, const OptionInfo& option);

/// The inverse of to_arguments(). Throws UserError.
GuiOptions parse_gui_arguments(const std::vector<std::string>& arguments);

}  // namespace fusescope
