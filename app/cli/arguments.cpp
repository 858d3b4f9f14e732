#include "app/cli/arguments.h"

#include <CLI/CLI.hpp>

#include "app/cli/commands.h"
#include "app/core/options/options.h"
#include "engine/support/error.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

constexpr const char* kFooter =
    "A DECISION is NODE.name=value, such as add.fuse=off; `fusescope decisions GRAPH` lists them.\n"
    "Exit status: 0 fine, 1 a check failed, 2 bad input or a refused decision, 3 a device or worker failed.";

std::string value_name_of(const CLI::Option& option) {
  if (!option.nonpositional()) return option.get_name();
  if (option.get_items_expected_max() == 0) return {};
  std::string type = option.get_type_name();
  const std::size_t members = type.find(":{");  // CLI::IsMember makes it "TEXT:{json,csv}"
  if (members == std::string::npos) return type;
  return join(split(type.substr(members + 2, type.rfind('}') - members - 2), ','), "|");
}

OptionUsage usage_of_option(const CLI::Option& option) {
  OptionUsage usage{.value = value_name_of(option),
                    .summary = option.get_description(),
                    .required = option.get_required(),
                    .many = option.get_items_expected_max() > 1};
  for (const std::string& name : option.get_snames()) usage.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) usage.flags.push_back("--" + name);
  return usage;
}

/// Leaves out what --help leaves out.
CommandUsage usage_of(const CLI::App& app) {
  CommandUsage usage{.name = app.get_name(), .summary = app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    (option->nonpositional() ? usage.options : usage.positionals).push_back(usage_of_option(*option));
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    if (!command->get_group().empty()) usage.commands.push_back(usage_of(*command));
  }
  return usage;
}

class Parser {
 public:
  Parser() {
    arguments_.command = open_command;
    app_.set_version_flag("--version", "fusescope " FUSESCOPE_VERSION);
    app_.footer(kFooter);
    app_.require_subcommand(0, 1);
    app_.add_option("GRAPH", arguments_.open.graph, "Opens it in the GUI; with no display, prints its plan");
    add_shared_options(app_);
    add_options(app_, arguments_, {"--trace", "--rank", "--theme", "--scale"});
    add_capture();
    add_report();
    add_diff();
    add_apply();
    add_questions();
    add_runs();
    add_tune();
    add_export();
    add_screenshot();
    add_sweeps();
    add_options_of_some_commands();
    add_installation();
  }

  std::optional<Arguments> parse(int argc, const char* const* argv) {
    std::vector<std::string> captured;
    // The words of a captured command are its own, and CLI11 would split or interpret some.
    if (argc > 1 && is_among(argv[1], "capture apply")) {
      const char* const* dashes = std::find(argv, argv + argc, std::string_view("--"));
      if (dashes != argv + argc) captured = {dashes + 1, argv + argc};
      argc = static_cast<int>(dashes - argv);
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      throw UserError(describe(error));
    }
    if (!app_.get_subcommands().empty() && app_.count("GRAPH") > 0) {
      throw UserError("the command comes first, as in `fusescope plan GRAPH`");
    }
    // A mistyped option's value, or a second path, is no command that the user gave.
    if (arguments_.command == apply_command && !arguments_.capture.command.empty())
      throw UserError("the command comes after --, as in `fusescope apply step -- python train.py`");
    if (!captured.empty()) arguments_.capture.command = std::move(captured);
    return arguments_;
  }

 private:
  std::string describe(const CLI::ParseError& error) const {
    const auto commands = app_.get_subcommands();
    if (!commands.empty())
      return fmt::format("{}; see `fusescope {} --help`", error.what(), commands[0]->get_name());
    const std::vector<std::string> extras = app_.remaining();
    if (app_.count("GRAPH") > 0 && !extras.empty() && !extras[0].starts_with('-')) {
      return fmt::format("there is no command '{}'; see `fusescope --help`",
                         app_.get_option("GRAPH")->results()[0]);
    }
    return fmt::format("{}; see `fusescope --help`", error.what());
  }

  void add_shared_options(CLI::App& app) {
    add_options(app, arguments_,
                {"--set", "--graph", "--dim", "--group", "--input", "--only", "--schedule", "--from-inductor",
                 "--log", "--data", "--device", "--ranks", "--worker", "--cache"});
    app.get_option("--from-inductor")->excludes("--schedule");
    add_store_and_json(app);
  }

  void add_store_and_json(CLI::App& app) {
    add_options(app, arguments_, {"--store"});
    app.add_flag("--json", arguments_.json, "Prints one JSON document");
  }

  CLI::App& add_command(const char* name, const char* summary, ExitStatus (*command)(const Arguments&),
                        const char* save_option = "-o,--save-schedule") {
    CLI::App& app = *app_.add_subcommand(name, summary);
    app.callback([this, command] { arguments_.command = command; });
    app.add_option("GRAPH", arguments_.open.graph, "An FX dump, log or debug folder, a .pt2 or an ONNX file")
        ->required();
    add_shared_options(app);
    add_options(app, arguments_, {"--force"});
    if (save_option == nullptr) return app;
    app.add_option(save_option, arguments_.save_schedule, "Writes the decisions in force to a schedule file")
        ->type_name("FILE");
    return app;
  }

  void add_capture() {
    CaptureArguments& capture = arguments_.capture;
    CLI::App& app =
        *app_.add_subcommand("capture", "Runs a command, and measures what torch.compile does in it");
    app.callback([this] { arguments_.command = capture_command; });
    app.add_option("-o,--output", capture.folder, "A new folder; the default is capture-DATE-TIME")
        ->type_name("FOLDER");
    app.add_option("--steps", capture.steps, "Profiles this many steps, not 3, and then ends the command")
        ->type_name("N")
        ->check(CLI::Range(1, 1000).description(""));
    app.add_flag("--open", capture.open, "Opens the graphs in the GUI, if the command succeeds");
    app.add_flag("--json", arguments_.json, "Prints one JSON document; the command's output goes to stderr")
        ->excludes("--open");
    app.add_option("COMMAND", capture.command, "After --, as in `fusescope capture -- python train.py`");
  }

  void add_report() {
    CLI::App& app =
        *app_.add_subcommand("report", "Where a step's time and memory go, and what to do about it");
    app.callback([this] { arguments_.command = report_command; });
    app.add_option("SOURCE", arguments_.open.graph, "A capture, a debug folder or a graph")->required();
    app.add_option("--by", arguments_.report.by, "What the rows are; the default is kernel")
        ->check(CLI::IsMember({"kernel", "module", "line"}));
    app.add_flag("--all", arguments_.report.every_row, "Every row, not only the slowest");
    add_options(app, arguments_,
                {"--trace", "--rank", "--set", "--graph", "--dim", "--group", "--input", "--schedule",
                 "--log", "--device", "--worker", "--cache"});
    add_store_and_json(app);
  }

  void add_diff() {
    DiffArguments& diff = arguments_.diff;
    CLI::App& app = *app_.add_subcommand(
        "diff", "What changed in kernels, time and memory between two captures, graphs or schedules");
    app.callback([this] { arguments_.command = diff_command; });
    app.add_option("A", diff.sides[0], "A capture or a graph; with --of, a schedule file, or auto for none")
        ->required();
    app.add_option("B", diff.sides[1], "The one to compare with A")->required();
    app.add_option("--of", arguments_.open.graph, "The graph that A and B are schedules of")
        ->type_name("GRAPH");
    app.add_flag("--all", diff.every_row, "Every change, not only the largest");
    add_options(app, arguments_,
                {"--rank", "--graph", "--dim", "--group", "--input", "--device", "--worker", "--cache"});
    add_store_and_json(app);
  }

  void add_apply() {
    BackendOptions& backend = arguments_.apply;
    CaptureArguments& capture = arguments_.capture;
    CLI::App& app = *app_.add_subcommand(
        "apply", "Runs a capture's command again with our back end, and shows both steps");
    app.callback([this] { arguments_.command = apply_command; });
    app.add_option("CAPTURE", arguments_.open.graph, "A folder from `fusescope capture`")->required();
    add_option(app, {"--schedule", "FILE", "The decisions for one of the graphs", &backend.schedules});
    add_option(app, {"--set", "DECISION", "Sets a decision", &backend.decisions});
    app.add_option("--kernels", backend.kernels, "Whose kernels run; auto, the default, takes the faster")
        ->check(CLI::IsMember(std::vector<std::string>(kKernelChoices.begin(), kKernelChoices.end())));
    app.add_option("--steps", capture.steps, "Profiles this many steps, and not as many as the capture did")
        ->type_name("N")
        ->check(CLI::Range(1, 1000).description(""));
    app.add_option("-o,--output", capture.folder, "A new folder; the default is CAPTURE-applied")
        ->type_name("FOLDER");
    app.add_flag("--json", arguments_.json, "Prints one JSON document; the command's output goes to stderr");
    app.add_option("COMMAND", capture.command, "After --. Without it, the capture's is shown, to confirm");
  }

  void add_questions() {
    add_command("plan", "Launches, buffers and peak memory", plan_command);
    add_command("decisions", "Each decision, its value, its choices and why any is refused",
                decisions_command)
        .add_option("NODE", arguments_.node, "Only this node's");
    CLI::App& why = add_command(
        "why", "Why two nodes do or do not share a kernel or a buffer, and what is rewritten there",
        why_command);
    why.add_option("NODE", arguments_.node, "A node's name")->required();
    why.add_option("OTHER", arguments_.other_node,
                   "Another's. Without it, only the rewrites at NODE are explained");
    add_command("code", "The generated CUDA C++", code_command)
        .add_flag("--prelude", arguments_.prelude, "Starts with the helpers that the kernels call");
  }

  void add_runs() {
    for (CLI::App* app :
         {&add_command("check", "Runs, and compares with the reference and --data", check_command),
          &add_command("run", "Compiles, checks, times and records", run_command)}) {
      app->add_option("--save", arguments_.save_data, "Writes rank 0's inputs and results, as safetensors")
          ->type_name("FILE");
    }
    CLI::App& trial = add_command("try", "The effect of each decision by itself, ranked", try_command);
    CLI::Option* decisions = trial.add_option("DECISION", arguments_.trials, "The decisions to try");
    trial.add_flag("--all", arguments_.all_trials, "Tries every choice that changes the program")
        ->excludes(decisions);
    add_command("profile", "Hardware counters, what holds each kernel back, and what to try", profile_command)
        .add_option("--remedies", arguments_.save_result,
                    "Writes the decisions in force, with the remedies, to a schedule file")
        ->type_name("FILE");
  }

  void add_tune() {
    TuneOptions& tune = arguments_.tune;
    CLI::App& app = add_command("tune", "Searches launch knobs and decisions for the fastest schedule",
                                tune_command, nullptr);
    app.add_option("-o,--save-schedule", arguments_.save_result, "Writes the best schedule to a file")
        ->type_name("FILE");
    app.add_option("--strategy", tune.strategy, "How to search (guided, the default)")
        ->type_name("guided|random|exhaustive");
    app.add_option("--trials", tune.trials, "The most shapes to try for each kernel (30)")->type_name("N");
    app.add_option("--seed", tune.seed, "For the guided and random searches (0)")->type_name("N");
    add_option(app, {"--sweep", "[NODE.]name=VALUES",
                     "Tries only these, as in block=128,256 or add.recompute=on", &tune.sweep});
    app.add_option("--kernel", tune.kernel, "Tunes only the kernel of this node, or the launch of this name")
        ->type_name("NAME");
    app.add_option("--max-memory", "A cap on peak memory, such as 64MiB")
        ->type_name("SIZE")
        ->each([&tune](const std::string& size) { tune.max_bytes = parse_bytes(size); });
    app.add_option("--budget", tune.budget_seconds, "Stops searching after this long")->type_name("SECONDS");
    app.add_flag("--fresh", tune.fresh, "Starts a new sweep even if an interrupted one could be resumed");
  }

  void add_export() {
    CLI::App& app = add_command("export", "The plan as a CUDA program, a PyTorch op, a timeline or a picture",
                                export_command, "--save-schedule");
    app.add_option("-o,--output", arguments_.output, "The file to write")->type_name("FILE")->required();
    app.add_option("--format", arguments_.format,
                   "By default, from the file's ending: .cu, .py, .json or .svg")
        ->type_name("cu|torch|perfetto|svg");
  }

  void add_screenshot() {
    CLI::App& app = add_command("screenshot", "The GUI's picture, with no display", screenshot_command,
                                "--save-schedule");
    app.add_option("-o,--output", arguments_.screenshot, "The PNG file to write")
        ->type_name("FILE")
        ->required();
    app.get_option("GRAPH")->required(false);
    add_options(app, arguments_,
                {"--trace", "--rank", "--panel", "--theme", "--scale", "--select", "--size"});
  }

  void add_sweeps() {
    CLI::App& sweeps = *app_.add_subcommand("sweeps", "Lists, shows, exports, imports and deletes sweeps");
    sweeps.require_subcommand(0, 1);
    sweeps.preparse_callback([this](std::size_t) { arguments_.command = sweeps_list_command; });
    add_store_and_json(sweeps);
    const auto add = [&](const char* name, const char* summary, ExitStatus (*command)(const Arguments&)) {
      CLI::App* app = sweeps.add_subcommand(name, summary);
      app->callback([this, command] { arguments_.command = command; });
      add_store_and_json(*app);
      return app;
    };
    SweepsArguments& options = arguments_.sweeps;
    add("list", "Every sweep in the store", sweeps_list_command);
    CLI::App* show = add("show", "A sweep's answer, and its trials ranked", sweeps_show_command);
    show->add_flag("--all", options.every_trial, "Every trial, not only the fastest");
    CLI::App* write = add("export", "A sweep as JSON, which import reads, or as CSV", sweeps_export_command);
    write
        ->add_option("--format", arguments_.format,
                     "The default is json, unless the file's name ends in .csv")
        ->check(CLI::IsMember({"json", "csv"}));
    write->add_option("-o,--output", arguments_.output, "The default is standard output")->type_name("FILE");
    add_options(*write, arguments_, {"--force"});
    for (CLI::App* app : {show, write}) {
      app->add_option("ID", options.name, "From `sweeps list`; or a sweep's JSON file")->required();
    }
    add("import", "Adds exported sweeps, such as assets/sweeps/*.json", sweeps_import_command)
        ->add_option("FILE", options.files, "All are imported, or none")
        ->required();
    add("delete", "Removes sweeps, and the graphs that nothing else uses", sweeps_delete_command)
        ->add_option("ID", options.ids, "From `sweeps list`. All are deleted, or none")
        ->required();
  }

  void add_options_of_some_commands() {
    for (const char* command :
         {"plan", "decisions", "why", "code", "check", "run", "try", "profile", "export"}) {
      app_.get_subcommand(command)
          ->add_flag("--best", arguments_.best,
                     "Starts from the store's best schedule for this graph and GPU")
          ->excludes("--schedule", "--from-inductor");
    }
    add_options(app_, arguments_, {"--kernel"});
    for (const char* command : {"code", "check", "run", "profile", "export", "screenshot"})
      add_options(*app_.get_subcommand(command), arguments_, {"--kernel"});
    for (const char* command : {"plan", "decisions", "why", "code", "export"}) {
      add_option(
          *app_.get_subcommand(command),
          {"--arch", "ARCH", "Plans for a GPU that is not here, such as sm_89", &arguments_.architecture});
    }
  }

  void add_installation() {
    app_.add_subcommand("examples", "Lists the example graphs")
        ->callback([this] { arguments_.command = examples_command; })
        ->add_flag("--json", arguments_.json, "Prints one JSON document");
    const auto add_hidden = [this](const char* name, ExitStatus (*command)(const Arguments&)) {
      app_.add_subcommand(name)->group("")->callback([this, command] {
        arguments_.command = command;
        arguments_.usage = usage_of(app_);
      });
    };
    add_hidden("complete", complete_command);
    add_hidden("man-sections", man_sections_command);
  }

  CLI::App app_{"See where a PyTorch step's time and memory go, change any decision, and measure the effect.",
                "fusescope"};
  Arguments arguments_;
};

}  // namespace

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  return Parser().parse(argc, argv);
}

}  // namespace fusescope::cli
