#include "engine/import/aten/op_table.h"

#include <string>
#include <unordered_map>

#include "engine/support/error.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::aten {
namespace {

std::unordered_map<std::string, const OpRow*> index_rows() {
  std::unordered_map<std::string, const OpRow*> index;
  for (const OpFamily& family : op_families()) {
    for (const OpRow& row : family.rows) {
      for (const std::string& name : split(row.names, ' ')) {
        ensure(index.emplace(name, &row).second, "the op table has '{}' twice", name);
      }
    }
  }
  return index;
}

}  // namespace

std::vector<OpFamily> op_families() {
  return {{"Pointwise", kPointwiseRows},
          {"Pointwise functions of several steps", kFloatFunctionRows},
          {"Activations", kActivationRows},
          {"Constants, copies and casts", kCreationRows},
          {"Random numbers", kRandomRows},
          {"Views", kViewRows},
          {"Strided windows", kWindowRows},
          {"Joining and lookups", kIndexingRows},
          {"Padding and patches", kPaddingRows},
          {"Other arrangements", kArrangementRows},
          {"Searches", kSearchRows},
          {"Sorting", kSortingRows},
          {"Resampling", kResamplingRows},
          {"Pooling", kPoolingRows},
          {"Sampling grids", kGridRows},
          {"Scatters", kScatterRows},
          {"Histograms and embedding bags", kBagRows},
          {"Reductions", kReductionRows},
          {"Extremes and scans", kExtremeRows},
          {"Reductions of lists", kListReductionRows},
          {"Softmax, layer and RMS norms", kNormalizationRows},
          {"Batch, instance and group norms", kChannelNormRows},
          {"Distances and vector norms", kDistanceRows},
          {"Losses", kLossRows},
          {"Optimizers and loss scaling", kOptimizerRows},
          {"Matrix products", kMatmulRows},
          {"Grouped and scaled products", kScaledMatmulRows},
          {"Convolution", kConvolutionRows},
          {"Recurrent layers", kRecurrentRows},
          {"Attention", kAttentionRows},
          {"Collectives", kCollectiveRows}};
}

OpName parse_target(std::string_view target) {
  std::vector<std::string> parts = split(target, '.');
  parts.resize(3);
  OpName name{parts[0], parts[1], parts[2].empty() ? "default" : parts[2]};
  name.in_place = name.op.ends_with('_') && !name.op.ends_with("__");
  if (name.in_place) name.op.pop_back();
  if (is_among(name.op, "__iand__ __ior__ __ixor__ __ilshift__ __irshift__")) {
    name.in_place = true;
    name.op.erase(2, 1);
  }
  return name;
}

const OpRow* find_op(const OpName& name) {
  static const std::unordered_map<std::string, const OpRow*> index = index_rows();
  const std::string key = name.space == "aten" ? name.op : fmt::format("{}::{}", name.space, name.op);
  auto found = index.find(fmt::format("{}.{}", key, name.overload));
  if (found == index.end()) found = index.find(key);
  return found == index.end() ? nullptr : found->second;
}

}  // namespace fusescope::aten
