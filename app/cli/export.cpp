#include "app/export/export.h"

#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "app/workspace/files.h"

namespace fusescope::cli {
namespace {

/// The emulator could take minutes, and would give no time.
Outcome run_for_timeline(Session& session) {
  if (const DeviceInfo& device = *session.device(); !device.is_gpu) {
    throw UserError(
        fmt::format("a timeline is made of a GPU's records, and the emulator has none{}; --worker reaches a "
                    "GPU elsewhere",
                    device.why_no_gpu.empty() ? "" : fmt::format(" ({})", device.why_no_gpu)));
  }
  return session.run(session.job());
}

}  // namespace

ExitStatus export_command(const Arguments& arguments) {
  const std::string& file = arguments.output;
  if (file.empty()) throw UserError("-o needs a file's name");
  const ExportFormatInfo& format = info_of(choose_export_format(arguments.format, file));
  const bool runs = format.format == ExportFormat::Perfetto;
  Session session(arguments, "export", runs ? Session::Device::Needed : Session::Device::IfNamed);
  ExportSource source{
      session.graph(), session.schedule(), session.program(), session.target(), nullptr, file};
  const std::optional<Outcome> outcome = runs ? std::optional(run_for_timeline(session)) : std::nullopt;
  const ExitStatus status = outcome ? session.status(*outcome) : ExitStatus::Fine;
  if (outcome && outcome->measured()) source.measurement = &*outcome->result.measurement;
  const bool writes = status != ExitStatus::CheckFailed;
  if (writes) write_file_atomically(file, export_text(format.format, source));
  if (arguments.json) {
    print_exported_plan_json(session, writes ? file : "", format.name);
    return status;
  }
  print_heading(session);
  if (!writes) print_check(*outcome, false);
  print(writes ? fmt::format("Wrote {}: {}.", file, format.summary)
               : "Nothing was written, as the plan is wrong.");
  return status;
}

}  // namespace fusescope::cli
