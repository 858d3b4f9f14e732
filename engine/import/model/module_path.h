#pragma once

#include <string>
#include <string_view>

// The nn.Module that made a call, such as "layers.0.mlp". Each gives an empty path if it finds none.
namespace fusescope {

/// From a .pt2's nn_module_stack: "key,path,class" for each module from the outermost, with ";" between.
std::string module_in_stack(std::string_view stack);

/// From the ONNX exporter's name scopes, a list whose last is the op: "['', 'mlp', 'mlp.up', 'linear']".
std::string module_in_scopes(std::string_view scopes);

/// From an ONNX node's name: "/layers.0/mlp/Gemm".
std::string module_in_node_name(std::string_view name);

}  // namespace fusescope
