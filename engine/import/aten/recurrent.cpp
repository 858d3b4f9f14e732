// Recurrent layers and their cells. A layer is unrolled, after one product for the inputs of all its steps.

#include <utility>

#include "engine/import/aten/formula.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

constexpr std::int64_t kMostUnrolledSteps = 256;

enum class CellKind : std::uint8_t { Tanh, Relu, Gru, Lstm };

/// Of one layer, in one direction.
struct CellWeights {
  NodeId input{};
  NodeId hidden{};
  std::optional<NodeId> input_bias;
  std::optional<NodeId> hidden_bias;
  std::optional<NodeId> projection;
};

/// The hidden state, then an LSTM's memory.
using CellState = std::vector<NodeId>;

Term gate_terms(GraphBuilder& b, NodeId x, NodeId weight, std::optional<NodeId> bias) {
  if (b.rank(weight) != 2) throw UserError("its weights must be matrices");
  const Term product = wide(b, general_matmul(b, x, b.transpose(weight, 0, 1)));
  return bias ? product + *bias : product;
}

CellState next_state(GraphBuilder& b, CellKind kind, const Term& of_input, const CellState& state,
                     const CellWeights& weights) {
  using enum Pointwise;
  const DType dtype = float_type(b, state[0]);
  const Term of_hidden = gate_terms(b, state[0], weights.hidden, weights.hidden_bias);
  const Shape shape = b.shape(of_hidden.node());
  const std::int64_t gates = kind == CellKind::Lstm ? 4 : kind == CellKind::Gru ? 3 : 1;
  if (shape != b.shape(of_input.node()) || shape.back() % gates != 0) {
    throw UserError(fmt::format("its input gives {} and its state {}, for {} gates",
                                to_string(b.shape(of_input.node())), to_string(shape), gates));
  }
  const std::int64_t width = shape.back() / gates;
  const auto part = [&](const Term& all, int gate) {
    return Term(b, b.slice(all.node(), static_cast<int>(shape.size()) - 1, gate * width, width));
  };
  const auto both = [&](int gate) {
    const Term own = part(of_input, gate);
    return own + part(of_hidden, gate);
  };
  if (gates == 1) return {both(0).apply(kind == CellKind::Tanh ? Tanh : Relu).to(dtype)};
  const Term first = both(0).apply(Sigmoid);
  const Term keeps = both(1).apply(Sigmoid);
  if (kind == CellKind::Gru) {
    const Term recalled = first * part(of_hidden, 2);
    const Term proposal = (recalled + part(of_input, 2)).apply(Tanh);
    return {(wide(b, state[0]) - proposal).fma(keeps, proposal).to(dtype)};
  }
  const Term added = both(2).apply(Tanh) * first;
  const Term memory = keeps.fma(state[1], added);
  const Term shows = both(3).apply(Sigmoid);
  NodeId hidden = (memory.apply(Tanh) * shows).to(dtype);
  if (weights.projection) hidden = gate_terms(b, hidden, *weights.projection, {}).to(dtype);
  return {hidden, memory.to(dtype)};
}

CellState given_state(const Arguments& a, CellKind kind) {
  if (kind != CellKind::Lstm) return {a.tensor("hx")};
  CellState state = a.tensors("hx");
  if (state.size() != 2) throw UserError("an LSTM's state is two tensors");
  return state;
}

template <CellKind kKind>
Results recurrent_cell(GraphBuilder& b, const Arguments& a) {
  const auto if_given = [&](std::string_view name) {
    return a.has(name) ? std::optional(a.tensor(name)) : std::nullopt;
  };
  const CellWeights weights{a.tensor("w_ih"), a.tensor("w_hh"), if_given("b_ih"), if_given("b_hh")};
  const Term of_input = gate_terms(b, a.tensor("input"), weights.input, weights.input_bias);
  const CellState state = next_state(b, kKind, of_input, given_state(a, kKind), weights);
  if (kKind == CellKind::Lstm) return Tuple(state.begin(), state.end());
  return state[0];
}

// One for each direction of each layer.
std::vector<CellWeights> layer_weights(const Arguments& a) {
  const std::vector<NodeId> all = a.tensors("params");
  const std::int64_t layers = a.integer("num_layers");
  const std::int64_t cells =
      layers > 0 && layers <= std::ssize(all) ? layers * (a.flag("bidirectional") ? 2 : 1) : 0;
  const std::int64_t usual = a.flag("has_biases") ? 4 : 2;
  const bool projects = std::ssize(all) == cells * (usual + 1);
  if (cells == 0 || (!projects && std::ssize(all) != cells * usual))
    throw UserError(fmt::format("{} parameters do not make {} layers", all.size(), layers));
  std::vector<CellWeights> weights;
  for (auto next = all.begin(); next != all.end();) {
    CellWeights& own = weights.emplace_back();
    own.input = *next++;
    own.hidden = *next++;
    if (usual == 4) own.input_bias = *next++;
    if (usual == 4) own.hidden_bias = *next++;
    if (projects) own.projection = *next++;
  }
  return weights;
}

// Returns the hidden state after each step, and leaves the last state in `state`.
NodeId unrolled(GraphBuilder& b, CellKind kind, NodeId x, int time, bool backwards,
                const CellWeights& weights, CellState& state) {
  const NodeId of_inputs = gate_terms(b, x, weights.input, weights.input_bias).node();
  const std::int64_t steps = b.shape(x)[time];
  std::vector<NodeId> outputs(steps);
  for (std::int64_t done = 0; done < steps; ++done) {
    const std::int64_t step = backwards ? steps - 1 - done : done;
    state = next_state(b, kind, {b, b.select(of_inputs, time, step)}, state, weights);
    outputs[step] = b.unsqueeze(state[0], time);
  }
  return b.cat(outputs, time);
}

template <CellKind kKind>
Results recurrent_layers(GraphBuilder& b, const Arguments& a) {
  NodeId x = a.tensor("input");
  if (b.rank(x) != 3) throw UserError("its input must have 3 axes");
  const int time = a.flag("batch_first") ? 1 : 0;
  const std::int64_t steps = b.shape(x)[time];
  if (steps == 0 || steps > kMostUnrolledSteps || (a.flag("train") && a.real("dropout") > 0))
    throw Unsupported();
  const std::vector<CellWeights> weights = layer_weights(a);
  const CellState first = given_state(a, kKind);
  std::vector<std::vector<NodeId>> last(first.size());
  std::vector<NodeId> directions;
  for (std::int64_t cell = 0; cell < std::ssize(weights); ++cell) {
    CellState state;
    for (const NodeId all : first) state.push_back(b.select(all, 0, cell));
    directions.push_back(unrolled(b, kKind, x, time, !directions.empty(), weights[cell], state));
    for (std::size_t i = 0; i < state.size(); ++i) last[i].push_back(b.unsqueeze(state[i], 0));
    if (directions.size() == (a.flag("bidirectional") ? 2U : 1U)) x = b.cat(std::exchange(directions, {}), 2);
  }
  Tuple results{x};
  for (const std::vector<NodeId>& states : last) results.emplace_back(b.cat(states, 0));
  return results;
}

constexpr std::string_view kCellParameters = "input hx w_ih w_hh b_ih b_hh";
constexpr std::string_view kLayerParameters =
    "input hx params has_biases num_layers dropout train bidirectional batch_first";

}  // namespace

const OpRows kRecurrentRows{
    {"rnn_tanh_cell", kCellParameters, recurrent_cell<CellKind::Tanh>},
    {"rnn_relu_cell", kCellParameters, recurrent_cell<CellKind::Relu>},
    {"gru_cell", kCellParameters, recurrent_cell<CellKind::Gru>},
    {"lstm_cell", kCellParameters, recurrent_cell<CellKind::Lstm>},
    {"rnn_tanh.input", kLayerParameters, recurrent_layers<CellKind::Tanh>},
    {"rnn_relu.input", kLayerParameters, recurrent_layers<CellKind::Relu>},
    {"gru.input", kLayerParameters, recurrent_layers<CellKind::Gru>},
    {"lstm.input", kLayerParameters, recurrent_layers<CellKind::Lstm>},
};

}  // namespace fusescope::aten
