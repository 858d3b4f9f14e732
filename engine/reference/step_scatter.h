#pragma once

// Scatters.

#include "engine/reference/step_reduce.h"

namespace fusescope::reference {

/// The first of a scatter's two steps. Each item is one value, which joins the list of those that go to its
/// element of the result. A link is an item plus 1, and 0 ends a list.
struct LinkStep {
  Int items;
  Loops<2> loops;  ///< The index, and the result without its scattered axis.
  Elements index;
  Int axis_size;
  Int first;  ///< The result is `count` places of the axis from here. Values for any other are left out.
  Int count;
  Int axis_stride;
  Int* heads;  ///< One for each element of the result.
  Int* links;  ///< One for each value.
  Int* fault;  ///< As a gather's, then whether any index is uncertain.
};

ELEMENT Int exchanged(Int* place, Int value) {
#ifdef __CUDACC__
  return atomicExch(reinterpret_cast<Unsigned*>(place), value);
#else
  const Int old = *place;
  *place = value;
  return old;
#endif
}

ELEMENT void run_item(const LinkStep& step, Int item) {
  const Offsets<2> offsets = locate(step.loops, item);
  const Whole index = load_whole(step.index, offsets.of[0]);
  if (index.slack != 0) {
    step.fault[2] = 1;
  } else if (index.value < 0 || index.value >= step.axis_size) {
    step.fault[0] = 1;
    step.fault[1] = index.value;
  } else if (const Int place = index.value - step.first; place >= 0 && place < step.count) {
    step.links[item] = exchanged(step.heads + offsets.of[1] + place * step.axis_stride, item + 1);
  }
}

/// Each item combines one element of the base with the values on its list.
struct ScatterStep {
  Int items;
  Loops<1> base_loops;
  Loops<1> value_loops;
  Reduction reduction;
  Int replaces;
  Elements base;
  Elements values;
  Elements result;
  const Int* heads;
  const Int* links;
};

/// The last of the values for an element, allowing for the others. The importers make them equal, so there is
/// room only when a kernel is tried by itself, on indices that the graph cannot give it.
ELEMENT void replace_item(const ScatterStep& step, Int item) {
  Int last = 0;
  for (Int link = step.heads[item]; link != 0; link = step.links[link - 1]) last = link > last ? link : last;
  const Elements& from = last == 0 ? step.base : step.values;
  const Int offset =
      last == 0 ? locate(step.base_loops, item).of[0] : locate(step.value_loops, last - 1).of[0];
  if (floating(step.result.dtype)) {
    Real kept = load_real(from, offset);
    for (Int link = step.heads[item]; link != 0; link = step.links[link - 1]) {
      const Real other = load_real(step.values, locate(step.value_loops, link - 1).of[0]);
      kept = including(kept, other.low, other.high);
    }
    return store(step.result, item, kept);
  }
  Whole kept = load_whole(from, offset);
  for (Int link = step.heads[item]; link != 0; link = step.links[link - 1]) {
    const Whole other = load_whole(step.values, locate(step.value_loops, link - 1).of[0]);
    kept.slack = greater(kept.slack, other.value == kept.value ? other.slack : infinity());
  }
  store(step.result, item, kept);
}

ELEMENT void run_item(const ScatterStep& step, Int item) {
  if (step.replaces != 0) return replace_item(step, item);
  const DType dtype = step.result.dtype;
  Partial total = load_partial(step.base, locate(step.base_loops, item).of[0], step.reduction, dtype);
  Int length = 1;
  for (Int link = step.heads[item]; link != 0; link = step.links[link - 1], ++length) {
    const Partial next =
        load_partial(step.values, locate(step.value_loops, link - 1).of[0], step.reduction, dtype);
    total = combined(total, next, step.reduction, dtype);
  }
  // Atomic additions flush denormal floats to zero.
  if (dtype == DType::F32 && step.reduction == Reduction::Sum && length > 1 && total.size > 0) {
    const double lost = 2 * static_cast<double>(length) * format_of(dtype).least_normal;
    total.real = {total.real.value, total.real.low - lost, total.real.high + lost};
  }
  store_total(step.result, item, total, length, step.reduction, dtype);
}

}  // namespace fusescope::reference
