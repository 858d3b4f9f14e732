#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/core/step/step_report.h"

namespace fusescope::diff {

/// What identifies a kernel across an edit. No part has a generated name, a line number or a layer's index.
struct Signature {
  std::string ops;
  std::string types;   ///< Each op again, with the types of its operands and result.
  std::string code;    ///< The model's function and the text of its line. Empty when they are not known.
  std::string module;  ///< "layers.*.mlp".
  bool is_backward = false;

  bool operator==(const Signature&) const = default;
};

struct SignedWork {
  Signature signature;
  step::Work work;
  std::optional<int> position;  ///< In the report's work. Empty for an op that was not run, and has no time.
};

/// The report's work, and then the opaque ops that its times leave out.
std::vector<SignedWork> signed_work(const step::Report& report);

}  // namespace fusescope::diff
