#include "engine/import/aten/op_table.h"

namespace fusescope::aten {

const OpRows kPoolingRows{};

}  // namespace fusescope::aten
