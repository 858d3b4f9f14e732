// Shape rules of the ops that are opaque, always or in some of their forms.

#include "engine/import/aten/opaque_types.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <unordered_map>

#include "engine/import/aten/arguments.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope::aten {
namespace shape_rules {
namespace {

/// What a rule sees of a call.
struct Query : Arguments {
  const GraphBuilder& builder;
  std::string_view op;

  TensorType type(std::string_view name = "self") const { return builder.type(tensor(name)); }
  /// The same in a dense buffer of its own.
  TensorType like(std::string_view name = "self") const { return resized(type(name), type(name).shape); }

  static TensorType resized(const TensorType& model, const Shape& shape) {
    check_shape(shape);
    if (shape.size() != model.shape.size()) return contiguous(model.dtype, shape);
    return dense(model.dtype, shape, axis_order(model));
  }

  /// A setting with a value for each of `count` axes, or one for all.
  Shape each_axis(std::string_view name, std::size_t count, const Shape& fallback) const {
    Shape values = has(name) ? integers(name) : Shape();
    if (values.empty()) values = fallback;
    if (values.size() == 1) values.resize(count, values[0]);
    constexpr std::int64_t kLargest = 1 << 18;  // so that no product with a size overflows
    const auto fits = [](std::int64_t value) { return value >= 0 && value <= kLargest; };
    if (values.size() != count || !std::ranges::all_of(values, fits)) throw Unsupported();
    return values;
  }

  /// The 2 of "upsample_nearest2d". The last axes of `self` are those.
  std::size_t spatial_axes() const {
    const std::size_t digit = op.find_first_of("123");
    const std::size_t count = op[digit] - '0';
    if (count > type().shape.size()) throw Unsupported();
    return count;
  }
};

TensorType with_dtype(const TensorType& type, DType dtype) { return {dtype, type.shape, type.strides}; }

std::int64_t size_of_axis(const TensorType& type, std::int64_t axis) {
  if (type.shape.empty()) throw Unsupported();
  return type.shape[normalized_axis(axis, type.shape.size())];
}

OpaqueTypes like_self(const Query& q) { return q.like(); }

OpaqueTypes of_given_size(const Query& q) {
  return Query::resized(contiguous(q.type().dtype, {}), q.integers("size"));
}

OpaqueTypes resample(const Query& q) {
  Shape shape = q.type().shape;
  if (shape.size() < 3 && q.op == "interpolate") throw Unsupported();
  const std::size_t axes = q.op == "interpolate" ? shape.size() - 2 : q.spatial_axes();
  const auto sizes = std::span(shape).last(axes);
  if (q.has("size")) {
    std::ranges::copy(q.each_axis("size", axes, {}), sizes.begin());
    TensorType values = Query::resized(q.type(), shape);
    if (q.flag("return_indices")) return ItemTypes{values, with_dtype(values, DType::I64)};
    return values;
  }
  const Value& scales = q.value("scale_factor");
  const Value::List* list = scales.as<Value::List>();
  for (std::size_t i = 0; i < axes; ++i) {
    const Value& scale = list && i < list->size() ? (*list)[i] : scales;
    const double factor = scale.as<double>() ? *scale.as<double>() : q.real("scale_factor");
    if (!(factor > 0 && factor < 1e5)) throw Unsupported();
    sizes[i] = static_cast<std::int64_t>(static_cast<double>(sizes[i]) * factor);
  }
  return Query::resized(q.type(), shape);
}

OpaqueTypes pad(const Query& q) {
  Shape shape = q.type().shape;
  const std::size_t sides = q.integers("pad").size();
  if (sides > 2 * shape.size()) throw Unsupported();
  const Shape amounts = q.each_axis("pad", sides, {});
  for (std::size_t i = 0; i < sides; ++i) shape[shape.size() - 1 - i / 2] += amounts[i];
  return Query::resized(q.type(), shape);
}

OpaqueTypes grid_sample(const Query& q) {
  Shape shape = q.type("grid").shape;
  if (shape.size() < 3) throw Unsupported();
  shape.pop_back();
  shape.insert(shape.begin() + 1, size_of_axis(q.type(), 1));
  return Query::resized(contiguous(q.type().dtype, {}), shape);
}

OpaqueTypes selection(const Query& q) {
  const TensorType values = Query::resized(q.type(), q.type().shape);
  return ItemTypes{values, with_dtype(values, DType::I64)};
}

OpaqueTypes indices_like_self(const Query& q) { return with_dtype(q.like(), DType::I64); }

OpaqueTypes attention(const Query& q) {
  const TensorType query = q.type("query");
  if (query.shape.size() < 2) throw Unsupported();
  Shape shape = query.shape;
  shape.back() = size_of_axis(q.type("value"), -1);
  TensorType output = Query::resized(query, shape);
  if (q.op == "scaled_dot_product_attention") return output;
  shape.pop_back();
  const bool is_efficient = q.op.ends_with("efficient_attention");
  if (is_efficient) shape.back() = round_up(shape.back(), std::int64_t{32});
  ItemTypes items(9);
  items[0] = output;
  items[1] = contiguous(DType::F32, shape);
  const std::size_t seed = is_efficient ? 2 : 6;
  items[seed] = items[seed + 1] = contiguous(DType::I64, {});
  return items;
}

OpaqueTypes attention_backward(const Query& q) {
  return ItemTypes{q.like("query"), q.like("key"), q.like("value")};
}

OpaqueTypes product(const Query& q) {
  const DType dtype = q.dtype("out_dtype", q.type().dtype);
  return Query::resized(contiguous(dtype, {}), {size_of_axis(q.type(), 0), size_of_axis(q.type("mat2"), 1)});
}

OpaqueTypes all_to_all(const Query& q) {
  Shape shape = q.type().shape;
  if (shape.empty()) throw Unsupported();
  const Shape rows = q.each_axis("output_split_sizes", q.integers("output_split_sizes").size(), {});
  if (!rows.empty()) shape[0] = std::reduce(rows.begin(), rows.end());
  return Query::resized(q.type(), shape);
}

ItemTypes like_each(const Query& q, std::string_view list) {
  ItemTypes items;
  for (const NodeId tensor : q.tensors(list))
    items.emplace_back(Query::resized(q.builder.type(tensor), q.builder.shape(tensor)));
  return items;
}

// None, then the new value of each tensor that the wrapped op writes.
OpaqueTypes auto_functionalized(const Query& q) {
  ItemTypes items = like_each(q, "_all_bases");
  items.insert(items.begin(), std::nullopt);
  return items;
}

OpaqueTypes loop(const Query& q) { return like_each(q, "carried"); }

OpaqueTypes first_like_self(const Query& q) { return ItemTypes{q.like()}; }

struct Rule {
  std::string_view ops;         ///< With spaces between them; '#' stands for 1, 2 and 3.
  std::string_view parameters;  ///< The first ones. Later arguments do not matter.
  OpaqueTypes (*types)(const Query&);
};

constexpr Rule kRules[]{
    {"adaptive_max_pool#d", "self size return_indices", resample},
    {"interpolate upsample_nearest#d _upsample_nearest_exact#d", "self size scale_factor", resample},
    {"upsample_linear#d upsample_bilinear#d upsample_bicubic#d upsample_trilinear#d _upsample_bilinear#d_aa "
     "_upsample_bicubic#d_aa",
     "self size align_corners scale_factor", resample},
    {"pad reflection_pad#d replication_pad#d", "self pad", pad},
    {"grid_sample grid_sampler grid_sampler_#d", "self grid", grid_sample},
    {"bucketize", "self", indices_like_self},
    {"cummax cummin", "self", selection},
    {"normalize alpha_dropout feature_alpha_dropout index_put _unsafe_index_put "
     "index_reduce scatter scatter_add scatter_reduce masked_scatter as_strided_scatter diagonal_scatter "
     "broadcast",
     "self", like_self},
    {"as_strided", "self size", of_given_size},
    {"scaled_dot_product_attention _scaled_dot_product_flash_attention "
     "_scaled_dot_product_efficient_attention "
     "_scaled_dot_product_cudnn_attention _scaled_dot_product_flash_attention_for_cpu flex_attention",
     "query key value", attention},
    {"_scaled_dot_product_flash_attention_backward _scaled_dot_product_efficient_attention_backward "
     "_scaled_dot_product_cudnn_attention_backward _scaled_dot_product_flash_attention_for_cpu_backward",
     "grad_out query key value", attention_backward},
    {"flex_attention_backward", "query key value", attention_backward},
    {"mm", "self mat2 out_dtype", product},
    {"_scaled_mm", "self mat2 scale_a scale_b bias scale_result out_dtype", product},
    {"all_to_all_single", "self output_split_sizes", all_to_all},
    {"multi_head_attention_forward", "self", first_like_self},
    {"while_loop", "condition body carried", loop},
    {"auto_functionalized_v2", "op _all_bases", auto_functionalized},
};

const Rule* find_rule(std::string_view op) {
  static const auto index = [] {
    std::unordered_map<std::string, const Rule*> rules;
    for (const Rule& rule : kRules) {
      for (const char digit : {'1', '2', '3'}) {
        std::string names(rule.ops);
        std::ranges::replace(names, '#', digit);
        for (std::string& name : split(names, ' ')) rules.emplace(std::move(name), &rule);
      }
    }
    return rules;
  }();
  const auto found = index.find(std::string(op));
  return found == index.end() ? nullptr : found->second;
}

Value::List arguments_for(const Rule& rule, const Value::List& given) {
  const std::vector<std::string> parameters = split(rule.parameters, ' ');
  Value::List wanted;
  for (const Value& argument : given) {
    const bool is_wanted = argument.keyword.empty() ? wanted.size() < parameters.size()
                                                    : std::ranges::count(parameters, argument.keyword) > 0;
    if (is_wanted) wanted.push_back(argument);
  }
  return wanted;
}

}  // namespace
}  // namespace shape_rules

OpaqueTypes opaque_types(const GraphBuilder& builder, Tensors& tensors, std::string_view op,
                         const Value::List& arguments) {
  const shape_rules::Rule* rule = shape_rules::find_rule(op);
  if (!rule) return {};
  const Value::List wanted = shape_rules::arguments_for(*rule, arguments);
  const UsedItems none;
  try {
    return rule->types({{rule->parameters, wanted, tensors, none}, builder, op});
  } catch (const Unsupported&) {
    return {};
  } catch (const UserError&) {  // another overload, or another library's op of the same name
    return {};
  }
}

}  // namespace fusescope::aten
