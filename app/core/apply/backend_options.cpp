#include "app/core/apply/backend_options.h"

#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "engine/support/error.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"
#include "profiler/support/process.h"

namespace fusescope {
namespace {

namespace fs = std::filesystem;

std::string one_line_of(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// JSON's strings are Python's too.
std::string python_list(const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(one_line_of(text));
  return "[" + join(items, ", ") + "]";
}

std::string path_from(const fs::path& folder, const fs::path& file) {
  std::error_code unknown;
  const fs::path whole = fs::absolute(file, unknown).lexically_normal();
  const fs::path way = whole.lexically_relative(fs::absolute(folder, unknown).lexically_normal());
  return way.empty() || *way.begin() == ".." ? whole : way;
}

}  // namespace

std::string encode_for_recorder(const BackendOptions& options) {
  nlohmann::json encoded = nlohmann::json::object();
  for (const std::string& file : options.schedules)
    encoded["schedule"].push_back(fs::absolute(file).string());
  if (!options.decisions.empty()) encoded["set"] = options.decisions;
  if (!options.kernels.empty()) encoded["kernels"] = options.kernels;
  return one_line_of(encoded);
}

std::string python_line(const BackendOptions& options, const std::string& folder,
                        const std::map<std::string, std::string>& scripts_own) {
  std::map<std::string, std::string> values = scripts_own;
  std::vector<std::string> files;
  files.reserve(options.schedules.size());
  for (const std::string& file : options.schedules) files.push_back(path_from(folder, file));
  if (!files.empty()) values["schedule"] = files.size() == 1 ? one_line_of(files[0]) : python_list(files);
  if (!options.decisions.empty()) values["set"] = python_list(options.decisions);
  if (!options.kernels.empty()) values["kernels"] = one_line_of(options.kernels);
  if (options.kernels == kKernelChoices[0]) values.erase("kernels");
  std::vector<std::string> entries;
  entries.reserve(values.size());
  for (const auto& [name, value] : values) entries.push_back(one_line_of(name) + ": " + value);
  return plain_line(fmt::format(R"(torch.compile(model, backend="fusescope"{}))",
                                entries.empty() ? "" : ", options={" + join(entries, ", ") + "}"));
}

std::string python_package() {
  const fs::path prefix = fs::path(beside_this_program("")).parent_path().parent_path();
  const fs::path installed = prefix / "lib/fusescope/python/fusescope";
  for (const fs::path& folder : {installed, prefix}) {  // a wheel has the programs inside the package
    if (std::error_code missing; fs::is_regular_file(folder / "backend.py", missing)) return folder;
  }
  throw UserError(installed.string() + ": Fusescope's Python package is not there; install Fusescope again");
}

std::string applied_folder_for(const std::string& capture, const std::string& folder) {
  std::error_code unknown;
  std::string name = fs::weakly_canonical(fs::absolute(capture, unknown), unknown).filename();
  name = name.substr(0, name.rfind("-applied")) + "-applied";
  fs::path path = fs::path(folder) / name;
  for (int number = 2; fs::exists(fs::symlink_status(path, unknown)); ++number)
    path = fs::path(folder) / fmt::format("{}-{}", name, number);
  return path;
}

}  // namespace fusescope
