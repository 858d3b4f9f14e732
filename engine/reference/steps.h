#pragma once

// What a ReferenceMachine runs. A step is plain data, and its items are independent of each other.
// engine/CMakeLists.txt has the same list, for NVRTC.

#include "engine/reference/steps/compare.h"
#include "engine/reference/steps/gather.h"
#include "engine/reference/steps/map.h"
#include "engine/reference/steps/matmul.h"
#include "engine/reference/steps/reduce.h"
#include "engine/reference/steps/scan.h"
#include "engine/reference/steps/scatter.h"
#include "engine/reference/steps/seed.h"
