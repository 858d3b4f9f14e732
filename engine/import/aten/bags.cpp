// Histograms, and embedding bags with their gradients.

#include <algorithm>
#include <cmath>

#include "engine/import/aten/picks.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

// With few bins, atomic additions would queue for the same addresses, so each bin looks at every element.
NodeId bin_totals(GraphBuilder& b, const Term& bin, const Term& weights, std::int64_t bins, DType dtype) {
  constexpr std::int64_t kMostComparedBins = 512;
  if (bins > kMostComparedBins)
    return summed_at(b, b.expand(weights.to(dtype), b.shape(bin.node())), 0, bin.node(), bins);
  const Term is_own = bin.apply(Pointwise::Eq, b.unsqueeze(b.iota(b.dtype(bin.node()), bins), 1));
  return is_own.where(weights, false).reduce(Reduction::Sum, {1}, false, dtype).node();
}

// Equal limits stand for those of the data, which are moved apart if they are equal too.
std::pair<Term, Term> histogram_limits(GraphBuilder& b, const Term& x, const Arguments& a) {
  const double low = a.real("min", 0);
  const double high = a.real("max", 0);
  if (!std::isfinite(low) || !std::isfinite(high) || low > high)
    throw UserError(fmt::format("its limits, {} and {}, must be finite and in order", low, high));
  const DType dtype = b.dtype(x.node());
  if (low < high) return {{b, b.full(dtype, {}, low)}, {b, b.full(dtype, {}, high)}};
  const Term least = x.reduce(Reduction::Min, {0});
  const Term most = x.reduce(Reduction::Max, {0});
  const Term margin(b, least.apply(Pointwise::Eq, most).to(dtype));
  return {least - margin, most + margin};
}

Results histc(GraphBuilder& b, const Arguments& a) {
  using enum Pointwise;
  const DType dtype = b.dtype(a.tensor());
  const std::int64_t bins = a.integer("bins", 100);
  if (bins < 1) throw UserError("it needs at least one bin");
  check_shape({bins});
  const std::int64_t count = element_count(b.shape(a.tensor()));
  if (count == 0) return b.full(dtype, {bins}, false);
  const Term x(b, b.cast(flattened(b, a.tensor()), is_float(dtype) ? compute_type(dtype) : DType::I64));
  const auto [low, high] = histogram_limits(b, x, a);
  const Term is_over_low = x.apply(Ge, low);
  const Term is_inside = x.apply(Le, high).apply(LogicalAnd, is_over_low);
  const Term span = high - low;
  const Term place = (is_inside.where(x - low, false) * bins).apply(is_float(dtype) ? Div : TruncDiv, span);
  // The limits themselves move to the middle of their bins, where the check is sure of them.
  const Term inner = is_float(dtype) ? place.clamp(0.5, static_cast<double>(bins) - 0.5) : place;
  const Term bin = Term(b, inner.to(counting_type(bins))).clamp(false, bins - 1);
  return b.cast(bin_totals(b, bin, is_inside, bins, counting_type(count)), dtype);
}

// Its size depends on the data, so it is the one that the file states, or else minlength.
Results bincount(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  if (b.rank(x) != 1 || is_float(b.dtype(x))) throw UserError("it needs a vector of integers");
  const std::int64_t bins = a.stated() ? element_count(*a.stated()) : a.integer("minlength", 0);
  if (bins <= 0 && b.shape(x)[0] > 0) throw Unsupported();
  const Term weights(b,
                     a.has("weights") ? tensor_like(b, a, "weights", "self") : b.full(DType::I32, {}, true));
  const DType sum_type = b.dtype(weights.node()) == DType::F32 ? DType::F32 : DType::F64;
  const DType dtype = a.has("weights") ? sum_type : DType::I64;
  if (b.shape(x)[0] == 0) return b.full(a.stated() ? a.stated()->dtype : dtype, {bins}, false);
  b.note(fmt::format("bincount is planned for values below {}. A larger one stops its kernel.", bins));
  const Term bin(b, checked_index(b, b.cast(x, DType::I64), bins));
  return b.cast(bin_totals(b, bin, weights, bins, a.has("weights") ? dtype : counting_type(b.shape(x)[0])),
                dtype);
}

enum class BagMode : std::uint8_t { Sum, Mean, Max };

BagMode bag_mode(const Arguments& a) {
  const std::int64_t mode = a.integer("mode", 0);
  if (mode < 0 || mode > 2) throw UserError("its mode must be 0 (sum), 1 (mean) or 2 (max)");
  if (mode != 0 && a.has("per_sample_weights")) throw UserError("only a sum takes per_sample_weights");
  return static_cast<BagMode>(mode);
}

NodeId index_vector(const GraphBuilder& b, const Arguments& a, std::string_view name) {
  const NodeId x = a.tensor(name);
  if (b.rank(x) != 1 || (b.dtype(x) != DType::I64 && b.dtype(x) != DType::I32))
    throw UserError(fmt::format("its {} must be a vector of i64 or i32, not {}", name, to_string(b.type(x))));
  return x;
}

NodeId float_matrix(const GraphBuilder& b, const Arguments& a, std::string_view name) {
  const NodeId x = a.tensor(name);
  if (b.rank(x) != 2 || !is_float(b.dtype(x)))
    throw UserError(fmt::format("its {} must be a matrix of floats, not {}", name, to_string(b.type(x))));
  return x;
}

Term as_column(GraphBuilder& b, NodeId vector) { return {b, b.unsqueeze(vector, 1)}; }

// The length of every bag, if the offsets are an arange. That is how a matrix of indices arrives.
std::optional<std::int64_t> even_length(const Graph& graph, NodeId offsets, std::int64_t entries,
                                        std::int64_t bags) {
  const Node& node = graph[offsets];
  const bool is_even =
      node.op == Op::Iota && node.start == 0 && entries % bags == 0 && node.step == entries / bags;
  return is_even ? std::optional(node.step) : std::nullopt;
}

// Tables often share their offsets, and then one search serves them all.
std::optional<NodeId> earlier_search(const Graph& graph, NodeId offsets, std::int64_t entries,
                                     std::int64_t bags) {
  std::optional<CallId> searcher;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    if (node.op == Op::Slice && node.inputs[0] == offsets && node.type.shape[0] == bags - 1 &&
        node.name.ends_with("#ends"))
      searcher = node.call;
    if (searcher && node.call == searcher && node.name.ends_with("#bags") && node.type.shape[0] == entries)
      return id;
  }
  return std::nullopt;
}

// The bag of each entry of the indices.
NodeId bags_of_entries(GraphBuilder& b, NodeId offsets, std::int64_t entries, std::int64_t bags) {
  if (const auto length = even_length(b.graph(), offsets, entries, bags))
    return b.reshape(b.expand(b.unsqueeze(b.iota(counting_type(bags), bags), 1), {bags, *length}), {entries});
  if (bags == 1) return b.full(DType::I32, {entries}, false);
  if (const auto earlier = earlier_search(b.graph(), offsets, entries, bags)) return *earlier;
  const NodeId ends = b.with_role(b.slice(offsets, 0, 1, bags - 1), "ends");
  return b.with_role(sorted_position(b, ends, b.iota(b.dtype(offsets), entries), true), "bags");
}

// `otherwise` in place of the values of entries that name padding_idx. They have one row for each entry.
Term without_padding(GraphBuilder& b, const Arguments& a, const Term& values, const Operand& otherwise) {
  const std::int64_t padding = a.integer("padding_idx", -1);
  if (padding < 0) return values;
  return as_column(b, a.tensor("indices")).apply(Pointwise::Eq, padding).where(otherwise, values);
}

Term weighted(GraphBuilder& b, const Arguments& a, const Term& rows) {
  if (!a.has("per_sample_weights")) return rows;
  return rows * as_column(b, tensor_like(b, a, "per_sample_weights", "indices"));
}

/// Reduces the entries of each bag. There is at least one bag and one entry.
class Bags {
 public:
  Bags(GraphBuilder& b, NodeId offsets, std::int64_t entries, std::int64_t count)
      : b_(b),
        offsets_(offsets),
        entries_(entries),
        count_(count),
        length_(even_length(b.graph(), offsets, entries, count)),
        of_entries_(bags_of_entries(b, offsets, entries, count)) {}

  NodeId of_entries() const { return of_entries_; }

  Term sizes() const {
    if (length_) return {b_, b_.full(b_.dtype(offsets_), {count_}, *length_)};
    const NodeId starts = b_.slice(offsets_, 0, 0, count_);
    const NodeId later = b_.slice(offsets_, 0, 1, count_ - 1);
    return Term(b_, b_.cat({later, b_.full(b_.dtype(offsets_), {1}, entries_)}, 0)) - starts;
  }

  /// `rows` has one for each entry. An empty bag gets `identity`.
  Term reduced(Reduction reduction, const Term& rows, const Operand& identity) const {
    const TensorType type = b_.type(rows.node());
    if (length_)
      return Term(b_, b_.reshape(rows.node(), {count_, *length_, type.shape[1]}))
          .reduce(reduction, {1}, false);
    const NodeId base = b_.full(type.dtype, {count_, type.shape[1]}, identity);
    const NodeId index = b_.expand(b_.unsqueeze(of_entries_, 1), type.shape);
    return {b_, scattered(b_, base, 0, index, rows.node(), reduction)};
  }

 private:
  GraphBuilder& b_;
  NodeId offsets_;
  std::int64_t entries_;
  std::int64_t count_;
  std::optional<std::int64_t> length_;
  NodeId of_entries_;
};

/// The results of _embedding_bag. The last three are for its gradient.
struct BagResults {
  NodeId output{};
  NodeId offset2bag{};
  NodeId sizes{};
  std::optional<NodeId> max_indices;
};

// The row of the table that each maximum first came from.
NodeId rows_of_maxima(GraphBuilder& b, const Bags& bags, NodeId indices, const Term& rows,
                      const Term& maxima) {
  const std::int64_t last = b.shape(indices)[0] - 1;
  const Term is_maximum = rows.apply(Pointwise::Eq, take(b, maxima.node(), 0, bags.of_entries()));
  const Term entry = is_maximum.where(as_column(b, b.iota(counting_type(last), last + 1)), last);
  return take(b, indices, 0, bags.reduced(Reduction::Min, entry, last).node());
}

BagResults filled_bags(GraphBuilder& b, const Arguments& a, const Bags& bags) {
  const NodeId indices = a.tensor("indices");
  const Term rows = weighted(b, a, wide(b, take(b, a.tensor("weight"), 0, indices)));
  Term sizes = as_column(b, bags.sizes().node());
  if (a.integer("padding_idx", -1) >= 0) {
    const Term ones(b, b.full(b.dtype(sizes.node()), {b.shape(indices)[0], 1}, true));
    sizes = bags.reduced(Reduction::Sum, without_padding(b, a, ones, false), false);
  }
  BagResults results{.offset2bag = bags.of_entries(), .sizes = flattened(b, sizes.node())};
  if (bag_mode(a) != BagMode::Max) {
    const Term sums = bags.reduced(Reduction::Sum, without_padding(b, a, rows, false), false);
    results.output =
        (bag_mode(a) == BagMode::Sum ? sums : sums / sizes.apply(Pointwise::Maximum, true)).node();
    return results;
  }
  const Term counted = without_padding(b, a, rows, -kInfinity);
  const Term maxima = bags.reduced(Reduction::Max, counted, -kInfinity);
  const Term is_filled = sizes > std::int64_t{0};
  results.output = is_filled.where(maxima, false).node();
  results.max_indices = is_filled.where(rows_of_maxima(b, bags, indices, counted, maxima), false).node();
  return results;
}

// A GPU and a CPU differ in what they keep for the gradient. The stated shapes tell which the graph is for. A
// CPU may leave offset2bag empty, has no sizes for a sum, and repeats its sizes as max_indices.
Tuple as_stated(GraphBuilder& b, const Arguments& a, const BagResults& results) {
  const std::optional<TensorType> indices = stated_item(a, 3);
  const std::optional<TensorType> entries = stated_item(a, 1);
  const bool is_cpu = (!results.max_indices && indices && element_count(*indices) > 0) ||
                      (entries && entries->shape != b.shape(results.offset2bag));
  const NodeId sizes = is_cpu && bag_mode(a) == BagMode::Sum
                           ? b.full(DType::I64, b.shape(results.sizes), false)
                           : results.sizes;
  const auto vector_item = [&](std::int64_t item, NodeId x, std::int64_t length) {
    const std::optional<TensorType> stated = stated_item(a, item);
    if (stated) length = element_count(*stated);
    const std::int64_t kept = std::min(length, b.shape(x)[0]);
    const DType dtype =
        stated ? stated->dtype : promote_types(b.dtype(a.tensor("indices")), b.dtype(a.tensor("offsets")));
    return b.copy(b.cast(zero_padded(b, b.slice(x, 0, 0, kept), 0, 0, length - kept), dtype));
  };
  const NodeId offset2bag = vector_item(1, results.offset2bag, b.shape(results.offset2bag)[0]);
  return {b.cast(results.output, b.dtype(a.tensor("weight"))), offset2bag,
          vector_item(2, sizes, b.shape(a.tensor("offsets"))[0]),
          results.max_indices ? b.cast(*results.max_indices, b.dtype(offset2bag)) : vector_item(3, sizes, 0)};
}

Results embedding_bag(GraphBuilder& b, const Arguments& a) {
  const NodeId table = float_matrix(b, a, "weight");
  const NodeId offsets = index_vector(b, a, "offsets");
  const std::int64_t entries = b.shape(index_vector(b, a, "indices"))[0];
  const std::int64_t count = b.shape(offsets)[0] - (a.flag("include_last_offset") ? 1 : 0);
  if (count < 0) throw UserError("include_last_offset needs an offset");
  if (count > 0 && entries > 0) return as_stated(b, a, filled_bags(b, a, {b, offsets, entries, count}));
  const Shape shape{count, b.shape(table)[1]};
  BagResults empty{b.full(b.dtype(table), shape, false), b.full(DType::I64, {entries}, false),
                   b.full(DType::I64, {count}, false)};
  if (bag_mode(a) == BagMode::Max) empty.max_indices = b.full(DType::I64, shape, false);
  return as_stated(b, a, empty);
}

// The composite op's padding_idx may count from the end.
Results composite_embedding_bag(GraphBuilder& b, const Arguments& a) {
  if (a.integer("padding_idx", 0) < 0) throw Unsupported();
  return embedding_bag(b, a);
}

// offset2bag, which is found again where the forward call left it empty.
NodeId given_bags(GraphBuilder& b, const Arguments& a) {
  const std::int64_t entries = b.shape(index_vector(b, a, "indices"))[0];
  const NodeId given = index_vector(b, a, "offset2bag");
  if (b.shape(given)[0] == entries) return given;
  return bags_of_entries(b, index_vector(b, a, "offsets"), entries, b.shape(a.tensor("grad"))[0]);
}

Results embedding_bag_backward(GraphBuilder& b, const Arguments& a) {
  if (a.flag("sparse")) throw Unsupported();
  Term grad(b, float_matrix(b, a, "grad"));
  const TensorType type = b.type(grad.node());
  const NodeId indices = index_vector(b, a, "indices");
  const std::int64_t rows = a.integer("num_weights");
  const NodeId zeros = b.full(type.dtype, {rows, type.shape[1]}, false);
  if (element_count(type) == 0 || b.shape(indices)[0] == 0) return zeros;
  const auto sizes = [&] {
    return as_column(b, b.slice(index_vector(b, a, "bag_size"), 0, 0, type.shape[0]));
  };
  if (bag_mode(a) == BagMode::Max) {
    const Term chosen(b, tensor_like(b, a, "maximum_indices", "grad"));  // a GPU has -1 for an empty bag
    const NodeId shares = (sizes() > std::int64_t{0}).where(grad, false).node();
    return scattered(b, zeros, 0, chosen.apply(Pointwise::Relu).node(), shares, Reduction::Sum);
  }
  if (bag_mode(a) == BagMode::Mean) grad = grad / sizes().apply(Pointwise::Maximum, true);
  Term shares = weighted(b, a, {b, take(b, grad.node(), 0, given_bags(b, a))});
  if (a.flag("scale_grad_by_freq")) {
    const NodeId counts = summed_at(b, b.full(DType::I32, b.shape(indices), true), 0, indices, rows);
    shares = shares / as_column(b, take(b, counts, 0, indices));
  }
  return summed_at(b, without_padding(b, a, shares, false).to(type.dtype), 0, indices, rows);
}

Results sample_weights_backward(GraphBuilder& b, const Arguments& a) {
  const NodeId grad = float_matrix(b, a, "grad");
  const NodeId indices = index_vector(b, a, "indices");
  if (b.shape(grad)[0] == 0 || b.shape(indices)[0] == 0)
    return b.full(b.dtype(grad), b.shape(indices), false);
  const Term rows = wide(b, take(b, float_matrix(b, a, "weight"), 0, indices));
  const Term products = rows * take(b, grad, 0, given_bags(b, a));
  return without_padding(b, a, products, false).reduce(Reduction::Sum, {1}, false).to(b.dtype(grad));
}

// Scales down each named row whose norm is over max_norm.
Results embedding_renorm(GraphBuilder& b, const Arguments& a) {
  const NodeId table = float_matrix(b, a, "self");
  const NodeId indices = counted_from_start(b, flattened(b, a.tensor("indices")), b.shape(table)[0]).node();
  const Term rows = wide(b, take(b, table, 0, indices));
  const Term norms = p_norm(rows, a.real("norm_type"), {1});
  const Term scales = rows.make(Pointwise::Div, {a.real("max_norm"), norms + 1e-7});
  const Term scaled = rows * (norms > a.real("max_norm")).where(scales, 1.0);
  return scattered(b, table, 0, b.expand(b.unsqueeze(indices, 1), b.shape(rows.node())), scaled.node(), {});
}

constexpr std::string_view kBagParameters =
    "weight indices offsets scale_grad_by_freq mode sparse per_sample_weights include_last_offset "
    "padding_idx";

}  // namespace

const OpRows kBagRows{
    {"histc", "self bins min max", histc},
    {"bincount", "self weights minlength", bincount},
    {"_embedding_bag _embedding_bag_forward_only", kBagParameters, embedding_bag},
    {"embedding_bag", kBagParameters, composite_embedding_bag},
    {"embedding_renorm", "self indices max_norm norm_type", embedding_renorm},
    {"_embedding_bag_backward",
     "grad indices offsets offset2bag bag_size maximum_indices num_weights scale_grad_by_freq mode sparse "
     "per_sample_weights padding_idx",
     embedding_bag_backward},
    {"_embedding_bag_dense_backward",
     "grad indices offset2bag bag_size maximum_indices num_weights scale_grad_by_freq mode "
     "per_sample_weights "
     "padding_idx",
     embedding_bag_backward},
    {"_embedding_bag_per_sample_weights_backward", "grad weight indices offsets offset2bag mode padding_idx",
     sample_weights_backward},
};

}  // namespace fusescope::aten
