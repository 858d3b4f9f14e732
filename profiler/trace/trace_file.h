#pragma once

#include <cstdint>
#include <memory>
#include <streambuf>
#include <string>
#include <vector>

struct gzFile_s;

namespace fusescope::trace {

/// A trace's text, unzipped as it is read. Reading throws UserError for a damaged file, or one over a limit.
class TraceFile : public std::streambuf {
 public:
  explicit TraceFile(std::string path);

  /// The parser has finished a value, and so holds none of the text.
  void note_progress() { value_start_ = bytes_; }
  /// Of the next character.
  int line() const;
  bool has_ended() const { return has_ended_; }
  bool is_empty() const { return bytes_ == 0; }

 private:
  int_type underflow() override;

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> chunk_;
  std::int64_t bytes_ = 0;
  std::int64_t value_start_ = 0;
  std::int64_t earlier_lines_ = 0;
  bool has_ended_ = false;
};

}  // namespace fusescope::trace
