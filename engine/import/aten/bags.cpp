#include "engine/import/aten/op_table.h"

namespace fusescope::aten {

const OpRows kBagRows{};

}  // namespace fusescope::aten
