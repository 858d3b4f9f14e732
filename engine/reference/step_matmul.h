#pragma once

// Matrix products.

#include "engine/reference/step_reduce.h"

namespace fusescope::reference {

struct Matrix {
  Elements elements;
  Int batch_stride;
  Int outer_stride;  ///< Along m or n.
  Int inner_stride;  ///< Along k.
};

/// One item for each element of the row-major result.
struct MatmulStep {
  Int items;
  Int m;
  Int n;
  Int k;
  Matrix a;
  Matrix b;
  Elements result;
};

/// `size` is the sum of the products' absolute values, and `spread` how far the operands' ranges can move it.
ELEMENT void store_product(const MatmulStep& step, Int item, double sum, double size, double spread) {
  const FloatFormat format = format_of(step.result.dtype == DType::F64 ? DType::F64 : DType::F32);
  const auto length = static_cast<double>(step.k);
  // A whole ulp an addition, because tensor cores truncate.
  const double error = spread + summation_error(length, size + spread, sum, format.ulp) +
                       (size + spread > 0 ? length * format.least_normal : 0);
  const bool known = size + spread <= format.most * 0.99 || (is_nan(sum) && spread == 0);
  store(step.result, item, known ? Real{sum, sum - error, sum + error} : any_real(sum));
}

#ifndef __CUDACC__  // a GPU has the tiled kernel
/// For exact operands of one type, in several sums that do not wait for each other.
template <typename T, typename Widen>
ELEMENT void store_plain_product(const MatmulStep& step, Int item, Int row, Int column, Widen widen) {
  constexpr int kSums = 4;
  double sums[kSums] = {};
  double sizes[kSums] = {};
  const auto add = [&](Int i, int sum) {
    const double term = widen(at<T>(step.a.elements, row + i * step.a.inner_stride)) *
                        widen(at<T>(step.b.elements, column + i * step.b.inner_stride));
    sums[sum] += term;
    sizes[sum] += fabs(term);
  };
  Int i = 0;
  for (; i + kSums <= step.k; i += kSums) {
    add(i, 0);
    add(i + 1, 1);
    add(i + 2, 2);
    add(i + 3, 3);
  }
  for (; i < step.k; ++i) add(i, 0);
  store_product(step, item, sums[0] + sums[1] + sums[2] + sums[3], sizes[0] + sizes[1] + sizes[2] + sizes[3],
                0);
}
#endif

ELEMENT void run_item(const MatmulStep& step, Int item) {
  const Int batch = item / step.n / step.m;
  const Int row = batch * step.a.batch_stride + item / step.n % step.m * step.a.outer_stride;
  const Int column = batch * step.b.batch_stride + item % step.n * step.b.outer_stride;
  const bool bounded = step.a.elements.bounded || step.b.elements.bounded;
#ifndef __CUDACC__
  if (const DType dtype = step.a.elements.dtype; !bounded && dtype == step.b.elements.dtype) {
    const auto as_double = [](double x) { return x; };
    const auto from_bits = [](unsigned short bits) -> double { return from_bf16(bits); };
    if (dtype == DType::F32) return store_plain_product<float>(step, item, row, column, as_double);
    if (dtype == DType::F64) return store_plain_product<double>(step, item, row, column, as_double);
    if (dtype == DType::BF16) return store_plain_product<unsigned short>(step, item, row, column, from_bits);
  }
#endif
  const auto radius = [](const Real& x) { return greater(fabs(x.low - x.value), fabs(x.high - x.value)); };
  double sum = 0;
  double size = 0;
  double spread = 0;
  for (Int i = 0; i < step.k; ++i) {
    const Real a = load_real(step.a.elements, row + i * step.a.inner_stride);
    const Real b = load_real(step.b.elements, column + i * step.b.inner_stride);
    sum += a.value * b.value;
    size += fabs(a.value * b.value);
    if (bounded) spread += radius(a) * (fabs(b.value) + radius(b)) + fabs(a.value) * radius(b);
  }
  store_product(step, item, sum, size, spread);
}

}  // namespace fusescope::reference
