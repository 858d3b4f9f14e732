#include "engine/import/fx/python_calls.h"

#include <algorithm>
#include <map>
#include <span>

#include "engine/graph/layout.h"
#include "engine/import/python/scalars.h"
#include "engine/import/python/syntax.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::fx {
namespace {

using aten::OpCall;
using aten::Value;

void set_op(OpCall& call, std::string_view op) {
  call.call.target = fmt::format("aten.{}{}", op, op.find('.') == std::string_view::npos ? ".default" : "");
}

std::size_t positional_count(const Value::List& arguments) {
  return std::ranges::count_if(arguments, [](const Value& value) { return value.keyword.empty(); });
}

bool has_keyword(const Value::List& arguments, std::string_view keyword) {
  return std::ranges::count(arguments, keyword, &Value::keyword) > 0;
}

// One that has no DType is known by its spelling.
bool is_dtype(const Value& value) { return value.as<DType>() || value.word().starts_with("torch."); }

// x.view(2, 3) is x.view([2, 3]).
void gather_into_list(Value::List& arguments, std::size_t first) {
  const std::size_t end = positional_count(arguments);
  if (end <= first || (end == first + 1 && arguments[first].as<Value::List>())) return;
  const auto from = arguments.begin() + static_cast<std::ptrdiff_t>(first);
  const auto to = arguments.begin() + static_cast<std::ptrdiff_t>(end);
  Value list{Value::List(from, to)};
  arguments.insert(arguments.erase(from, to), std::move(list));
}

/// A function whose parameters are not its op's.
struct Signature {
  std::string_view functions;
  std::string_view parameters;
  std::string_view op;      ///< Empty when it has the function's name.
  std::string_view passed;  ///< The parameters that the op takes, in its order.
};

// torch.nn.functional. Its functions that are not here are opaque.
constexpr Signature kFunctionals[]{
    {"relu relu6 silu mish hardsigmoid hardswish sigmoid tanh selu", "input inplace", "", "input"},
    {"leaky_relu", "input negative_slope inplace", "", "input negative_slope"},
    {"elu celu", "input alpha inplace", "", "input alpha"},
    {"hardtanh", "input min_val max_val inplace", "", "input min_val max_val"},
    {"glu", "input dim", "", "input dim"},
    {"softmax log_softmax", "input dim _stacklevel dtype", "", "input dim dtype"},
    {"dropout alpha_dropout feature_alpha_dropout", "input p training inplace", "", "input p training"},
    {"dropout1d dropout2d dropout3d", "input p training inplace", "feature_dropout", "input p training"},
    {"embedding", "input weight padding_idx max_norm norm_type scale_grad_by_freq sparse", "",
     "weight input"},
    {"layer_norm", "input normalized_shape weight bias eps", "", "input normalized_shape weight bias eps"},
    {"rms_norm", "input normalized_shape weight eps", "", "input normalized_shape weight eps"},
    {"group_norm", "input num_groups weight bias eps", "", "input num_groups weight bias eps"},
    {"batch_norm", "input running_mean running_var weight bias training momentum eps", "",
     "input weight bias running_mean running_var training momentum eps"},
    {"max_pool1d max_pool2d max_pool3d", "input kernel_size stride padding dilation ceil_mode return_indices",
     "", "input kernel_size stride padding dilation ceil_mode return_indices"},
    {"adaptive_avg_pool2d adaptive_avg_pool3d", "input output_size", "", "input output_size"},
    {"pad", "input pad mode value", "", "input pad mode value"},
    {"cross_entropy", "input target weight size_average ignore_index reduce reduction label_smoothing",
     "cross_entropy_loss", "input target weight reduction ignore_index label_smoothing"},
    {"nll_loss", "input target weight size_average ignore_index reduce reduction", "nll_loss_nd",
     "input target weight reduction ignore_index"},
    {"mse_loss l1_loss", "input target size_average reduce reduction weight", "", "input target reduction"},
};

// Functions of torch.nn.functional that are the built-in ones themselves.
constexpr std::string_view kBuiltInFunctionals =
    "linear gelu softplus scaled_dot_product_attention one_hot conv1d conv2d conv3d "
    "conv_transpose1d conv_transpose2d conv_transpose3d conv_tbc "
    "avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d";

// size_average and reduce are deprecated, but they override `reduction`.
void apply_legacy_reduction(std::map<std::string, Value>& given) {
  const bool* averages = given["size_average"].as<bool>();
  const bool* reduces = given["reduce"].as<bool>();
  if (averages != nullptr || reduces != nullptr)
    given["reduction"] = {aten::Word{averages && !*averages ? "sum" : "mean"}};
  if (reduces && !*reduces) given["reduction"] = {aten::Word{"none"}};
}

void rearrange(const Signature& signature, std::string op, OpCall& call) {
  const std::vector<std::string> parameters = split(signature.parameters, ' ');
  std::map<std::string, Value> given;
  const bool is_dropout = has(op, "dropout");
  if (is_dropout) given = {{"p", {0.5}}, {"training", {!has(op, "alpha")}}};
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const Value& argument = call.arguments[i];
    given[argument.keyword.empty() && i < parameters.size() ? parameters[i] : argument.keyword] = {
        argument.held};
  }
  // Outside training the probability does not matter, and Dynamo may have made it a run-time number.
  if (const bool* trains = given["training"].as<bool>(); is_dropout && trains && !*trains) given["p"] = {0.0};
  apply_legacy_reduction(given);
  if (const aten::Word* reduction = given["reduction"].as<aten::Word>())
    given["reduction"] = {std::int64_t{reduction->text == "none" ? 0 : reduction->text == "mean" ? 1 : 2}};
  // It renormalises the weight, or weighs the elements, which the op does not.
  if (!given["max_norm"].is_none() || (is_among(op, "mse_loss l1_loss") && !given["weight"].is_none()))
    return;
  if (!signature.op.empty()) op = signature.op;
  const bool* in_place = given["inplace"].as<bool>();
  set_op(call, in_place && *in_place ? op + '_' : op);
  call.arguments.clear();
  for (const std::string& name : split(signature.passed, ' ')) call.arguments.push_back(given[name]);
}

std::optional<DType> dtype_of_method(std::string_view name) {
  if (name == "byte") return DType::U8;
  if (name == "char") return DType::I8;
  if (!is_among(name, "float half bfloat16 double long int short bool")) return std::nullopt;
  return std::get<DType>(builtin(fmt::format("torch.{}", name)).value_or(Value{}).held);
}

// x.to takes a dtype, a device or another tensor, in several orders.
void translate_conversion(aten::Importer& importer, std::string_view name, OpCall& call) {
  Value::List arguments{call.arguments[0], {}};
  if (const std::optional<DType> dtype = dtype_of_method(name)) arguments[1] = {*dtype};
  for (const Value& argument : std::span(call.arguments).subspan(1)) {
    if (argument.keyword == "copy" || argument.keyword == "memory_format") {
      arguments.push_back(argument);
    } else if (const std::optional<TensorType> other = importer.type_of(argument)) {
      arguments[1] = {other->dtype};
    } else if (is_dtype(argument) && argument.word() != "torch.device") {
      arguments[1] = {argument.held};
    }
  }
  call.arguments = std::move(arguments);
  set_op(call, "to.dtype");
}

// The op of an operator, by its name in the module `operator` or as a special method.
std::string operator_op(std::string_view name, Value::List& arguments) {
  while (name.starts_with('_')) name.remove_prefix(1);
  while (name.ends_with('_')) name.remove_suffix(1);
  if (!op_of_operator(name).empty()) return std::string(op_of_operator(name));

  // "iadd" works in place, and "radd" has its operands the other way round.
  std::string op(name.empty() ? "" : op_of_operator(name.substr(1)));
  if (!op.empty() && name[0] == 'i' && !arguments.empty())
    return arguments[0].as<aten::TensorId>() ? op + '_' : op;
  if (op.empty() || name[0] != 'r' || arguments.size() != 2) return std::string(name);
  std::swap(arguments[0], arguments[1]);
  return op;
}

// Python picks an overload by the arguments, and has other names for some parameters.
std::string choose_overload(std::string op, bool is_method, Value::List& arguments) {
  if (is_among(op, "view reshape permute expand repeat flip tile new_zeros new_ones new_empty")) {
    gather_into_list(arguments, 1);
  }
  if (is_among(op, "zeros ones empty rand randn")) gather_into_list(arguments, 0);
  if (is_among(op, "meshgrid block_diag broadcast_tensors cartesian_prod")) gather_into_list(arguments, 0);
  if (op.starts_with("atleast_") && positional_count(arguments) > 1) gather_into_list(arguments, 0);
  if (op == "einsum") gather_into_list(arguments, 1);
  const std::size_t positional = positional_count(arguments);
  const bool has_dim = positional > 1 || has_keyword(arguments, "dim");
  if (is_among(op, "max min") && has_dim)
    return op + (positional > 1 && arguments[1].as<aten::TensorId>() ? ".other" : ".dim");
  if (is_among(op, "var std var_mean std_mean")) {
    if (positional == 2 && arguments[1].as<bool>()) return op;
    return op + (positional > 2 || has_keyword(arguments, "unbiased") ? ".dim" : ".correction");
  }
  if (op == "where" && arguments.size() == 3) {
    if (is_method) std::swap(arguments[0], arguments[1]);
    return "where.self";
  }
  if (op == "arange") return positional == 1 && !has_keyword(arguments, "step") ? op : "arange.start_step";
  if (is_among(op, "clamp_min clamp_max clamp_min_ clamp_max_") && arguments.size() == 2)
    arguments[1].keyword.clear();
  return op;
}

void translate_tensor_function(symbolic::Numbers& numbers, std::string_view name, bool is_method,
                               OpCall& call) {
  Value::List& arguments = call.arguments;
  for (Value& argument : arguments) {
    if (argument.keyword == "axis") argument.keyword = "dim";
    if (argument.keyword == "keepdims") argument.keyword = "keepdim";
    if (argument.keyword == "split_size_or_sections") argument.keyword = "split_size";
  }
  if (arguments.empty()) return set_op(call, name);
  if (arguments[0].keyword == "input") arguments[0].keyword.clear();
  if (is_among(name, "as_tensor asarray") && arguments[0].as<aten::TensorId>())
    return translate_conversion(numbers.importer(), name, call);
  if (is_among(name, "tensor as_tensor")) return translate_literal(numbers, call);
  if (is_method && name == "T") return set_op(call, "numpy_T");
  if (is_method && (is_among(name, "to type cpu cuda") || dtype_of_method(name)))
    return translate_conversion(numbers.importer(), name, call);
  if (is_among(name, "data requires_grad_ _get_data_attr")) {
    arguments.resize(1);
    return set_op(call, name == "requires_grad_" ? "alias" : "detach");
  }
  if (name == "view" && arguments.size() == 2 && is_dtype(arguments[1])) return set_op(call, "view.dtype");
  set_op(call, choose_overload(std::string(name), is_method, arguments));
}

// For a function of torch's own. Its `inplace` comes last, if it is given by position.
std::optional<std::vector<std::size_t>> written_by(std::string_view name, const Value::List& arguments) {
  if (is_among(name, "embedding embedding_bag instance_norm"))
    return std::nullopt;  // they update other operands
  const bool takes_inplace = has(name, "dropout") || is_among(name, "rrelu threshold");
  std::vector<std::size_t> written;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Value& argument = arguments[i];
    const bool is_flag =
        argument.keyword == "inplace" || (takes_inplace && i >= 3 && i + 1 == arguments.size());
    if (argument.keyword == "out") written.push_back(i);
    if (is_flag && argument.as<bool>() && *argument.as<bool>()) written.push_back(0);
  }
  if (name.ends_with('_') && !arguments.empty()) written = {0};
  return written;
}

}  // namespace

bool has_no_effect(std::string_view function) {
  constexpr std::string_view kStarts[]{"torch.ops.profiler.",
                                       "torch.ops.inductor.resize_storage_bytes_",
                                       "torch._C._set_",
                                       "torch._C._log_api",
                                       "torch._C._autograd._saved_tensors_hooks",
                                       "torch.autograd.grad_mode._",
                                       "torch.autograd.function.FunctionCtx",
                                       "self._guards_fn",
                                       "_guards_fn"};
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return function.starts_with(start); });
}

std::optional<Value> ask_type(symbolic::Numbers& numbers, std::string_view function,
                              const Value::List& arguments) {
  aten::Importer& importer = numbers.importer();
  constexpr std::string_view kSymbolicOp = "torch.ops.aten.sym_";
  std::string_view question = last_part(function);
  if (function.starts_with(kSymbolicOp)) {
    question = function.substr(kSymbolicOp.size());
    question = question.substr(0, question.find('.'));
  }
  constexpr std::string_view kQuestions =
      "size shape stride numel nelement dim ndim ndimension len dtype device storage_offset element_size "
      "is_contiguous is_floating_point layout is_cpu is_cuda is_meta is_xpu is_mps is_sparse is_nested "
      "requires_grad";
  if (arguments.empty() || !is_among(question, kQuestions)) return std::nullopt;
  if (function.starts_with("torch.ops.") && !function.starts_with(kSymbolicOp)) return std::nullopt;
  if (const auto* list = arguments[0].as<Value::List>(); list && question == "len")
    return Value{std::ssize(*list)};
  const std::optional<TensorType> type = importer.type_of(arguments[0]);
  if (!type) return std::nullopt;
  const aten::Layout layout = importer.layout_of(arguments[0]).value_or(aten::Layout{.type = *type});

  if (is_among(question, "size shape stride len")) {
    const Shape& all = question == "stride" ? layout.type.strides : type->shape;
    const Value given =
        arguments.size() > 1 ? numbers.constant(arguments[1], symbolic::SymbolUse::Position) : Value{};
    const std::int64_t* axis = given.as<std::int64_t>();
    if (!axis && question != "len") return aten::list_of(all);
    if (all.empty()) throw UserError("the tensor has no axes");
    return Value{all[normalized_axis(axis ? *axis : 0, all.size())]};
  }
  if (is_among(question, "numel nelement")) return Value{element_count(*type)};
  if (question == "dtype") return Value{type->dtype};
  if (question == "device") return Value{aten::Word{"device"}};
  if (question == "storage_offset") return Value{layout.offset / size_of(type->dtype)};
  if (question == "element_size") return Value{std::int64_t{size_of(type->dtype)}};
  if (question == "is_contiguous")  // of another memory format, it is not known
    return arguments.size() == 1 ? std::optional(Value{is_row_major(layout.type)}) : std::nullopt;
  if (question == "is_floating_point") return Value{is_float(type->dtype)};
  if (is_among(question, "dim ndim ndimension")) return Value{std::ssize(type->shape)};
  return Value{aten::Word{std::string(question)}};  // a plan does not depend on it
}

void translate(symbolic::Numbers& numbers, std::string_view function, OpCall& call) {
  const std::string_view name = last_part(function);
  const std::string_view module = function.substr(0, function.size() - name.size());
  const bool is_method = module == kMethodPrefix;

  call.call.target = fmt::format("python.{}", name);
  if (function == kGetItem || function == kSetItem) return translate_indexing(numbers, call);
  if (function == "torch.normal") {  // its first argument is the mean, unlike that of aten.normal
    call.written = written_by(name, call.arguments);
    return;
  }

  if (is_among(module, "operator. _operator.") || (is_method && name.starts_with("__"))) {
    set_op(call, operator_op(name, call.arguments));
  } else if (module == "torch.nn.functional." && !is_among(name, kBuiltInFunctionals)) {
    const auto* signature = std::ranges::find_if(
        kFunctionals, [&](const Signature& each) { return is_among(name, each.functions); });
    if (signature != std::end(kFunctionals)) rearrange(*signature, std::string(name), call);
  } else if (is_among(module, "torch.linalg. torch.special.")) {
    set_op(call, fmt::format("{}_{}", module.substr(6, module.size() - 7), name));
  } else if (is_method || is_among(function, "abs torch._refs.tensor") || module.starts_with("torch._C.") ||
             is_among(module, "torch. torch.functional. torch.nn.functional. torch._VF.")) {
    translate_tensor_function(numbers, name, is_method, call);
  }
  if (call.call.target.starts_with("python.") && is_among(module, "torch. torch.nn.functional. torch.fft."))
    call.written = written_by(name, call.arguments);
}

}  // namespace fusescope::fx
