#include "app/cli/commands.h"
#include "app/cli/inductor_report.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

constexpr std::size_t kNamesShown = 12;
constexpr std::size_t kSourceLinesShown = 6;

void add_source_lines(Table& table, const std::vector<SourceLine>& lines) {
  for (std::size_t i = 0; i < std::min(lines.size(), kSourceLinesShown); ++i) {
    const std::string& file = lines[i].file;
    table.add_detail(
        fmt::format("  {}:{}  {}", file.substr(file.rfind('/') + 1), lines[i].line, lines[i].code));
  }
  if (lines.size() > kSourceLinesShown) {
    table.add_detail("  and " + counted(lines.size() - kSourceLinesShown, "more line"));
  }
}

void print_launches(const Graph& graph, const Program& program) {
  Table table({{"#", kRight}, {"launch"}, {"kind"}, {"traffic", kRight}, {"estimate", kRight}, {"shape"}});
  int index = 0;
  for (const Launch& launch : program.launches) {
    table.add_row(
        {std::to_string(index++), launch.name, std::string(name_of(launch.kind)), format_bytes(launch.bytes),
         launch.kind == LaunchKind::Opaque ? "-" : format_time(launch.estimate_us), launch.summary});
    if (!launch.nodes.empty())
      table.add_detail("  nodes: " + abridged(call_names(graph, launch), kNamesShown));
    add_source_lines(table, source_lines(graph, launch));
  }
  table.print();
}

std::string place_of(const Program& program, const Buffer& buffer) {
  if (buffer.role == BufferRole::Input) return buffer.donated ? "donated" : "";
  const std::string storage = buffer.storage ? program.buffers[*buffer.storage].name : "arena";
  std::string place = fmt::format("{} + {}", storage, buffer.offset);
  if (!buffer.inplace_of) return place;
  return fmt::format("{}, in place of {}", place, program.buffers[*buffer.inplace_of].name);
}

void print_buffers(const Program& program) {
  Table table({{"buffer"}, {"role"}, {"type"}, {"size", kRight}, {"launches"}, {"where"}});
  for (const Buffer& buffer : program.buffers) {
    table.add_row({buffer.name, std::string(role_name(buffer.role)), to_string(buffer.type),
                   format_bytes(buffer.bytes), fmt::format("{}-{}", buffer.first, buffer.last),
                   place_of(program, buffer)});
  }
  table.print();
}

}  // namespace

void print_plan(const Session& session) {
  const Program& program = session.program();
  print_heading(session);
  print_launches(session.graph(), program);
  print();
  print_buffers(program);
  print();
  print(fmt::format("{}, peak memory {} beyond the inputs, {} by the cost model's estimate",
                    counted(program.launches.size(), "launch", "launches"), format_bytes(program.peak_bytes),
                    format_time(estimate_us(program))));
  print_notes(session);
  print_inductor_plan(session);
}

ExitStatus plan_command(const Arguments& arguments) {
  const Session session(arguments, "plan", Session::Device::IfNamed);
  if (arguments.json) {
    print_plan_json(session);
  } else {
    print_plan(session);
  }
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli
