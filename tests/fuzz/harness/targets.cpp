#include "tests/fuzz/harness/targets.h"

#include "engine/support/error.h"

namespace fusescope::fuzz {
namespace {

constexpr FuzzTarget kTargets[]{
    {"fx", Syntax::Text, feed_graph, fx_seeds},
    {"onnx", Syntax::Protobuf, feed_graph, onnx_seeds},
    {"pt2_zip", Syntax::Bytes, feed_graph, pt2_zip_seeds},
    {"pt2_json", Syntax::Text, feed_pt2_json, pt2_json_seeds},
    {"inductor", Syntax::Text, feed_debug_folder, debug_folder_seeds},
    {"trace", Syntax::Text, feed_trace, trace_seeds},
    {"safetensors", Syntax::Text, feed_safetensors, safetensors_seeds},
    {"schedule", Syntax::Text, feed_schedule, schedule_seeds},
    {"command", Syntax::Text, feed_command, command_seeds},
    {"sweep", Syntax::Text, feed_sweep, sweep_seeds},
    {"protocol", Syntax::Bytes, feed_protocol, protocol_seeds},
};

}  // namespace

std::span<const FuzzTarget> targets() { return kTargets; }

bool accepts(const FuzzTarget& target, std::string_view input) {
  try {
    target.feed(input);
    return true;
  } catch (const UserError&) {
    return false;
  }
}

}  // namespace fusescope::fuzz
