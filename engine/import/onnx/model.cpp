#include "engine/import/onnx/model.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <later_fields.pb.h>
#include <onnx.pb.h>

#include <tuple>

#include "engine/graph/inference.h"
#include "engine/import/model/module_path.h"
#include "engine/import/model/stack_trace.h"
#include "engine/import/onnx/data_locator.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "engine/support/numbers.h"

namespace fusescope::onnx {
namespace {

namespace proto = ::onnx;
template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

/// Applies the limits to a model's bytes. Parsing takes far longer, and 200 bytes for a node of two.
class LimitChecker {
 public:
  explicit LimitChecker(std::string_view content)
      : stream_(reinterpret_cast<const std::uint8_t*>(content.data()), static_cast<int>(content.size())) {}

  /// It stops at any damage, which the parser then reports.
  void check() { count(Part::Model, -1); }

 private:
  enum class Part : std::uint8_t { Model, Graph, Function, Node, Attribute };
  using Wire = google::protobuf::internal::WireFormatLite;

  static std::optional<Part> part_in(Part outer, int field) {
    constexpr std::tuple<Part, int, Part> kParts[]{
        {Part::Model, proto::ModelProto::kGraphFieldNumber, Part::Graph},
        {Part::Model, proto::ModelProto::kFunctionsFieldNumber, Part::Function},
        {Part::Graph, proto::GraphProto::kNodeFieldNumber, Part::Node},
        {Part::Function, proto::FunctionProto::kNodeFieldNumber, Part::Node},
        {Part::Node, proto::NodeProto::kAttributeFieldNumber, Part::Attribute},
        {Part::Attribute, proto::AttributeProto::kGFieldNumber, Part::Graph}};
    for (const auto& [parent, number, part] : kParts) {
      if (parent == outer && number == field) return part;
    }
    return std::nullopt;
  }

  bool count(Part part, int depth) {
    if (part == Part::Graph) limits::kSubgraphDepth.check(++depth);
    if (part == Part::Node) limits::kCalls.check(++nodes_);
    while (const std::uint32_t tag = stream_.ReadTag()) {
      limits::kValues.check(++fields_);
      const std::optional<Part> inner = part_in(part, Wire::GetTagFieldNumber(tag));
      if (!inner || Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
        if (!Wire::SkipField(&stream_, tag)) return false;
        continue;
      }
      const auto outer_end = stream_.ReadLengthAndPushLimit();
      if (!count(*inner, depth) || !stream_.CheckEntireMessageConsumedAndPopLimit(outer_end)) return false;
    }
    return true;
  }

  google::protobuf::io::CodedInputStream stream_;
  int nodes_ = 0;
  int fields_ = 0;
};

template <typename Later>
Later later_fields(const google::protobuf::MessageLite& message) {
  Later later;
  if (!later.ParseFromString(message.SerializeAsString())) throw UserError("the ONNX model is damaged");
  return later;
}

std::string domain_named(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

std::int64_t own_opset(const Repeated<proto::OperatorSetIdProto>& imports) {
  for (const proto::OperatorSetIdProto& one : imports) {
    if (domain_named(one.domain()).empty()) return one.version();
  }
  return 0;
}

std::string_view container_of(const proto::TypeProto& type) {
  if (type.has_sequence_type()) return "a sequence";
  if (type.has_optional_type()) return "an optional";
  if (type.has_map_type()) return "a map";
  return type.has_sparse_tensor_type() ? "a sparse tensor" : "";
}

DeclaredType declared_type(const proto::TypeProto& declared) {
  const proto::TypeProto::Tensor& tensor = declared.tensor_type();
  DeclaredType type{container_of(declared), &element_type(tensor.elem_type())};
  if (!tensor.has_shape()) return type;
  std::vector<Dimension>& shape = type.shape.emplace();
  for (const auto& dimension : tensor.shape().dim()) {
    const bool is_number = dimension.has_dim_value() && dimension.dim_value() >= 0;
    shape.push_back(is_number ? Dimension(dimension.dim_value()) : dimension.dim_param());
  }
  return type;
}

/// Adds their types to `body`, and returns their names.
std::vector<std::string> declare(const Repeated<proto::ValueInfoProto>& values, Body& body) {
  std::vector<std::string> names;
  for (const proto::ValueInfoProto& value : values) {
    names.push_back(value.name());
    body.types.emplace(value.name(), declared_type(value.type()));
  }
  return names;
}

/// The low `width` bytes of each.
template <typename T>
std::string narrowed(const google::protobuf::RepeatedField<T>& numbers, std::size_t width) {
  std::string bytes;
  for (const T& number : numbers) bytes.append(reinterpret_cast<const char*>(&number), width);
  return bytes;
}

/// The low `bits` bits of each, with no gaps.
std::string bit_stream(const google::protobuf::RepeatedField<std::int32_t>& numbers, int bits) {
  std::string bytes(ceil_div(std::int64_t{numbers.size()} * bits, 8), '\0');
  std::size_t at = 0;
  for (const std::int32_t number : numbers) {
    for (int bit = 0; bit < bits; ++bit, ++at)
      bytes[at / 8] = static_cast<char>(bytes[at / 8] | (number >> bit & 1) << at % 8);
  }
  return bytes;
}

std::string typed_data(const proto::TensorProto& tensor, DType dtype) {
  // Where codes do not fill a byte evenly, each number is one code, and not a byte of them.
  if (const int bits = element_type(tensor.data_type()).packed_bits; bits > 0 && 8 % bits != 0)
    return bit_stream(tensor.int32_data(), bits);
  const std::size_t width = size_of(dtype);
  switch (dtype) {
    case DType::F32: return narrowed(tensor.float_data(), width);
    case DType::F64: return narrowed(tensor.double_data(), width);
    case DType::I64: return narrowed(tensor.int64_data(), width);
    case DType::U32:
    case DType::U64: return narrowed(tensor.uint64_data(), width);
    default: return narrowed(tensor.int32_data(), width);
  }
}

class Converter {
 public:
  explicit Converter(DataLocator& locator) : locator_(locator) {}

  Body graph(const proto::GraphProto& from) {
    Body body;
    body.inputs = declare(from.input(), body);
    body.outputs = declare(from.output(), body);
    declare(from.value_info(), body);
    for (const proto::NodeProto& node : from.node()) body.operations.push_back(operation(node));
    for (const proto::TensorProto& tensor : from.initializer())
      body.initializers[tensor.name()] = constant(tensor);
    for (const proto::SparseTensorProto& sparse : from.sparse_initializer())
      body.initializers[sparse.values().name()] = {};
    return body;
  }

  void add_function(const proto::FunctionProto& from, Model& model) {
    const auto later = later_fields<fusescope_onnx::LaterFunction>(from);
    Body& body = model.functions[function_key(domain_named(from.domain()), from.name(), later.overload())];
    body = {};
    body.inputs.assign(from.input().begin(), from.input().end());
    body.outputs.assign(from.output().begin(), from.output().end());
    declare(later.value_info(), body);
    for (const proto::NodeProto& node : from.node()) body.operations.push_back(operation(node));
    body.defaults = attributes(later.attribute_proto());
    body.opset = own_opset(from.opset_import());
  }

 private:
  Operation operation(const proto::NodeProto& node) {
    const auto later = later_fields<fusescope_onnx::LaterNode>(node);
    Operation made{.domain = domain_named(node.domain()), .op = node.op_type(), .overload = later.overload()};
    made.inputs.assign(node.input().begin(), node.input().end());
    made.outputs.assign(node.output().begin(), node.output().end());
    made.attributes = attributes(node.attribute());
    made.source = source_in_trace(node.doc_string());
    made.module = module_in_node_name(node.name());
    for (const proto::StringStringEntryProto& entry : later.metadata_props()) {
      if (entry.key() == "pkg.torch.onnx.stack_trace") made.source = source_in_trace(entry.value());
      if (entry.key() == "pkg.torch.onnx.name_scopes") made.module = module_in_scopes(entry.value());
    }
    return made;
  }

  Attributes attributes(const Repeated<proto::AttributeProto>& all) {
    Attributes made;
    for (const proto::AttributeProto& from : all) {
      Attribute& to = made[from.name()];
      to.integers.assign(from.ints().begin(), from.ints().end());
      to.reals.assign(from.floats().begin(), from.floats().end());
      // A proto3 writer leaves out a number that is zero.
      if (from.has_i() || from.type() == proto::AttributeProto::INT) to.integers = {from.i()};
      if (from.has_f() || from.type() == proto::AttributeProto::FLOAT) to.reals = {from.f()};
      to.text = from.s();
      to.texts.assign(from.strings().begin(), from.strings().end());
      if (from.has_t()) to.tensor = constant(from.t());
      if (from.has_g()) to.body = std::make_shared<const Body>(graph(from.g()));
      to.reference = from.ref_attr_name();
    }
    return made;
  }

  Constant constant(const proto::TensorProto& tensor) {
    Constant made{&element_type(tensor.data_type()), Shape(tensor.dims().begin(), tensor.dims().end())};
    try {
      check_shape(made.shape);
      if (made.type->dtype) made.data = data(tensor, stored_type(*made.type, made.shape));
      return made;
    } catch (const UserError& error) {
      throw UserError(fmt::format("the tensor '{}': {}", tensor.name(), error.what()));
    }
  }

  std::optional<InputData> data(const proto::TensorProto& tensor, const TensorType& type) {
    if (tensor.data_location() == proto::TensorProto::EXTERNAL) {
      std::map<std::string, std::string> keys;
      for (const proto::StringStringEntryProto& entry : tensor.external_data())
        keys[entry.key()] = entry.value();
      return locator_.external(keys["location"], keys["offset"], keys["length"], type);
    }
    if (!tensor.raw_data().empty()) return locator_.embedded(tensor.raw_data(), type);
    // Typed floats lie in the file as they do in memory. Other numbers are re-coded, so they cannot be found
    // there.
    const bool is_verbatim = type.dtype == DType::F32 || type.dtype == DType::F64;
    const std::string typed = typed_data(tensor, type.dtype);
    return is_verbatim ? locator_.embedded(typed, type) : DataLocator::held(typed, type);
  }

  DataLocator& locator_;
};

}  // namespace

std::string function_key(std::string_view domain, std::string_view name, std::string_view overload) {
  return fmt::format("{} {} {}", domain, name, overload);
}

Model parse_model(std::string_view content, const std::string& file) {
  limits::kOnnxBytes.check(content.size());
  LimitChecker(content).check();
  proto::ModelProto from;
  if (!from.ParseFromArray(content.data(), static_cast<int>(content.size()))) {
    throw UserError("it starts like an ONNX model, but is cut off or damaged");
  }
  if (!from.has_graph()) throw UserError("it starts like an ONNX model, but has no graph");
  DataLocator locator(content, file);
  Converter converter(locator);
  Model model;
  model.graph = converter.graph(from.graph());
  model.graph.opset = own_opset(from.opset_import());
  if (from.opset_import().empty() && from.ir_version() >= 3)
    throw UserError("the model names no opset; is it cut off?");
  for (const proto::FunctionProto& function : from.functions()) converter.add_function(function, model);
  model.data_files.assign(locator.files().begin(), locator.files().end());
  model.missing_files = locator.missing_files();
  return model;
}

}  // namespace fusescope::onnx
