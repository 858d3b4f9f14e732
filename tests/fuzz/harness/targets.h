#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Each parser as a function of bytes, for libFuzzer and for the tests that replay what it found.
namespace fusescope::fuzz {

/// What an input is made of, which says how to mutate it.
enum class Syntax : std::uint8_t { Text, Protobuf, Bytes };

using Seeds = std::vector<std::string>;

struct FuzzTarget {
  std::string_view name;
  Syntax syntax;
  /// May throw UserError. Any other exception is a fault.
  void (*feed)(std::string_view input);
  /// Small inputs that it accepts.
  Seeds (*seeds)();
};

std::span<const FuzzTarget> targets();

/// Whether the parser took the input without a UserError.
bool accepts(const FuzzTarget& target, std::string_view input);

/// Stands between the files of an input that has several.
inline constexpr char kNextFile = '\f';

// graphs.cpp
void feed_graph(std::string_view input);
void feed_pt2_json(std::string_view input);
Seeds fx_seeds();
Seeds onnx_seeds();
Seeds pt2_zip_seeds();
Seeds pt2_json_seeds();

// debug_folder.cpp
void feed_debug_folder(std::string_view input);
Seeds debug_folder_seeds();

// traces.cpp
void feed_trace(std::string_view input);
Seeds trace_seeds();

// saved_files.cpp
void feed_safetensors(std::string_view input);
void feed_schedule(std::string_view input);
void feed_command(std::string_view input);
void feed_sweep(std::string_view input);
Seeds safetensors_seeds();
Seeds schedule_seeds();
Seeds command_seeds();
Seeds sweep_seeds();

// messages.cpp
void feed_protocol(std::string_view input);
Seeds protocol_seeds();

}  // namespace fusescope::fuzz
