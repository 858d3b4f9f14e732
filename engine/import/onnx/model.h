#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/import/onnx/element_type.h"

/// An ONNX file as plain structs, so that only model.cpp needs protobuf.
namespace fusescope::onnx {

/// A number, or a name or an expression of names, which is empty if the file says nothing.
using Dimension = std::variant<std::int64_t, std::string>;

struct DeclaredType {
  std::string_view container;  ///< "a sequence", "an optional" and so on. Empty for a tensor.
  const ElementType* element = &element_type(0);
  std::optional<std::vector<Dimension>> shape;
};

/// An initializer, or the value of an attribute.
struct Constant {
  const ElementType* type = &element_type(0);
  Shape shape;
  std::optional<InputData> data;  ///< Absent if the type has no DType, or its external file is missing.
};

struct Body;

/// One number is held as a list of one.
struct Attribute {
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  std::string text;
  std::vector<std::string> texts;
  std::optional<Constant> tensor;
  std::shared_ptr<const Body> body;
  std::string reference;  ///< In a function: the caller's attribute that this stands for.
};
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Operation {
  std::string domain;  ///< Empty for ONNX's own.
  std::string op;
  std::string overload;
  std::vector<std::string> inputs;  ///< One that is left out has an empty name.
  std::vector<std::string> outputs;
  Attributes attributes;
  SourceLine source;
  std::string module;
};

/// A graph, a branch or a function.
struct Body {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Operation> operations;
  std::map<std::string, Constant> initializers;
  std::map<std::string, DeclaredType> types;
  Attributes defaults;     ///< Of a function's attributes.
  std::int64_t opset = 0;  ///< 0 where it is that of the enclosing body.
};

struct Model {
  Body graph;
  std::map<std::string, Body> functions;   ///< By function_key.
  std::vector<std::string> data_files;     ///< The absolute path of each external file that is there.
  std::vector<std::string> missing_files;  ///< As the model names them.
};

std::string function_key(std::string_view domain, std::string_view name, std::string_view overload);

/// `file` says where the external data is. Throws UserError with the cause alone.
Model parse_model(std::string_view content, const std::string& file);

}  // namespace fusescope::onnx
