#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "engine/import/aten/importer.h"

namespace fusescope::aten {

/// Runs the calls of a subgraph that was traced on one score for all the scores at once, as vmap would. A
/// scalar that differs between scores is a tensor with four axes, which broadcasts to [batch, heads, queries,
/// keys].
class ScoreMod {
 public:
  using Make = std::function<Value(OpCall)>;

  ScoreMod(Importer& importer, Shape scores) : importer_(importer), scores_(std::move(scores)) {}

  /// Says that the tensor has a value for each score.
  void add_varying(const Value& tensor) { varying_.insert(std::get<TensorId>(tensor.held)); }
  bool varies(const Value& value) const;

  /// In place of `make(op)`. Throws Unsupported for a call whose operands vary and are not scalars.
  Value call(OpCall op, const Make& make);

 private:
  /// x[i] for a varying i, while x has more axes to index.
  struct PartlyIndexed {
    Value source;
    Value::List indices;
  };

  bool is_scalar(const Value& value);
  OpCall helper(const OpCall& owner, std::string target, Value::List arguments);
  Value expanded(const OpCall& owner, const Value& scalar, const Make& make);
  Value index(OpCall op, const Make& make);
  Value scatter_gradient(const OpCall& op, const Make& make);

  Importer& importer_;
  const Shape scores_;
  std::set<TensorId> varying_;
  std::map<TensorId, PartlyIndexed> partly_indexed_;
  int helpers_ = 0;
};

}  // namespace fusescope::aten
