// Graphs in which a rewrite or an epilogue applies, or nearly does.
#pragma once

#include "tests/support/graphs.h"

namespace fusescope::testing {

using Statements = std::vector<std::string>;

inline Statements operator+(Statements first, const Statements& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The names of the plan's rewrites, as in "causal-mask grouped-heads".
inline std::string rewrites_of(const Graph& graph, const std::vector<std::string>& decisions = {}) {
  std::vector<std::string> names;
  for (const ListedRewrite& rewrite : compiled(graph, decisions).rewrites) names.push_back(rewrite.name);
  std::ranges::sort(names);
  return join(names, " ");
}

struct MaskedAttention {
  /// They make the bools `seen` from `row`, [queries, 1], and `column`, [1, keys].
  Statements rule;
  int queries = 256;
  int keys = 256;
  std::string hidden = "-inf";
  std::string shown = "0.0";
  std::string more_inputs;
  bool backward = false;

  Graph graph() const {
    const Statements mask{
        fmt::format("rows = prims.iota.default({}, start = 0, step = 1, dtype = torch.int64)", queries),
        fmt::format("columns = prims.iota.default({}, start = 0, step = 1, dtype = torch.int64)", keys),
        "row = aten.unsqueeze.default(rows, 1)", "column = aten.unsqueeze.default(columns, 0)"};
    Statements call{fmt::format("wide = aten.expand.default(seen, [2, 1, {}, {}])", queries, keys),
                    fmt::format("hidden = aten.full.default([], {}, dtype = torch.bfloat16)", hidden),
                    fmt::format("shown = aten.full.default([], {}, dtype = torch.bfloat16)", shown),
                    "mask = aten.where.self(wide, shown, hidden)",
                    "call = aten._scaled_dot_product_cudnn_attention.default(q, k, v, mask, True)",
                    "out = call[0]",
                    "sums = call[1]"};
    if (backward) {
      call = call +
             Statements{
                 fmt::format("back = aten._scaled_dot_product_cudnn_attention_backward.default(q, q, k, v, "
                             "out, sums, None, None, mask, None, None, {}, {}, 0.0, False)",
                             queries, keys),
                 "dq = back[0]", "dk = back[1]", "dv = back[2]"};
    }
    return graph_of(
        fmt::format(R"(q: "bf16[2, 1, {0}, 16]", k: "bf16[2, 1, {1}, 16]", v: "bf16[2, 1, {1}, 16]"{2})",
                    queries, keys, more_inputs),
        mask + rule + call, backward ? "dq, dk, dv" : "out");
  }
};

inline const Statements kCausalRule{"seen = aten.le.Tensor(column, row)"};

inline Statements window_rule(int width, int diagonal = 0) {
  return {fmt::format("own = aten.add.Tensor(row, {})", diagonal), "back_by = aten.sub.Tensor(own, column)",
          "past = aten.ge.Scalar(back_by, 0)", fmt::format("near = aten.lt.Scalar(back_by, {})", width),
          "seen = aten.bitwise_and.Tensor(past, near)"};
}

/// A bool for each key of each sequence.
inline MaskedAttention padded_attention(int length) {
  return {.rule = {fmt::format("seen = aten.view.default(kept, [2, 1, 1, {}])", length)},
          .queries = length,
          .keys = length,
          .more_inputs = fmt::format(R"(, kept: "b8[2, {}]")", length)};
}

/// Attention on 2 key and value heads that are copied to make 6, and its backward. `sum` makes `dk` from
/// `split_k`.
inline Graph repeated_heads_graph(const std::string& sum = "aten.sum.dim_IntList(split_k, [2], True)",
                                  const std::string& results = "dq, dk, dv") {
  Statements all;
  for (const char x : {'k', 'v'}) {
    all = all +
          Statements{
              fmt::format("u{0} = aten.unsqueeze.default({0}, 2)", x),
              fmt::format("e{0} = aten.expand.default(u{0}, [2, 2, 3, 24, 16])", x),
              fmt::format("copy_{0} = aten.clone.default(e{0}, memory_format = torch.contiguous_format)", x),
              fmt::format("all_{0} = aten.view.default(copy_{0}, [2, 6, 24, 16])", x)};
  }
  all =
      all +
      Statements{
          "call = aten._scaled_dot_product_cudnn_attention.default(q, all_k, all_v, None, True)",
          "out = call[0]",
          "sums = call[1]",
          ("back = aten._scaled_dot_product_cudnn_attention_backward.default(g, q, all_k, all_v, out, sums, "
           "None, None, None, None, None, 24, 24, 0.0, False)"),
          "dq = back[0]",
          "each_k = back[1]",
          "each_v = back[2]",
          "split_k = aten.view.default(each_k, [2, 2, 3, 24, 16])",
          "split_v = aten.view.default(each_v, [2, 2, 3, 24, 16])",
          "dk = " + sum,
          "dv = aten.sum.dim_IntList(split_v, [2])"};
  return graph_of(
      R"(q: "bf16[2, 6, 24, 16]", k: "bf16[2, 2, 24, 16]", v: "bf16[2, 2, 24, 16]", g: "bf16[2, 6, 24, 16]")",
      all, results);
}

/// Attention in f32 on 16-bit tensors. `softmax` makes `weights` from `scores`, after `before_softmax`.
inline Graph wide_attention_graph(const std::string& softmax = "aten._softmax.default(scores, -1, False)",
                                  const std::string& results = "out", const Statements& before_softmax = {}) {
  Statements all;
  for (const char x : {'q', 'k', 'v'})
    all.push_back(fmt::format("w{0} = prims.convert_element_type.default({0}, torch.float32)", x));
  all = all +
        Statements{"scaled = aten.mul.Scalar(wq, 0.25)",
                   "turned = aten.permute.default(wk, [0, 1, 3, 2])",
                   "left = aten.view.default(scaled, [6, 40, 16])",
                   "right = aten.view.default(turned, [6, 16, 40])",
                   "products = aten.bmm.default(left, right)",
                   "scores = aten.view.default(products, [2, 3, 40, 40])"} +
        before_softmax +
        Statements{"weights = " + softmax,
                   "rows = aten.view.default(weights, [6, 40, 40])",
                   "values = aten.view.default(wv, [6, 40, 16])",
                   "mixed = aten.bmm.default(rows, values)",
                   "heads = aten.view.default(mixed, [2, 3, 40, 16])",
                   "out = prims.convert_element_type.default(heads, torch.bfloat16)"};
  return graph_of(
      R"(q: "bf16[2, 3, 40, 16]", k: "bf16[2, 3, 40, 16]", v: "bf16[2, 3, 40, 16]", bias: "f32[40, 40]")",
      all, results);
}

/// `arguments` are the stride, the padding and the dilation.
inline Graph convolution_of(const std::string& x, const std::string& w, const std::string& arguments,
                            int groups = 1) {
  return graph_of(
      fmt::format(R"(x: "{}", w: "{}")", x, w),
      {fmt::format("y = aten.convolution.default(x, w, None, {}, False, [0, 0], {})", arguments, groups)},
      "y");
}

/// A residual sum, a norm, a gated MLP and another sum, on a few rows.
inline Graph gated_mlp_graph(int rows, int width, int hidden, const std::string& results = "y",
                             const std::string& dtype = "bf16") {
  const std::string torch_type = dtype == "bf16" ? "torch.bfloat16" : "torch.float16";
  return graph_of(
      fmt::format(R"(x: "{3}[{0}, {1}]", r: "{3}[{0}, {1}]", gain: "{3}[{1}]", wg: "{3}[{1}, {2}][1, {1}]", )"
                  R"(wu: "{3}[{1}, {2}][1, {1}]", wd: "{3}[{2}, {1}][1, {2}]")",
                  rows, width, hidden, dtype),
      {"h = aten.add.Tensor(x, r)", "wide = prims.convert_element_type.default(h, torch.float32)",
       "square = aten.mul.Tensor(wide, wide)", "mean = aten.mean.dim(square, [-1], True)",
       "shifted = aten.add.Tensor(mean, 1e-06)", "scale = aten.rsqrt.default(shifted)",
       "unit = aten.mul.Tensor(wide, scale)",
       "narrow = prims.convert_element_type.default(unit, " + torch_type + ")",
       "normed = aten.mul.Tensor(narrow, gain)", "gate = aten.mm.default(normed, wg)",
       "up = aten.mm.default(normed, wu)", "open = aten.silu.default(gate)",
       "inner = aten.mul.Tensor(open, up)", "down = aten.mm.default(inner, wd)",
       "y = aten.add.Tensor(h, down)"},
      results);
}

/// `after` makes `y` from `z`, a matmul's result with a bias, and may read `r`.
inline Graph linear_graph(const Statements& after, const std::string& results = "y", int columns = 48) {
  return graph_of(
      fmt::format(R"(x: "bf16[40, 32]", w: "bf16[32, {0}][1, 32]", b: "bf16[{0}]", r: "bf16[40, {0}]")",
                  columns),
      Statements{"z = aten.addmm.default(b, x, w)"} + after, results);
}

/// The same for a channels-last convolution with a bias.
inline Graph convolution_graph(const Statements& after, const std::string& results = "y", int groups = 1) {
  return graph_of(
      fmt::format(
          R"(x: "bf16[2, 16, 5, 6][480, 1, 96, 16]", w: "bf16[24, {}, 3, 3][{}, 1, {}, {}]", b: "bf16[24]", )"
          R"(r: "bf16[2, 24, 5, 6][720, 1, 144, 24]", rows: "bf16[2, 24, 5, 6]", line: "bf16[6]")",
          16 / groups, 144 / groups, 48 / groups, 16 / groups),
      Statements{fmt::format(
          "z = aten.convolution.default(x, w, b, [1, 1], [1, 1], [1, 1], False, [0, 0], {})", groups)} +
          after,
      results);
}

/// Two products of `x` with halves of one weight, and a third of `rows` with `wv`.
inline Graph siblings_graph(const std::string& third = "bf16[32, 24]", const std::string& rows = "x") {
  return graph_of(
      fmt::format(R"(x: "bf16[40, 32]", other: "bf16[40, 32]", w: "bf16[64, 24]", wv: "{}")", third),
      {"wq = aten.slice.Tensor(w, 0, 0, 32)", "wk = aten.slice.Tensor(w, 0, 32, 64)",
       "q = aten.mm.default(x, wq)", "k = aten.mm.default(x, wk)",
       fmt::format("v = aten.mm.default({}, wv)", rows)},
      "q, k, v");
}

/// As transformers spells it.
inline Statements tanh_gelu_steps(const std::string& cubic = "0.044715") {
  return {"half = aten.mul.Tensor(z, 0.5)",
          "cube = aten.pow.Tensor_Scalar(z, 3.0)",
          "small = aten.mul.Tensor(cube, " + cubic + ")",
          "sum = aten.add.Tensor(z, small)",
          "inner = aten.mul.Tensor(sum, 0.7978845608028654)",
          "curve = aten.tanh.default(inner)",
          "step = aten.add.Tensor(curve, 1.0)",
          "y = aten.mul.Tensor(half, step)"};
}

}  // namespace fusescope::testing
