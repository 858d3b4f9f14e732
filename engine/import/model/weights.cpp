#include "engine/import/model/weights.h"

#include <xxhash.h>

#include <chrono>
#include <filesystem>
#include <fstream>

#include "engine/import/model/archive.h"
#include "engine/support/error.h"

namespace fusescope {
namespace {

std::string read_span(const InputData& data, std::int64_t bytes) {
  const std::optional<InputData> now = data_in_file(data.file);
  if (!now || now->file != data.file || now->modified != data.modified) {
    throw UserError("it has changed since the model was opened; open the model again");
  }
  if (!data.member.empty()) return Archive::in_file(data.file).read(data.member, data.offset, bytes);
  std::string content(bytes, '\0');
  std::ifstream file(data.file, std::ios::binary);
  if (!file.seekg(data.offset).read(content.data(), bytes)) throw UserError("cannot read the weights in it");
  return content;
}

}  // namespace

std::optional<InputData> data_in_file(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path real = std::filesystem::canonical(path, failure);
  if (failure || !std::filesystem::is_regular_file(real, failure)) return std::nullopt;
  const std::chrono::nanoseconds time = std::filesystem::last_write_time(real, failure).time_since_epoch();
  return InputData{.file = real, .modified = time.count()};
}

std::optional<InputData> data_in_source(const std::string& path, std::string_view content) {
  std::error_code failure;
  return std::filesystem::file_size(path, failure) == content.size() ? data_in_file(path) : std::nullopt;
}

std::string read_input_data(const InputData& data, const TensorType& type) {
  std::string bytes = data.bytes;
  try {
    if (!data.file.empty()) bytes = read_span(data, storage_bytes(type));
  } catch (const UserError& error) {
    throw UserError(fmt::format("{}: {}", data.file, error.what()));
  }
  ensure(std::ssize(bytes) == storage_bytes(type), "{} cannot be held in {} bytes", to_string(type),
         bytes.size());
  if (type.dtype == DType::Bool) {  // kernels rely on 0 and 1
    for (char& byte : bytes) byte = static_cast<char>(byte != 0);
  }
  return bytes;
}

std::string model_identity(std::string_view format, std::string_view content) {
  const XXH128_hash_t hash = XXH3_128bits(content.data(), content.size());
  return fmt::format("# {} model, XXH128 {:016x}{:016x}", format, hash.high64, hash.low64);
}

}  // namespace fusescope
