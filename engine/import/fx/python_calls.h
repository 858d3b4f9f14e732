#pragma once

#include <optional>
#include <string_view>

#include "engine/import/aten/importer.h"

// What Dynamo's graphs call in place of ATen ops: torch's functions, tensor methods and Python's operators.
namespace fusescope::fx {

/// Methods are named as the functions of this class: "torch.Tensor.view".
inline constexpr std::string_view kMethodPrefix = "torch.Tensor.";

/// Whether the function only checks or sets something that a plan does not depend on, as torch._check does.
bool has_no_effect(std::string_view function);

/// The answer to a question about a tensor's type, such as x.size(0) or aten.sym_size.int(x, 0). Empty for
/// any other call.
std::optional<aten::Value> ask_type(aten::Importer& importer, std::string_view function,
                                    const aten::Value::List& arguments);

/// Turns `call`, whose arguments are those of `function`, into an ATen call. A function that is not known
/// gets a target that has no row, so it is opaque.
void translate(aten::Importer& importer, std::string_view function, aten::OpCall& call);

/// The part of `translate` for x[i] and x[i] = y. The second argument lists what is between the brackets,
/// with a slice as the list ("slice", start, stop, step).
void translate_indexing(aten::Importer& importer, aten::OpCall& call);

/// Casts the operands of an op that autocast governs to the type stated for its result, since a dump does not
/// show those casts. Autograd makes them ops of their own and leaves no composite op, so the other ops need
/// them only before it.
void add_autocasts(aten::Importer& importer, aten::OpCall& call, bool is_before_autograd);

}  // namespace fusescope::fx
