#include "engine/import/read_content.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "engine/support/error.h"

namespace fusescope {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};

}  // namespace

std::string read_content(const std::string& path) {
  const auto failure = [&] {
    return UserError(fmt::format("{}: cannot read it: {}", path, std::generic_category().message(errno)));
  };
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) throw failure();
  if (std::error_code unknown; std::filesystem::is_character_file(path, unknown))
    throw UserError(path + ": it is a device, not a file");
  // The limit of an ONNX file, so that a checkpoint opened by mistake does not fill the memory.
  constexpr std::size_t kMaxBytes = std::size_t{1} << 31;
  std::string content;
  std::array<char, 1 << 16> block{};
  while (std::feof(file.get()) == 0) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw failure();
    if (content.size() > kMaxBytes) throw UserError(path, 1, "the file is over 2 GiB, too large for a graph");
  }
  return content;
}

}  // namespace fusescope
