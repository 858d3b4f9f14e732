#include "app/core/files/outputs.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "app/core/document/schedule_file.h"
#include "app/core/kernels/code_file.h"
#include "app/core/kernels/kernel_file.h"
#include "engine/support/error.h"
#include "engine/support/read_content.h"
#include "profiler/store/store.h"
#include "profiler/store/sweep_file.h"
#include "profiler/support/atomic_write.h"

namespace fusescope {
namespace {

using namespace std::string_view_literals;

std::string start_of_file(const std::string& path) {
  std::string start(1 << 20, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  return start;
}

/// The "format" of the outermost JSON object, which may be cut off after that.
std::string json_format(std::string_view start) {
  using Event = nlohmann::json::parse_event_t;
  std::string format;
  bool is_next = false;
  const auto watch = [&](int depth, Event event, const nlohmann::json& parsed) {
    if (is_next && parsed.is_string()) format = parsed.get<std::string>();
    is_next = depth == 1 && event == Event::key && parsed == "format";
    return true;
  };
  [[maybe_unused]] const nlohmann::json whole = nlohmann::json::parse(start, watch, false);
  return format;
}

bool has_at(std::string_view text, std::size_t position, std::string_view part) {
  return text.substr(std::min(position, text.size())).starts_with(part);
}

/// to_safetensors starts a tensor's entry with its offsets. The safetensors library starts with the dtype.
bool is_saved_data(std::string_view start) {
  constexpr std::size_t kLengthBytes = 8;
  return has_at(start, kLengthBytes, "{}") ||
         (has_at(start, kLengthBytes, "{\"") &&
          has_at(start, start.find("\":{", kLengthBytes), R"(":{"data_offsets":[)"));
}

/// stb_image_write puts 8-bit RGB pixels straight after the header, with a zlib level that is its own.
bool is_screenshot(std::string_view start) {
  return start.starts_with("\x89PNG") && has_at(start, 24, "\x08\x02\0\0\0"sv) &&
         has_at(start, 37, "IDAT\x78\x5e");
}

bool is_export(const std::string& path, OutputKind kind) {
  const std::optional<ExportFormat> format = format_of_export(read_content(path));
  return format && output_kind(*format) == kind;
}

/// Completes "this is not", as "a schedule" does.
std::string_view describe_kind(OutputKind kind) {
  constexpr std::array kDescriptions{"a schedule",
                                     "data that Fusescope saved",
                                     "code that Fusescope saved, or it was edited since",
                                     "a sweep's JSON file",
                                     "a sweep's CSV file",
                                     "a screenshot of Fusescope",
                                     "a CUDA export, or it was edited since",
                                     "a PyTorch export, or it was edited since",
                                     "an exported timeline",
                                     "an exported picture"};
  static_assert(kDescriptions.size() == static_cast<std::size_t>(OutputKind::SvgExport) + 1);
  return kDescriptions[static_cast<std::size_t>(kind)];
}

/// Whether the regular file is an earlier output of this kind, by its content. A model's weights are not
/// saved data, and code that the user has edited is not an export.
bool is_earlier_output(const std::string& path, OutputKind kind) {
  const std::string start = start_of_file(path);
  try {
    switch (kind) {
      case OutputKind::Schedule: return json_format(start) == kScheduleFormat;
      case OutputKind::Data: return is_saved_data(start);
      case OutputKind::Code: return is_unedited_code(read_content(path));
      case OutputKind::SweepJson: return json_format(start) == kSweepFormat;
      case OutputKind::SweepCsv: return start.starts_with(sweep_to_csv({}));
      case OutputKind::Screenshot: return is_screenshot(start);
      default: return is_export(path, kind);
    }
  } catch (const UserError&) {
    return false;  // it is too large, or cannot be read
  }
}

}  // namespace

Outputs::Outputs(const OpenOptions& options, const Document* document, bool force) : force_(force) {
  if (document != nullptr) {
    const Graph& graph = document->whole_graph();
    protect(graph.file, "the graph");
    for (const InputData& weights : graph.input_data) protect(weights.file, "a file of the model's weights");
    for (const std::string& file : document->report.files) protect(file, "a part of the model");
  }
  protect(options.data, "the data file");
  protect(options.log, "the log");
  protect(options.trace, "the trace");
  for (const KernelFile& kernel : parse_kernel_options(options)) protect(kernel.path, "your kernel");
  for (const std::string& file : files_of_store(options.store)) protect(file, "the store");
}

void Outputs::protect(const std::string& path, std::string_view role) {
  if (!path.empty() && (inputs_.empty() || inputs_.back().path != path))
    inputs_.push_back({path, std::string(role)});
}

void Outputs::refuse_if_among(const std::vector<FileInUse>& files, const std::string& path) {
  const std::string destination = destination_of(path);  // which also tells files that are not there yet
  for (const FileInUse& file : files) {
    std::error_code missing;
    if (std::filesystem::equivalent(path, file.path, missing) || destination == destination_of(file.path))
      throw WouldReplace(path, file.role);
  }
}

void Outputs::require(const std::string& path, OutputKind kind) const {
  std::error_code not_a_file;
  if (std::filesystem::is_directory(path, not_a_file))
    throw UserError(path + ": this is a folder; name a file to write to");
  if (force_ || is_stream(path)) return;
  refuse_if_among(inputs_, path);
  const bool has_content = std::filesystem::file_size(path, not_a_file) > 0 && !not_a_file;
  if (has_content && !is_earlier_output(path, kind))
    throw WouldReplace(path, fmt::format("not {}", describe_kind(kind)));
}

void Outputs::reserve(const std::string& path, OutputKind kind) {
  if (path.empty() || is_stream(path)) return;
  if (!force_) refuse_if_among(reserved_, path);
  require(path, kind);
  reserved_.push_back({path, "another output of the same command"});
}

void Outputs::write(const std::string& path, OutputKind kind, std::string_view content) const {
  require(path, kind);
  write_file_atomically(path, content);
}

OutputKind output_kind(ExportFormat format) {
  switch (format) {
    case ExportFormat::Cuda: return OutputKind::CudaExport;
    case ExportFormat::Torch: return OutputKind::TorchExport;
    case ExportFormat::Perfetto: return OutputKind::PerfettoExport;
    case ExportFormat::Svg: return OutputKind::SvgExport;
  }
  throw InternalError("no such export format");
}

}  // namespace fusescope
