#include "app/export/formats.h"
#include "engine/support/error.h"

namespace fusescope::exporting {

std::string cuda_program(const ExportSource&) { throw UserError("this format is not written yet"); }
std::string torch_module(const ExportSource&) { throw UserError("this format is not written yet"); }
std::optional<std::string> why_no_torch_module(const ExportSource&) { return std::nullopt; }

}  // namespace fusescope::exporting
