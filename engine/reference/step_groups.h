#pragma once

// Grouped matrix products, whose groups' sizes are in the machine's memory.

#include "engine/reference/step_matmul.h"

namespace fusescope::reference {

/// How far a tensor's first element moves, in bytes.
struct Shift {
  Int each_position;  ///< For each place that a group starts along the divided axis.
  Int each_group;
};

/// One item for each element of the row-major result. Rows after the last group are left as they are.
struct GroupedStep {
  Int items;
  MatmulStep whole;  ///< The first group's product, if it had all of the divided axis.
  Int groups;
  bool cuts_rows;  ///< Otherwise the groups divide the inner axis, and each has a result of its own.
  Elements ends;
  Shift a;
  Shift b;
  Shift result;
};

/// The groups in turn. An end that is out of order or range counts as the nearest that is not.
struct GroupSpan {
  Int group = -1;
  Int start = 0;
  Int end = 0;
};

ELEMENT GroupSpan next_group(const GroupedStep& step, const GroupSpan& last) {
  const Int length = step.cuts_rows ? step.whole.m : step.whole.k;
  const Int end = load_whole(step.ends, last.group + 1).value;
  return {last.group + 1, last.end, end < last.end ? last.end : end > length ? length : end};
}

ELEMENT MatmulStep product_of(const GroupedStep& step, const GroupSpan& span) {
  MatmulStep product = step.whole;
  (step.cuts_rows ? product.m : product.k) = span.end - span.start;
  const auto move = [&](Elements& elements, const Shift& shift) {
    elements.data =
        static_cast<char*>(elements.data) + span.start * shift.each_position + span.group * shift.each_group;
  };
  move(product.a.elements, step.a);
  move(product.b.elements, step.b);
  move(product.result, step.result);
  return product;
}

ELEMENT void run_item(const GroupedStep& step, Int item) {
  const Int each = step.cuts_rows ? step.whole.n : step.whole.m * step.whole.n;
  for (GroupSpan span; span.group + 1 < step.groups;) {
    span = next_group(step, span);
    if (item / each >= (step.cuts_rows ? span.end : span.group + 1)) continue;
    return run_item(product_of(step, span), item - (step.cuts_rows ? span.start : span.group) * each);
  }
}

}  // namespace fusescope::reference
