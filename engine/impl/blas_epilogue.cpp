#include "engine/impl/blas_epilogue.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace fusescope {
namespace {

/// The coefficient of each power of x and of t, the tanh of GELU's cubic in x.
using Polynomial = std::map<std::pair<int, int>, double>;

constexpr int kHighestPower = 4;

Polynomial sum_of(Polynomial a, const Polynomial& b, double sign = 1) {
  for (const auto& [powers, factor] : b) a[powers] += sign * factor;
  return a;
}

Polynomial product_of(const Polynomial& a, const Polynomial& b) {
  Polynomial all;
  for (const auto& [left, first] : a) {
    for (const auto& [right, second] : b)
      all[{left.first + right.first, left.second + right.second}] += first * second;
  }
  return all;
}

/// To within the rounding of f32 constants.
bool are_equal(const Polynomial& a, const Polynomial& b) {
  return std::ranges::equal(a, b, [](const auto& left, const auto& right) {
    return left.first == right.first &&
           std::abs(left.second - right.second) <= 0x1p-22 * std::abs(right.second);
  });
}

class EpilogueMatcher {
 public:
  EpilogueMatcher(const Body& body, NodeId product, std::int64_t columns)
      : body_(body), product_(product), columns_(columns) {}

  std::optional<BlasEpilogue> match() && {
    const std::vector<ValueId> live = live_values(body_);
    if (!std::ranges::all_of(live, [&](ValueId id) { return add_terms(id); })) return std::nullopt;
    for (const ValueId id : live) {
      if (auto polynomial = polynomial_of(id)) polynomials_[id] = std::move(*polynomial);
    }
    std::map<Activation, NodeId> results;
    for (const StoreOp& store : body_.stores) {
      const std::optional<Activation> activation = activation_of(unrounded(store.value));
      if (!activation || !results.emplace(*activation, store.slot.node).second) return std::nullopt;
    }
    std::tie(found_.activation, found_.result) = *results.rbegin();
    if (results.size() == 1) return found_;
    // The library keeps only a bit of what comes before a ReLU.
    if (results.contains(Activation::Relu)) return std::nullopt;
    found_.before_activation = results.at(Activation::None);
    return found_;
  }

 private:
  bool is(ValueId id, Pointwise op) const {
    return body_.values[id].kind == ValueKind::Apply && body_.values[id].op == op;
  }

  bool passes_on(ValueId id) const {
    const DType dtype = body_.values[id].dtype;
    return (is(id, Pointwise::Copy) || is(id, Pointwise::Cast)) && is_float(dtype) && !is_fp8(dtype);
  }

  /// A store rounds in any case.
  ValueId unrounded(ValueId stored) const {
    return passes_on(stored) ? body_.values[stored].arguments[0] : stored;
  }

  bool add_load(ValueId id) {
    const Value& load = body_.values[id];
    terms_[id] = {load.slot.node};
    loaded_.insert(load.slot.node);
    if (load.slot.node == product_) return true;
    const Index own = Index::variable(Variable::Column, body_.columns);
    std::optional<NodeId>& role = load.index == own % columns_ && !found_.bias ? found_.bias : found_.addend;
    const bool fits =
        !role && load.mask.empty() && !load.as_bits && (&role == &found_.bias || load.index == own);
    role = load.slot.node;
    return fits && found_.bias != found_.addend;
  }

  /// Notes which tensors the value is the plain sum of. False if the library could not compute it.
  bool add_terms(ValueId id) {
    const Value& value = body_.values[id];
    if (value.kind == ValueKind::Load) return add_load(id);
    if (value.kind != ValueKind::Apply) return value.kind == ValueKind::Literal;
    const auto is_stored = [&](const StoreOp& store) { return store.value == id; };
    const auto reads_it = [&](const Value& other) { return std::ranges::count(other.arguments, id) > 0; };
    if (value.rounds &&
        (std::ranges::none_of(body_.stores, is_stored) || std::ranges::any_of(body_.values, reads_it)))
      return false;
    if (!passes_on(id) && !is(id, Pointwise::Add)) return true;
    std::multiset<NodeId> terms;
    for (const ValueId argument : value.arguments) {
      if (!terms_.contains(argument)) return true;
      terms.insert(terms_[argument].begin(), terms_[argument].end());
    }
    terms_[id] = std::move(terms);
    return true;
  }

  std::optional<Polynomial> polynomial_of(ValueId id) const {
    const Value& value = body_.values[id];
    if (const auto terms = terms_.find(id);
        terms != terms_.end() && std::ranges::equal(terms->second, loaded_))
      return Polynomial{{{1, 0}, 1}};
    if (value.kind == ValueKind::Literal)
      return Polynomial{
          {{0, 0}, std::visit([](auto number) { return static_cast<double>(number); }, value.literal)}};
    std::vector<Polynomial> x;
    for (const ValueId argument : value.arguments) {
      const auto found = polynomials_.find(argument);
      if (found == polynomials_.end() || found->second.rbegin()->first.first > kHighestPower ||
          found->second.size() > kHighestPower)
        return std::nullopt;
      x.push_back(found->second);
    }
    if (value.kind != ValueKind::Apply || !is_float(value.dtype)) return std::nullopt;
    return passes_on(id) ? x[0] : applied(value.op, x);
  }

  static std::optional<Polynomial> applied(Pointwise op, const std::vector<Polynomial>& x) {
    constexpr double kSlope = 0.7978845608028654;  // sqrt(2 / pi)
    switch (op) {
      case Pointwise::Add: return sum_of(x[0], x[1]);
      case Pointwise::Sub: return sum_of(x[0], x[1], -1);
      case Pointwise::Mul: return product_of(x[0], x[1]);
      case Pointwise::Fma: return sum_of(product_of(x[0], x[1]), x[2]);
      case Pointwise::Square: return product_of(x[0], x[0]);
      case Pointwise::Cube: return product_of(product_of(x[0], x[0]), x[0]);
      case Pointwise::Tanh:
        if (are_equal(x[0], {{{1, 0}, kSlope}, {{3, 0}, kSlope * 0.044715}})) return Polynomial{{{0, 1}, 1}};
        return std::nullopt;
      default: return std::nullopt;
    }
  }

  bool has_polynomial(ValueId id, const Polynomial& wanted) const {
    return polynomials_.contains(id) && are_equal(polynomials_.at(id), wanted);
  }

  std::optional<Activation> activation_of(ValueId id) const {
    const Polynomial x{{{1, 0}, 1}};
    const std::vector<ValueId>& arguments = body_.values[id].arguments;
    if (has_polynomial(id, x)) return Activation::None;
    if (has_polynomial(id, {{{1, 0}, 0.5}, {{1, 1}, 0.5}})) return Activation::TanhGelu;
    const bool rectifies = is(id, Pointwise::Relu) ||
                           (is(id, Pointwise::Maximum) && has_polynomial(arguments[1], {{{0, 0}, 0}}));
    return rectifies && has_polynomial(arguments[0], x) ? std::optional(Activation::Relu) : std::nullopt;
  }

  const Body& body_;
  const NodeId product_;
  const std::int64_t columns_;
  BlasEpilogue found_;
  std::set<NodeId> loaded_;
  std::map<ValueId, std::multiset<NodeId>> terms_;
  std::map<ValueId, Polynomial> polynomials_;
};

}  // namespace

std::optional<BlasEpilogue> as_blas_epilogue(const Body& body, NodeId product, std::int64_t columns) {
  return EpilogueMatcher(body, product, columns).match();
}

}  // namespace fusescope
