#pragma once

#include <nlohmann/json.hpp>

#include "app/python/native/part.h"

// A part as the Python package reads it. An allocation is named by its first buffer's number, and the inputs
// are the first.
namespace fusescope::backend {

/// Its key, inputs, outputs and refused decisions.
nlohmann::json plan_reply(const Part& part);

/// Its runs and launches, once it is loaded.
nlohmann::json load_reply(const Part& part);

}  // namespace fusescope::backend
