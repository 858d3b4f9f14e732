#pragma once

#include <map>
#include <optional>

#include "engine/graph/dtype.h"
#include "engine/import/common/symbols.h"
#include "engine/inductor/scan.h"

namespace fusescope::inductor {

/// Works out the bytes of a storage from Inductor's text for it. A result is empty when a symbol has no
/// value, the dtype is unknown, or the size is absurd.
class BufferSizer {
 public:
  explicit BufferSizer(const std::vector<Symbol>& symbols);

  /// `arguments` are as in "(s0, 4), (4, 1), torch.float32)". `dtype` counts if they name none.
  std::optional<std::int64_t> from_arguments(std::string_view arguments,
                                             std::optional<DType> dtype = {}) const;
  /// "FixedLayout('cuda:0', torch.float32, size=[s0, 4], stride=[4, 1])".
  std::optional<std::int64_t> from_layout(std::string_view layout) const;

 private:
  std::optional<std::int64_t> number(std::string_view text) const;
  std::optional<std::int64_t> bytes(std::string_view sizes, std::string_view strides,
                                    std::optional<DType> dtype) const;

  std::map<std::string, std::int64_t, std::less<>> symbols_;
};

}  // namespace fusescope::inductor
