#include "engine/program/attention_call.h"

#include <fmt/format.h>

namespace fusescope {

std::string AttentionCall::key() const {
  const Backward gradients = backward.value_or(Backward{});
  return fmt::format("attention {} {} {} {} {} {} {:d}{:d}{:d}{:d}{:d}{:d}{:d}{:d}{:d}", scale,
                     static_cast<int>(causal), window, dropout, seed, by_library, starts_early,
                     mask.has_value(), log_sum_exp.has_value(), saved_seed.has_value(), backward.has_value(),
                     gradients.grad_query.has_value(), gradients.grad_key.has_value(),
                     gradients.grad_value.has_value(), gradients.grad_mask.has_value());
}

std::vector<TensorRef*> AttentionCall::tensors() {
  std::vector<TensorRef*> all{&queries, &keys, &values, &out};
  std::vector<std::optional<TensorRef>*> optional{&mask, &log_sum_exp, &saved_seed};
  if (backward) {
    all.push_back(&backward->grad_out);
    optional.insert(optional.end(), {&backward->grad_query, &backward->grad_key, &backward->grad_value,
                                     &backward->grad_mask});
  }
  for (std::optional<TensorRef>* tensor : optional) {
    if (*tensor) all.push_back(&**tensor);
  }
  return all;
}

}  // namespace fusescope
