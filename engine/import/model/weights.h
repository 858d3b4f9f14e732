#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/graph/graph.h"

// A graph holds small constants itself, and only says where large weights lie. It therefore stays cheap to
// copy, hash and send, and the weights are read once, by whoever runs it.

namespace fusescope {

inline constexpr std::int64_t kMaxInlineBytes = 1024;

/// The start of a file as it is now. Absent if `path` is not a regular file.
std::optional<InputData> data_in_file(const std::string& path);

/// The same, if that is where `content` came from, and not a pipe or memory.
std::optional<InputData> data_in_source(const std::string& path, std::string_view content);

/// The storage of an input of this type. Throws UserError if its file has changed or cannot be read.
std::string read_input_data(const InputData& data, const TensorType& type);

/// A line that stands for `content` in a store.
std::string model_identity(std::string_view format, std::string_view content);

}  // namespace fusescope
