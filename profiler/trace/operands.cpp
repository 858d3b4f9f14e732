#include "profiler/trace/operands.h"

#include <map>

#include "engine/support/limits.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::trace {
namespace {

std::optional<DType> dtype_of(std::string_view name) {
  static const std::map<std::string_view, DType> kTypes{{"float", DType::F32},
                                                        {"c10::BFloat16", DType::BF16},
                                                        {"c10::Half", DType::F16},
                                                        {"double", DType::F64},
                                                        {"c10::Float8_e4m3fn", DType::F8E4M3},
                                                        {"c10::Float8_e5m2", DType::F8E5M2},
                                                        {"long int", DType::I64},
                                                        {"int", DType::I32},
                                                        {"short int", DType::I16},
                                                        {"signed char", DType::I8},
                                                        {"unsigned char", DType::U8},
                                                        {"bool", DType::Bool}};
  const auto known = kTypes.find(name);
  return known == kTypes.end() ? std::nullopt : std::optional(known->second);
}

// Empty for sizes that no tensor has.
Shape shape_of(std::string_view text) {
  Shape shape;
  std::int64_t elements = 1;
  for (; !text.empty(); text = after(text, ",")) {
    std::int64_t size = 0;
    if (!read_number(before(text, ","), size) || size < 1 || size > limits::kMaxElements / elements)
      return {};
    elements *= size;
    shape.push_back(size);
  }
  return shape;
}

}  // namespace

std::vector<TensorType> operands_of(const Trace& trace, const Range& op) {
  const std::vector<std::string> shapes = split(trace[op.shapes], ';');
  const std::vector<std::string> dtypes = split(trace[op.dtypes], ';');
  std::vector<TensorType> operands;
  for (std::size_t i = 0; i + 1 < std::min(shapes.size(), dtypes.size()); ++i) {
    const std::optional<DType> dtype = dtype_of(dtypes[i]);
    const Shape shape = shape_of(shapes[i]);
    if (dtype && !shape.empty()) operands.push_back(contiguous(*dtype, shape));
  }
  return operands;
}

}  // namespace fusescope::trace
