#include "app/core/apply/recorded_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "app/core/apply/secrets.h"
#include "engine/support/json_limits.h"
#include "engine/support/limits.h"
#include "engine/support/paths.h"
#include "engine/support/read_content.h"
#include "engine/support/safe_text.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"
#include "profiler/support/atomic_write.h"
#include "profiler/support/hash.h"
#include "profiler/support/own_folders.h"

namespace fusescope {
namespace {

constexpr const char* kCommandFile = "command.json";
constexpr int kCommandVersion = 1;
constexpr double kMostRecordedSteps = 1000;
constexpr Limit kCommandBytes{64 << 10, "the file is too large", true};
// All of it must fit in the window that asks whether to run it.
constexpr Limit kCommandLength{2000, "it has too many characters"};

// Named by all of the capture's record, so that no other capture leads to it.
std::filesystem::path own_record_of(std::string_view shared_text) {
  const std::string folder = own_folder(OwnFolder::State);
  return folder.empty() ? "" : fmt::format("{}/commands/{}.json", folder, hash_of({shared_text}));
}

std::string record_text(const nlohmann::json& record) { return record.dump(1) + "\n"; }

// A letter of another script can pass for one of ours, and some characters have no width.
bool is_shown_as_it_is(const std::string& line, bool is_own) {
  const auto is_ascii = [](unsigned char c) { return c < 0x80; };
  return plain_line(line) == line && (is_own || std::ranges::all_of(line, is_ascii));
}

std::string caveat_for(const RecordedCommand& command) {
  std::vector<std::string> sentences;
  if (!command.is_own) {
    sentences.emplace_back(
        "This capture was made elsewhere, so read its command before you run it. Its absolute paths were cut "
        "to their last names.");
  } else if (command.folder.empty()) {
    sentences.emplace_back("The folder that the command ran in is gone.");
  }
  if (has(command.line, kSecretMark))
    sentences.push_back(
        fmt::format("What looked like a secret was not recorded, and is shown as {}.", kSecretMark));
  return join(sentences, " ");
}

}  // namespace

bool RecordedCommand::is_complete() const { return !line.empty() && !has(line, kSecretMark); }

std::vector<std::string> shell_words(const std::string& line) { return {"/bin/sh", "-c", line}; }

std::string shell_line(const std::vector<std::string>& words) {
  if (words.size() == 3 && words == shell_words(words[2])) return words[2];
  std::vector<std::string> quoted(words.size());
  std::ranges::transform(words, quoted.begin(), shell_quoted);
  // A shell would take it for an assignment.
  if (!words.empty() && quoted[0] == words[0] && has(words[0], "=")) quoted[0] = "'" + words[0] + "'";
  return join(quoted, " ");
}

void record_command(const std::string& capture, const std::vector<std::string>& words, int steps) {
  const std::string line = without_secrets(shell_line(words));
  if (!is_shown_as_it_is(line, true) || std::ssize(line) > kCommandLength.most) return;
  std::random_device random;
  nlohmann::json record{{"version", kCommandVersion},
                        {"id", fmt::format("{:08x}{:08x}{:08x}", random(), random(), random())},
                        {"command", without_absolute_paths(line)},
                        {"steps", steps}};
  const std::string shared = record_text(record);
  write_file_atomically(std::filesystem::path(capture) / kCommandFile, shared, FileUse::Private);
  std::error_code gone;
  const std::string folder = std::filesystem::current_path(gone);
  record["command"] = line;
  record["folder"] = is_shown_as_it_is(folder, true) ? folder : "";
  if (const auto own = own_record_of(shared); !own.empty()) write_private_file(own, record_text(record));
}

RecordedCommand parse_recorded_command(std::string_view text, bool is_own) {
  check_json_limits(text, kCommandFile);
  RecordedCommand command{.is_own = is_own};
  try {
    const nlohmann::json record = nlohmann::json::parse(text);
    if (record.at("version") != kCommandVersion) throw UserError("another version of Fusescope wrote it");
    command.line = record.at("command").get<std::string>();
    command.steps = static_cast<int>(std::clamp(record.value("steps", 0.0), 0.0, kMostRecordedSteps));
    if (is_own) command.folder = record.value("folder", "");
  } catch (const nlohmann::json::exception&) {
    throw UserError(fmt::format("{} is damaged", kCommandFile));
  }
  kCommandLength.check(command.line.size());
  if (trim(command.line).empty()) throw UserError("it is empty");
  if (!is_shown_as_it_is(command.line, is_own))
    throw UserError("it has characters that cannot be shown as they are");
  if (std::error_code gone; !std::filesystem::is_directory(command.folder, gone)) command.folder.clear();
  command.caveat = caveat_for(command);
  return command;
}

RecordedCommand read_recorded_command(const std::string& capture) {
  const std::filesystem::path file = std::filesystem::path(capture) / kCommandFile;
  std::error_code missing;
  if (!std::filesystem::is_regular_file(file, missing)) return {.caveat = "The capture records no command."};
  try {
    const std::string shared = read_content(file, kCommandBytes);
    const std::filesystem::path own = own_record_of(shared);
    const bool is_own = std::filesystem::is_regular_file(own, missing);
    return parse_recorded_command(is_own ? read_content(own, kCommandBytes) : shared, is_own);
  } catch (const UserError& error) {
    return {.caveat = fmt::format("The capture's command is not offered: {}.", error.what())};
  }
}

}  // namespace fusescope
