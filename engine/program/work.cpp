#include "engine/program/work.h"

#include <fmt/format.h>

#include "engine/support/overloaded.h"

namespace fusescope {

std::string MatmulCall::key() const {
  return fmt::format("matmul {} {:d}{:d}{}{}", algorithm.value_or(0), bias.has_value(), addend.has_value(),
                     static_cast<int>(activation), scales && scales->fast_accumulation ? " fast" : "");
}

std::vector<TensorRef*> MatmulCall::tensors() {
  std::vector<TensorRef*> all{&a, &b, &out};
  for (std::optional<TensorRef>* tensor : {&bias, &addend, &before_activation}) {
    if (*tensor) all.push_back(&**tensor);
  }
  if (scales) all.insert(all.end(), {&scales->a, &scales->b});
  for (Sibling& sibling : siblings) all.insert(all.end(), {&sibling.b, &sibling.out});
  return all;
}

std::vector<MatmulCall> MatmulCall::one_by_one() const {
  std::vector<MatmulCall> calls{*this};
  if (siblings.empty()) return calls;
  calls[0] = {a, b, out};
  for (const Sibling& sibling : siblings) calls.push_back({a, sibling.b, sibling.out});
  return calls;
}

std::vector<TensorRef*> CollectiveCall::tensors() {
  std::vector<TensorRef*> all;
  for (auto& [node, from, to] : transfers) all.insert(all.end(), {&from, &to});
  return all;
}

std::string code_key(const Work& work) {
  const auto of_kernel = [](const KernelCall& kernel) {
    return fmt::format("{} {} {} {}", kernel.grid, kernel.block, kernel.shared_bytes, kernel.source);
  };
  const auto of_call = [](auto call) {
    std::string key = call.key();
    for (const TensorRef* tensor : call.tensors())
      key += to_string(tensor->type) + to_string(tensor->type.strides);
    return key;
  };
  return std::visit(Overloaded{of_kernel, of_call}, work);
}

std::vector<TableWord> bindings_of(const Work& work) {
  const auto of_call = [](auto call) {
    std::vector<TableWord> words;
    for (const TensorRef* tensor : call.tensors())
      words.push_back({tensor->buffer, tensor->offset * size_of(tensor->type.dtype)});
    return words;
  };
  return std::visit(Overloaded{[](const KernelCall& kernel) { return kernel.table; }, of_call}, work);
}

std::vector<BufferId*> buffers_in(Work& work) {
  std::vector<BufferId*> buffers;
  const auto of_kernel = [&](KernelCall& kernel) {
    for (TableWord& word : kernel.table) {
      if (word.buffer) buffers.push_back(&*word.buffer);
    }
  };
  const auto of_call = [&](auto& call) {
    for (TensorRef* tensor : call.tensors()) buffers.push_back(&tensor->buffer);
  };
  std::visit(Overloaded{of_kernel, of_call}, work);
  return buffers;
}

const std::string& source_of(const Work& work) {
  static const std::string none;
  const auto* kernel = std::get_if<KernelCall>(&work);
  return kernel != nullptr ? kernel->source : none;
}

std::int64_t table_bytes(const Work& work) {
  const auto* kernel = std::get_if<KernelCall>(&work);
  return kernel != nullptr ? std::ssize(kernel->table) * static_cast<std::int64_t>(sizeof(std::int64_t)) : 0;
}

}  // namespace fusescope
