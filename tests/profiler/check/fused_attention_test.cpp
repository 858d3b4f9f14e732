// The ranges of attention that is one launch, against a flash kernel's arithmetic written out on the host.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "engine/reference/numbers.h"
#include "engine/reference/ranges.h"
#include "tests/support/graphs.h"

namespace fusescope {
namespace {

/// How the kernel goes wrong.
struct FlashFault {
  float scale = 1;  ///< Times the right one.
  int diagonal = 0;
  int head = 0;
};

class FlashArithmetic : public ::testing::TestWithParam<DType> {
 protected:
  static constexpr int kHeads = 4;
  static constexpr int kKeyHeads = 2;
  static constexpr int kLength = 96;
  static constexpr int kWidth = 16;
  static constexpr int kBlock = 16;
  static constexpr float kScale = 0.25F;
  using Floats = std::vector<float>;

  float narrow(float wide) const { return static_cast<float>(reference::rounded(wide, GetParam())); }

  std::string tensor(const char* name, int heads) const {
    return fmt::format("{}: \"{}[1, {}, {}, {}]\"", name, name_of(GetParam()), heads, kLength, kWidth);
  }

  void open(const std::string& parameters, const std::vector<std::string>& statements,
            const std::string& results) {
    graph = testing::graph_of(parameters, statements, results);
    for (const NodeId id : graph.inputs) {
      const TensorType& type = graph[id].type;
      const reference::Value input = inputs[id] =
          reference::allocate(*machine, type.dtype, type.shape, false);
      reference::fill_uniform(*machine, input.first.get(), type.dtype, element_count(type),
                              static_cast<int>(id), -2, 2);
      for (std::int64_t i = 0; i < element_count(type); ++i)
        x[graph[id].name].push_back(
            static_cast<float>(reference::plain_float({input.first.get(), type.dtype, false}, i)));
    }
  }

  std::vector<reference::Difference> compare(const std::vector<Floats>& results) {
    std::vector<NodeId> outputs;
    std::vector<reference::Value> actual;
    for (const Floats& result : results) {
      outputs.push_back(graph.outputs.at(outputs.size()).value());
      const TensorType& type = graph[outputs.back()].type;
      actual.push_back(reference::allocate(*machine, type.dtype, type.shape, false));
      for (std::int64_t i = 0; i < std::ssize(result); ++i)
        reference::store({actual.back().first.get(), type.dtype, false}, i, reference::exactly(result[i]));
    }
    const auto known = [&](NodeId id) {
      return inputs.contains(id) ? std::optional(inputs.at(id)) : std::nullopt;
    };
    return reference::Expectation(*machine, graph, outputs, known).compare(actual);
  }

  static int row(int head, int position) { return (head * kLength + position) * kWidth; }
  static int key_head(int head, const FlashFault& fault) {
    return (head / (kHeads / kKeyHeads) + fault.head) % kKeyHeads;
  }

  float dot(const char* a, int at_a, const char* b, int at_b) {
    const float* left = &x[a][at_a];
    return std::inner_product(left, left + kWidth, &x[b][at_b], 0.0F);
  }

  static void add_row(Floats& to, int at, float weight, const Floats& from, int from_at) {
    for (int i = 0; i < kWidth; ++i) to[at + i] += weight * from[from_at + i];
  }

  /// Each block of weights is rounded against the maximum so far.
  Floats forward(const FlashFault& fault) {
    const float factor = kScale * fault.scale * std::numbers::log2e_v<float>;
    Floats out(x["q"].size());
    for (int at = 0; at < row(kHeads, 0); at += kWidth) {
      const int keys = row(key_head(at / row(1, 0), fault), 0);
      const int count = std::min(at / kWidth % kLength + 1 + fault.diagonal, kLength);
      float most = -INFINITY;
      float sum = 0;
      for (int first = 0; first < count; first += kBlock) {
        Floats scores;
        for (int j = first; j < std::min(first + kBlock, count); ++j)
          scores.push_back(dot("q", at, "k", keys + j * kWidth) * factor);
        const float before = std::exchange(most, std::max(most, std::ranges::max(scores)));
        add_row(out, at, std::exp2(before - most) - 1, out, at);
        sum *= std::exp2(before - most);
        for (int j = 0; j < std::ssize(scores); ++j) {
          sum += std::exp2(scores[j] - most);
          add_row(out, at, narrow(std::exp2(scores[j] - most)), x["v"], keys + (first + j) * kWidth);
        }
      }
      for (int i = 0; i < kWidth; ++i) out[at + i] /= sum;
    }
    return out;
  }

  /// It rounds the weights, the scores' gradient before its scale, and each head's part of a shared gradient.
  std::vector<Floats> backward(const FlashFault& fault) {
    const float scale = kScale * fault.scale;
    std::vector<Floats> grads{Floats(x["q"].size()), Floats(x["k"].size()), Floats(x["v"].size())};
    for (int head = 0; head < kHeads; ++head) {
      const int keys = row(key_head(head, fault), 0);
      Floats of_keys(row(1, 0));
      Floats of_values(row(1, 0));
      for (int i = 0; i < kLength; ++i) {
        const int at = row(head, i);
        const float expected = dot("g", at, "o", at);
        for (int j = 0; j < row(0, std::min(i + 1 + fault.diagonal, kLength)); j += kWidth) {
          const float exponent = dot("q", at, "k", keys + j) * scale - x["l"][at / kWidth];
          const float weight = narrow(std::exp2(exponent * std::numbers::log2e_v<float>));
          const float of_score = narrow(weight * (dot("g", at, "v", keys + j) - expected)) * scale;
          add_row(grads[0], at, of_score, x["k"], keys + j);
          add_row(of_keys, j, of_score, x["q"], at);
          add_row(of_values, j, weight, x["g"], at);
        }
      }
      for (int j = 0; j < row(1, 0); ++j) {
        grads[1][keys + j] += narrow(of_keys[j]);
        grads[2][keys + j] += narrow(of_values[j]);
      }
    }
    return grads;
  }

  std::unique_ptr<ReferenceMachine> machine = make_host_machine();
  Graph graph;
  std::map<NodeId, reference::Value> inputs;
  std::map<std::string, Floats> x;
  const std::string operands =
      tensor("q", kHeads) + ", " + tensor("k", kKeyHeads) + ", " + tensor("v", kKeyHeads);
  const std::vector<FlashFault> faults{{.scale = 1.05F}, {.diagonal = 1}, {.head = 1}};
};

TEST_P(FlashArithmetic, IsAllowedForwardAndAFaultIsNot) {
  open(operands,
       {"y = aten.scaled_dot_product_attention.default(q, k, v, None, 0.0, True, enable_gqa = True)"}, "y");
  const reference::Difference right = compare({forward({})})[0];
  EXPECT_EQ(right.first_wrong, "");
  EXPECT_TRUE(is_conclusive(right));
  for (const FlashFault& fault : faults) EXPECT_GT(compare({forward(fault)})[0].wrong, right.elements / 10);
}

TEST_P(FlashArithmetic, IsAllowedBackwardAndAFaultIsNot) {
  open(fmt::format("{}, {}, {}, l: \"f32[1, {}, {}]\"", operands, tensor("g", kHeads), tensor("o", kHeads),
                   kHeads, kLength),
       {"r = aten._scaled_dot_product_flash_attention_for_cpu_backward.default(g, q, k, v, o, l, 0.0, True)",
        "dq = r[0]", "dk = r[1]", "dv = r[2]"},
       "dq, dk, dv");
  for (const reference::Difference& right : compare(backward({}))) EXPECT_EQ(right.first_wrong, "");
  for (const FlashFault& fault : faults) {
    for (const reference::Difference& each : compare(backward(fault)))
      EXPECT_GT(each.wrong, each.elements / 10);
  }
}

INSTANTIATE_TEST_SUITE_P(Types, FlashArithmetic, ::testing::Values(DType::BF16, DType::F16, DType::F32),
                         [](const auto& each) { return std::string(name_of(each.param)); });

}  // namespace
}  // namespace fusescope
