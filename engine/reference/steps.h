#pragma once

// What a ReferenceMachine runs. A step is plain data, and its items are independent of each other.

#include "engine/reference/step_compare.h"
#include "engine/reference/step_gather.h"
#include "engine/reference/step_groups.h"
#include "engine/reference/step_map.h"
#include "engine/reference/step_matmul.h"
#include "engine/reference/step_merge.h"
#include "engine/reference/step_reduce.h"
#include "engine/reference/step_scan.h"
#include "engine/reference/step_scatter.h"
#include "engine/reference/step_seed.h"
