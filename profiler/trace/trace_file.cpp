#include "profiler/trace/trace_file.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "engine/support/limits.h"

namespace fusescope::trace {
namespace {

constexpr unsigned kChunkBytes = 1 << 18;

gzFile open_trace(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    throw UserError(fmt::format("{}: {}", path, error ? error.message() : "it is not a regular file"));
  gzFile file = gzopen(path.c_str(), "rbe");
  if (file == nullptr) throw UserError(fmt::format("{}: {}", path, std::generic_category().message(errno)));
  return file;
}

}  // namespace

TraceFile::TraceFile(std::string path)
    : path_(std::move(path)), file_(open_trace(path_), gzclose), chunk_(kChunkBytes) {}

int TraceFile::line() const {
  return static_cast<int>(
      std::min<std::int64_t>(INT_MAX, 1 + earlier_lines_ + std::count(eback(), gptr(), '\n')));
}

TraceFile::int_type TraceFile::underflow() {
  earlier_lines_ += std::count(eback(), egptr(), '\n');
  const int size = gzread(file_.get(), chunk_.data(), kChunkBytes);
  setg(chunk_.data(), chunk_.data(), chunk_.data() + std::max(size, 0));
  if (size < 0) throw UserError(path_, line(), "the trace is damaged: its gzip data cannot be read");
  limits::kTraceValueBytes.check(bytes_ - value_start_, path_, line());
  bytes_ += size;
  limits::kTraceBytes.check(bytes_, path_, line());
  has_ended_ = size == 0;
  return has_ended_ ? traits_type::eof() : traits_type::to_int_type(chunk_[0]);
}

}  // namespace fusescope::trace
