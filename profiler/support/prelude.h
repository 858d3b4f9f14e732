#pragma once

namespace fusescope::embedded {
extern const char* const prelude;
}
