#include "engine/import/aten/flex_attention.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "engine/support/numbers.h"

namespace fusescope::aten {
namespace {

constexpr double kHiddenScore = -std::numeric_limits<double>::infinity();

/// Where the arguments are that follow the tensors. The backward has a joint graph after the score's.
struct FlexPositions {
  std::size_t score_mod;
  std::size_t block_mask;  ///< Then the scale, the options, and what the two subgraphs capture.
};

class FlexAttention {
 public:
  FlexAttention(Importer& importer, const OpCall& op, const ScoreMod::Make& make, const ReadSubgraph& read,
                FlexPositions positions)
      : importer_(importer),
        op_(op),
        make_(make),
        read_(read),
        at_(positions),
        query_(type_at(0)),
        key_(type_at(1)),
        value_(type_at(2)),
        scores_{query_.shape[0], query_.shape[1], query_.shape[2], key_.shape[2]},
        mod_(importer, scores_) {
    if (query_.shape[1] % key_.shape[1] != 0 || key_.shape[1] != value_.shape[1]) throw Unsupported();
  }

  Value forward() {
    const Value scores = modified_scores();
    const Value maximum = step("max", "amax", {scores, list_of({3}), {true}});
    const Value is_hidden = step("hidden", "eq", {maximum, {kHiddenScore}});
    const Value offset = step("offset", "masked_fill", {maximum, is_hidden, {0.0}});
    const Value weights = step("exp", "exp", {step("shifted", "sub", {scores, offset})});
    const Value sum = step("sum", "sum", {weights, list_of({3}), {true}});
    const Value values = grouped_product("values", rounded("weights", weights), argument(2));
    const Value divisor = step("divisor", "masked_fill", {sum, is_hidden, {1.0}});
    const Value log_sum = step("log_sum_exp", "add", {step("log", "log", {sum}), maximum});
    return {Value::List{item(0, step("normalized", "div", {values, divisor}), query_.dtype),
                        row_item(1, log_sum), row_item(2, maximum)}};
  }

  Value backward() {
    const Value scores = modified_scores();
    const Value log_sum = as_column("log_sum_exp", argument(4), std::numbers::ln2);
    const Value is_hidden = step("hidden", "eq", {log_sum, {kHiddenScore}});
    const Value offset = step("offset", "masked_fill", {log_sum, is_hidden, {0.0}});
    const Value weights = step("exp", "exp", {step("shifted", "sub", {scores, offset})});
    const Value grad = argument(5).is_none() ? step("grad_out", "zeros_like", {argument(3)}) : argument(5);
    const Value::List joint =
        joint_gradients(step("grad_modified", "mul", {centred_gradient(grad), weights}));
    const Value scaled = step("grad_scaled", "mul", {joint[0], argument(at_.block_mask + 1)});
    const Value of_products =
        rounded("grad_scores", step("grad_visible", "where", {visible_, scaled, {0.0}}));
    return {
        Value::List{item(0, grouped_product("grad_query", of_products, argument(1)), query_.dtype),
                    item(1, by_key("grad_key", of_products, argument(0), key_), key_.dtype),
                    item(2, by_key("grad_value", rounded("weights", weights), grad, value_), value_.dtype),
                    captured_gradients(joint)}};
  }

 private:
  Value argument(std::size_t position) const {
    if (position >= op_.arguments.size() || !op_.arguments[position].keyword.empty()) throw Unsupported();
    return op_.arguments[position];
  }

  Value::List list_at(std::size_t position) const {
    if (position >= op_.arguments.size()) return {};
    const Value::List* list = op_.arguments[position].as<Value::List>();
    if (!list) throw Unsupported();
    return *list;
  }

  TensorType type_of(const Value& value) const {
    const std::optional<TensorType> type = importer_.type_of(value);
    if (!type || importer_.stands_in(value)) throw Unsupported();
    return *type;
  }

  TensorType type_at(std::size_t position) const {
    TensorType type = type_of(argument(position));
    if (type.shape.size() != 4 || element_count(type) == 0 || !is_float(type.dtype) || is_fp8(type.dtype))
      throw Unsupported();
    return type;
  }

  Value step(std::string_view role, std::string_view op, Value::List arguments,
             const std::optional<StatedType>& stated = {}) {
    Call call = op_.call;
    call.name += fmt::format(".{}", role);
    const bool takes_axes = op == "sum";
    OpCall made =
        op_call(std::move(call), fmt::format("aten.{}.{}", op, takes_axes ? "dim_IntList" : "default"),
                std::move(arguments));
    made.stated = stated;
    return make_(std::move(made));
  }

  Value converted(std::string_view role, const Value& x, DType dtype,
                  const std::optional<StatedType>& stated = {}) {
    return step(role, "_to_copy", {x, {dtype, "dtype"}}, stated);
  }

  Value rounded(std::string_view role, const Value& x) {
    return step(role, "_to_copy",
                {x, {query_.dtype, "dtype"}, {Word{"torch.contiguous_format"}, "memory_format"}});
  }

  // The heads that share a key become rows of one matrix, so that keys and values are never repeated.
  Value folded(const std::string& role, const Value& x) {
    const Shape shape = type_of(x).shape;
    if (shape.size() != 4) throw Unsupported();
    const std::int64_t heads = key_.shape[1];
    return step(role, "reshape", {x, list_of({shape[0], heads, shape[1] / heads * shape[2], shape[3]})});
  }

  Value transposed(const std::string& role, const Value& x) {
    return step(role, "permute", {x, list_of({0, 1, 3, 2})});
  }

  Value wide_product(std::string_view role, const Value& left, const Value& right) {
    return step(role, "matmul", {left, right, {compute_type(query_.dtype), "out_dtype"}});
  }

  Value grouped_product(const std::string& role, const Value& left, const Value& right) {
    const Value product = wide_product(role, folded(role + "_rows", left), right);
    return step(role + "_heads", "reshape",
                {product, list_of({scores_[0], scores_[1], scores_[2], type_of(right).shape[3]})});
  }

  // left^T right, summed over the heads and the batch that share `operand`.
  Value by_key(const std::string& role, const Value& left, const Value& right, const TensorType& operand) {
    const Value columns = transposed(role + "_columns", folded(role + "_left", left));
    Value product = wide_product(role, columns, folded(role + "_right", right));
    if (operand.shape[0] == scores_[0]) return product;
    return step(role + "_batch", "sum", {product, list_of({0}), {true}});
  }

  Value positions(std::size_t axis) {
    constexpr std::array<std::string_view, 4> kRoles{"batch", "head", "row", "column"};
    Shape shape(scores_.size(), 1);
    shape[axis] = scores_[axis];
    const Value all = step(kRoles[axis], "arange", {{scores_[axis]}, {DType::I32, "dtype"}});
    return step(fmt::format("{}_axis", kRoles[axis]), "reshape", {all, list_of(shape)});
  }

  // The subgraph's parameters are `first`, the four positions, `last`, and what it captures.
  Value run(const Value& graph, std::string_view role, Value::List first, const Value::List& last,
            const Value::List& captured) {
    first.insert(first.end(), positions_.begin(), positions_.end());
    first.insert(first.end(), last.begin(), last.end());
    for (const Value& tensor : first) mod_.add_varying(tensor);
    first.insert(first.end(), captured.begin(), captured.end());
    return read_(graph, fmt::format("{}.{}.", op_.call.name, role), first, mod_);
  }

  Value only_result(const Value& returned) const {
    const Value::List* list = returned.as<Value::List>();
    const Value& result = list != nullptr && list->size() == 1 ? list->front() : returned;
    if (type_of(result).shape.size() != (mod_.varies(result) ? scores_.size() : 0)) throw Unsupported();
    return result;
  }

  // Whether each score lies in a block that its row of blocks lists. `sides` are a block's rows and columns.
  Value listed(const std::string& role, const Value& counts, const Value& lists, const Shape& sides) {
    const Shape shape = type_of(lists).shape;
    if (shape.size() != 4 || shape[2] * sides[0] < scores_[2]) throw Unsupported();
    const std::int64_t across = ceil_div(scores_[3], sides[1]);
    const TensorId* counted = counts.as<TensorId>();
    if (counted == nullptr || lists.as<TensorId>() == nullptr) throw Unsupported();
    // Other seeds would hide nearly every score, and leave the check nothing to compare.
    importer_.seed_between(*counted, role == "full" ? 0 : 1, std::max<std::int64_t>(shape[3], 1));
    importer_.seed_between(*lists.as<TensorId>(), 0, across - 1);
    const auto part = [&](std::string_view name, std::string_view op, Value::List arguments) {
      return step(fmt::format("{}_{}", role, name), op, std::move(arguments));
    };
    const Value slots = part("slots", "arange", {{shape[3]}});
    const Value is_used =
        part("used", "lt", {slots, part("counts", "unsqueeze", {counts, {std::int64_t{3}}})});
    const Value named = part("named", "where", {is_used, lists, {std::int64_t{-1}}});
    const Value matches =
        part("matches", "eq",
             {part("each", "unsqueeze", {named, {std::int64_t{4}}}), part("columns", "arange", {{across}})});
    Value all = part("blocks", "any", {matches, {std::int64_t{3}}});
    all = part("corners", "reshape", {all, list_of({shape[0], shape[1], shape[2], 1, across, 1})});
    all =
        part("filled", "expand", {all, list_of({shape[0], shape[1], shape[2], sides[0], across, sides[1]})});
    all = part("matrix", "reshape",
               {all, list_of({shape[0], shape[1], shape[2] * sides[0], across * sides[1]})});
    all = part("rows", "slice", {all, {std::int64_t{2}}, {std::int64_t{0}}, {scores_[2]}});
    return part("scores", "slice", {all, {std::int64_t{3}}, {std::int64_t{0}}, {scores_[3]}});
  }

  // PyTorch's kernels visit only the listed blocks, and ask the mask's subgraph only about those that are not
  // listed as full. The mask has lengths, then the lists, and last a block's sides and that subgraph.
  Value visible_scores(const Value::List& block_mask) {
    const auto first =
        std::ranges::find_if(block_mask, [](const Value& item) { return item.as<TensorId>() != nullptr; });
    if (block_mask.end() - first < 7) throw Unsupported();
    Shape sides;
    for (const std::size_t axis : {2, 3}) {
      const std::int64_t* side = block_mask[block_mask.size() - 5 + axis].as<std::int64_t>();
      if (side == nullptr || *side < 1) throw Unsupported();
      sides.push_back(std::min(*side, scores_[axis]));
    }
    const Value wanted = only_result(run(block_mask.back(), "mask_mod", {}, {}, list_at(at_.block_mask + 4)));
    Value partly = step("partly", "logical_and", {listed("partial", first[0], first[1], sides), wanted});
    if (first[2].is_none()) return partly;
    return step("visible", "logical_or", {partly, listed("full", first[2], first[3], sides)});
  }

  Value modified_scores() {
    for (std::size_t axis = 0; axis < scores_.size(); ++axis) positions_.push_back(positions(axis));
    const Value products = grouped_product("scores", argument(0), transposed("key_columns", argument(1)));
    scaled_ = step("scaled", "mul", {products, argument(at_.block_mask + 1)});
    const Value modified =
        only_result(run(argument(at_.score_mod), "score_mod", {scaled_}, {}, list_at(at_.block_mask + 3)));
    visible_ = visible_scores(list_at(at_.block_mask));
    const Value each = step("modified", "expand",
                            {converted("wide", modified, compute_type(query_.dtype)), list_of(scores_)});
    return step("masked", "where", {visible_, each, {kHiddenScore}});
  }

  Value as_column(const std::string& role, const Value& rows, double factor) {
    return step(role, "mul", {step(role + "_column", "unsqueeze", {rows, {std::int64_t{3}}}), {factor}});
  }

  // The gradient of the weights, less what the softmax takes from each of a row.
  Value centred_gradient(const Value& grad) {
    const Value of_weights = grouped_product("grad_weights", grad, transposed("value_columns", argument(2)));
    const Value terms =
        step("terms", "mul", {converted("wide_grad", grad, compute_type(query_.dtype)), argument(3)});
    Value expected = step("expected", "sum", {terms, list_of({3}), {true}});
    if (!argument(6).is_none())
      expected = step("expected_less", "sub",
                      {expected, as_column("grad_log_sum", argument(6), std::numbers::log2e)});
    return step("centred", "sub", {of_weights, expected});
  }

  // Of the score, of the four positions, and of each captured tensor.
  Value::List joint_gradients(const Value& of_modified) {
    const Value returned =
        run(argument(at_.score_mod + 1), "joint", {scaled_}, {of_modified}, list_at(at_.block_mask + 3));
    const Value::List* gradients = returned.as<Value::List>();
    if (!gradients || gradients->empty() || !mod_.varies(gradients->front())) throw Unsupported();
    return *gradients;
  }

  Value captured_gradients(const Value::List& joint) {
    const Value::List captured = list_at(at_.block_mask + 3);
    const std::size_t first = 1 + scores_.size();
    Value::List gradients(captured.size());
    for (std::size_t i = 0; i < captured.size() && first + i < joint.size(); ++i) {
      Value gradient = joint[first + i];
      if (gradient.is_none()) continue;
      const std::string role = fmt::format("grad_captured_{}", i);
      if (mod_.varies(gradient)) gradient = step(role + "_sum", "sum", {gradient, list_of({0, 1, 2, 3})});
      gradients[i] = converted(role, gradient, type_of(captured[i]).dtype);
    }
    return {std::move(gradients)};
  }

  // It takes the type and the layout that the file states.
  Value item(std::int64_t position, const Value& x, DType dtype) {
    const auto used = op_.used_items.find(position);
    std::optional<StatedType> stated;
    if (used != op_.used_items.end() && used->second) stated = StatedType{*used->second, true};
    const Value made =
        converted(fmt::format("result_{}", position), x, stated ? stated->type.dtype : dtype, stated);
    const TensorId tensor = std::get<TensorId>(made.held);
    return {Result{tensor, importer_.node_of(tensor)}};
  }

  // The op's logarithms have the base 2.
  Value row_item(std::int64_t position, const Value& column) {
    const Value rows = step(fmt::format("rows_{}", position), "reshape",
                            {column, list_of({scores_[0], scores_[1], scores_[2]})});
    return item(position, step(fmt::format("base_2_{}", position), "mul", {rows, {std::numbers::log2e}}),
                compute_type(query_.dtype));
  }

  Importer& importer_;
  const OpCall& op_;
  const ScoreMod::Make& make_;
  const ReadSubgraph& read_;
  const FlexPositions at_;
  const TensorType query_;
  const TensorType key_;
  const TensorType value_;
  const Shape scores_;
  ScoreMod mod_;
  Value::List positions_;
  Value scaled_;   ///< The scores that the subgraph is given.
  Value visible_;  ///< Those that the block mask lets through.
};

}  // namespace

std::optional<Value> flex_attention(Importer& importer, const OpCall& op, const ScoreMod::Make& make,
                                    const ReadSubgraph& read) {
  const bool is_backward = op.call.target == "higher_order.flex_attention_backward";
  if (!is_backward && op.call.target != "higher_order.flex_attention") return std::nullopt;
  try {
    FlexAttention call(importer, op, make, read, is_backward ? FlexPositions{7, 9} : FlexPositions{3, 4});
    Value results = is_backward ? call.backward() : call.forward();
    importer.note(
        "flex_attention is run as matmuls around a softmax, with a score buffer and with no blocks skipped: "
        "its time and memory do not compare with PyTorch's");
    return results;
  } catch (const Unsupported&) {  // the steps so far are unused
    return std::nullopt;
  }
}

}  // namespace fusescope::aten
