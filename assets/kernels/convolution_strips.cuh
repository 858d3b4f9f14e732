// What the depthwise kernels share. A thread takes kVector channels of a strip of kStrip positions along the last
// axis, and kLanes threads take neighbouring channels.

constexpr int kSlots = kThreads / kLanes;  // strips that a block takes at once
constexpr int kBlockChannels = kLanes * kVector;

struct Strip {
  Index image;
  Place first;
};

// Neighbouring threads read neighbouring bytes. When those are channels, neighbouring strips share their rows.
INLINE Strip strip_at(Index number) {
  const Index across = (to_size().w + kStrip - 1) / kStrip;
  if (kLanes == 1) {
    const Place at = take(number, {to_size().d, to_size().h, across});
    return {number, {at.d, at.h, at.w * kStrip}};
  }
  const Place at = take(number, {to_size().d, across, to_size().h});
  return {number, {at.d, at.w, at.h * kStrip}};
}

INLINE bool has_position(Strip strip, int j) { return to_size().w % kStrip == 0 || strip.first.w + j < to_size().w; }

// The kSpan positions of one row that a strip meets, with zeros outside the image.
struct Window {
  Pack<T, kVector> vectors[kSpan];

  INLINE Window(const T* image, Place first) {
    const bool has_row = is_inside({first.d, first.h, 0}, from_size());
    const Index offset = offset_of(first, from_strides());
#pragma unroll
    for (int i = 0; i < kSpan; ++i) {
      if (has_row && is_inside(first.w + i, from_size().w))
        vectors[i] = load<kVector>(image + offset + i * from_strides().w);
    }
  }
};
