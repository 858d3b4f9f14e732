#include "engine/import/aten/op_table.h"

namespace fusescope::aten {

const OpRows kConvolutionRows{};

}  // namespace fusescope::aten
