#include "engine/import/aten/op_table.h"

#include <string>
#include <unordered_map>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope::aten {
namespace {

std::unordered_map<std::string, const OpRow*> index_rows() {
  std::unordered_map<std::string, const OpRow*> index;
  for (const std::span<const OpRow> family :
       {pointwise_rows(), activation_rows(), view_rows(), creation_rows(), indexing_rows(), reduction_rows(),
        normalization_rows(), matmul_rows(), attention_rows(), collective_rows(), list_reduction_rows()}) {
    for (const OpRow& row : family) {
      for (const std::string& name : split(row.names, ' ')) {
        ensure(index.emplace(name, &row).second, "the op table has '{}' twice", name);
      }
    }
  }
  return index;
}

}  // namespace

const OpRow* find_op(std::string_view space, std::string_view op, std::string_view overload) {
  static const std::unordered_map<std::string, const OpRow*> index = index_rows();
  const std::string name = space == "aten" ? std::string(op) : fmt::format("{}::{}", space, op);
  auto found = index.find(fmt::format("{}.{}", name, overload));
  if (found == index.end()) found = index.find(name);
  return found == index.end() ? nullptr : found->second;
}

}  // namespace fusescope::aten
