#include "engine/import/import.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "engine/import/fx/reader.h"
#include "engine/support/error.h"

namespace fusescope {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};

std::string read_content(const std::string& path) {
  const auto failure = [&] {
    return UserError(
        fmt::format("{}: cannot read the graph: {}", path, std::generic_category().message(errno)));
  };
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) throw failure();
  // Far more than any dump, so that a checkpoint opened by mistake does not fill the memory.
  constexpr std::size_t kMaxBytes = std::size_t{1} << 29;
  std::string content;
  std::array<char, 1 << 16> block{};
  while (std::feof(file.get()) == 0) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw failure();
    if (content.size() > kMaxBytes)
      throw UserError(path, 1, "the file is over 512 MiB, too large for a graph");
  }
  return content;
}

}  // namespace

Graph load_graph(const std::string& path) { return parse_graph(read_content(path), path); }

Graph parse_graph(std::string_view content, const std::string& file) { return fx::read_graph(content, file); }

}  // namespace fusescope
