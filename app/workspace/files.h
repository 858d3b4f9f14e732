#pragma once

#include <string>
#include <string_view>

// Whole files. Failures are UserErrors that name the file and the cause.
namespace fusescope {

/// Text, such as a schedule or a sweep.
std::string read_file(const std::string& path);
/// Tensors, which may be far larger.
std::string read_data_file(const std::string& path);

/// After a crash or a full disk, the file has either its old content or the new, never a part of one.
void write_file_atomically(const std::string& path, std::string_view content);

/// Throws if writing to `output` would destroy `input`, which the message calls `role`.
void refuse_to_overwrite(const std::string& output, const std::string& input, std::string_view role);

}  // namespace fusescope
