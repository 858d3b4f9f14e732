#include "app/core/options/options.h"

#include <CLI/CLI.hpp>

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/scan.h"

namespace fusescope {
namespace {

constexpr int kSmallestSide = 200;
constexpr int kLargestSide = 8192;

void set_size(GuiOptions& options, std::string_view text) {
  const auto read_side = [](std::string_view side, int& pixels) {
    return read_number(side, pixels) && pixels >= kSmallestSide && pixels <= kLargestSide;
  };
  if (read_side(before(text, "x"), options.width) && read_side(after(text, "x"), options.height)) return;
  throw UserError(fmt::format("--size takes WIDTHxHEIGHT, each from {} to {} pixels, not '{}'", kSmallestSide,
                              kLargestSide, text));
}

int parse_index(std::string_view flag, std::string_view text) {
  if (int index = 0; read_number(text, index) && index >= 0) return index;
  throw UserError(fmt::format("{} takes a number from 0, not '{}'", flag, text));
}

CacheMode parse_cache_mode(std::string_view text) {
  for (const CacheMode mode : {CacheMode::Cold, CacheMode::Warm}) {
    if (text == name_of(mode)) return mode;
  }
  throw UserError(fmt::format("--cache takes cold or warm, not '{}'", text));
}

/// What follows the option's flag, for each time that it is given. Empty for a default.
struct Spell {
  using Values = std::vector<std::string>;

  Values operator()(const std::string* text) const { return text->empty() ? Values{} : Values{*text}; }
  Values operator()(const Values* list) const { return *list; }
  Values operator()(const bool* flag) const { return Values(*flag ? 1 : 0); }
  Values operator()(const int* count) const {
    return *count == 1 ? Values{} : Values{std::to_string(*count)};
  }
  Values operator()(const OptionInfo::Parsed& parsed) const { return (*this)(&parsed.text); }
};

/// Every option of `fusescope-gui`, bound to its field in `options`. `fusescope` takes its own from here too.
std::vector<OptionInfo> option_table(GuiOptions& options) {
  OpenOptions& open = options.open;
  const OptionInfo::Parsed graph{
      [&open](const std::string& text) { open.graph_index = parse_graph_index(text); },
      open.graph_index ? std::to_string(*open.graph_index) : ""};
  const OptionInfo::Parsed rank{[&open](const std::string& text) { open.rank = parse_index("--rank", text); },
                                open.rank ? std::to_string(*open.rank) : ""};
  const OptionInfo::Parsed cache{[&open](const std::string& text) { open.cache = parse_cache_mode(text); },
                                 std::string(open.cache == CacheMode::Cold ? "" : name_of(open.cache))};
  const OptionInfo::Parsed size{
      [&options](const std::string& text) { set_size(options, text); },
      options.width == 0 ? "" : fmt::format("{}x{}", options.width, options.height)};
  return {
      {"--set", "DECISION", "Sets a decision", &open.decisions},
      {"--graph", "N", "Which of the file's graphs, from 0", graph},
      {"--dim", "SYMBOL=N", "A symbolic size or number, as in s0=8", &open.dims},
      {"--group", "NAME=SIZE", "The number of ranks in a process group, as in tp=2", &open.groups},
      {"--input", "NAME=SPEC", "An input's type or range, as in x=f32[3,5] or ids=0..99", &open.inputs},
      {"--only", "NODE", "Works on this node's kernel, cut out as a graph of its own", &open.only},
      {"--schedule", "FILE", "Starts from the decisions in a schedule file", &open.schedule},
      {"--from-inductor", "", "Starts from Inductor's schedule, for a debug folder", &open.from_inductor},
      {"--log", "FILE", "A TORCH_LOGS=fusion log to go with a debug folder", &open.log},
      {"--trace", "FILE", "A torch.profiler trace of the graphs, in place of the capture's own", &open.trace},
      {"--rank", "N", "Whose step to show; the default is the slowest rank's", rank},
      {"--data", "FILE", "Inputs and expected results, as safetensors", &open.data},
      {"--device", "auto|cuda:N|emulator", "Where to run, and what to plan for", &open.device},
      {"--ranks", "N", "Worker processes, one for each rank of the collectives", &open.ranks},
      {"--worker", "COMMAND", "Starts a worker elsewhere, as in 'ssh host fusescope-worker'", &open.workers},
      {"--cache", "cold|warm", "Whether L2 is flushed before each timed run (cold, the default)", cache},
      {"--store", "FILE", "The SQLite file that keeps runs and sweeps", &open.store},
      {"--kernel", "NAME=FILE", "Your own CUDA source for this launch, or this node's", &open.kernels},
      {"--force", "", "Lets an output replace an input, or a file of another kind", &options.force},
      {"--screenshot", "FILE", "The PNG file to write", &options.screenshot},
      {"--panel", "NAME",
       "The panel to show: step, graph, launches, inspector, memory, code, ptx, diff, sweeps, history, "
       "suggestions, profile, timeline, roofline, inductor, saved, sizes, menu or device; or with no "
       "graph, start, dialog or help",
       &options.panel},
      {"--theme", "dark|light", "The GUI's colours", &options.theme},
      {"--scale", "N", "How large the GUI draws, such as 1.5", &options.scale},
      {"--select", "NODE", "The node to select", &options.select},
      {"--size", "WxH", "In pixels", size}};
}

}  // namespace

std::vector<std::string> to_arguments(GuiOptions options) {
  std::vector<std::string> arguments;
  for (const OptionInfo& option : option_table(options)) {
    for (std::string& value : std::visit(Spell{}, option.field)) {
      arguments.push_back(option.flag);
      if (!option.value.empty()) arguments.push_back(std::move(value));
    }
  }
  if (!options.open.graph.empty()) arguments.insert(arguments.end(), {"--", options.open.graph});
  return arguments;
}

int parse_graph_index(std::string_view text) { return parse_index("--graph", text); }

void add_option(CLI::App& app, const OptionInfo& option) {
  const std::string help = option.help;
  const auto add = [&]<typename Field>(const Field& field) {
    if constexpr (std::is_same_v<Field, bool*>) {
      app.add_flag(option.flag, *field, help);
    } else if constexpr (std::is_same_v<Field, OptionInfo::Parsed>) {
      app.add_option(option.flag)->description(help)->type_name(option.value)->each(field.parse);
    } else if constexpr (std::is_same_v<Field, std::vector<std::string>*>) {
      // Each use takes one value, so that the graph can follow it.
      app.add_option(option.flag)
          ->description(help + "; may be repeated")
          ->type_name(option.value)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->each([field](const std::string& text) { field->push_back(text); });
    } else {
      app.add_option(option.flag, *field, help)->type_name(option.value);
    }
  };
  std::visit(add, option.field);
}

void add_options(CLI::App& app, GuiOptions& options, std::initializer_list<std::string_view> flags) {
  const std::vector<OptionInfo> table = option_table(options);
  for (const std::string_view flag : flags) {
    const auto option = std::ranges::find(table, flag, &OptionInfo::flag);
    ensure(option != table.end(), "there is no option {}", flag);
    add_option(app, *option);
  }
}

GuiOptions parse_gui_arguments(const std::vector<std::string>& arguments) {
  GuiOptions options;
  CLI::App app;
  app.set_help_flag();
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  for (const OptionInfo& option : option_table(options)) add_option(app, option);
  app.add_option("GRAPH", options.open.graph);
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));  // CLI11 reads from the back
  } catch (const CLI::ParseError& error) {
    throw UserError(fmt::format("{}; see fusescope --help", error.what()));
  }
  if (options.open.ranks < 1)
    throw UserError(fmt::format("--ranks takes a number from 1, not '{}'", options.open.ranks));
  return options;
}

}  // namespace fusescope
