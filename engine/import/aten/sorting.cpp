#include "engine/import/aten/op_table.h"

namespace fusescope::aten {

const OpRows kSortingRows{};

}  // namespace fusescope::aten
