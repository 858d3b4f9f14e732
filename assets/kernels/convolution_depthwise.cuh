// y from x, or with kBackward x from y, where each channel has a filter of its own. Going backward, a strip is a
// whole number of strides.

extern "C" __global__ void __launch_bounds__(kThreads)
    fused_kernel(T* __restrict__ x, const T* __restrict__ w, T* __restrict__ y, char*) {
  Index block = blockIdx.x;
  const Index first_channel = take(block, (kGroups + kBlockChannels - 1) / kBlockChannels) * kBlockChannels;
  Total* const filters = reinterpret_cast<Total*>(shared_memory());  // [tap][channel]
  for (Index slot = threadIdx.x; slot < kBlockChannels * volume(taps()); slot += kThreads) {
    Index tap = slot;
    const Index channel = first_channel + take(tap, kBlockChannels);
    const Index offset = channel * kWeightGroup + offset_of(take(tap, taps()), tap_strides());
    filters[slot] = channel < kGroups ? Total(w[offset]) : Total(0);
  }
  __syncthreads();

  const int own = threadIdx.x % kLanes * kVector;
  const Index channel = first_channel + own;
  const Strip strip = strip_at(block * kSlots + threadIdx.x / kLanes);
  if (channel >= kGroups || strip.image >= kBatch) return;
  const T* const from = (kBackward ? y : x) + strip.image * kFromBatch + channel * kFromChannel;
  Total totals[kStrip][kVector] = {};
#pragma unroll kRowsAtOnce
  for (Index row = 0; row < taps().d * taps().h; ++row) {
    const Place shift = Place{row / taps().h, row % taps().h, 0} * dilation() - padding();
    Place first = strip.first * stride() + shift;
    if (kBackward) {
      const Place reached = strip.first - Place{shift.d, shift.h, 0};
      if (!divides({stride().d, stride().h, 1}, reached)) continue;
      first = reached / stride() + Place{0, 0, kLowest};
    }
    const Window window(from, first);
#pragma unroll
    for (int tap = 0; tap < kTapsAcross; ++tap) {
      const Pack<Total, kVector> filter = load<kVector>(filters + (row * kTapsAcross + tap) * kBlockChannels + own);
#pragma unroll
      for (int j = 0; j < kStrip; ++j) {
        const Index reached = j + padding().w - tap * dilation().w;
        if (kBackward && reached % stride().w != 0) continue;
        const Index i = kBackward ? reached / stride().w - kLowest : j * stride().w + tap * dilation().w;
#pragma unroll
        for (int lane = 0; lane < kVector; ++lane) totals[j][lane] += window.vectors[i][lane] * filter[lane];
      }
    }
  }

  T* const to =
      (kBackward ? x : y) + strip.image * kToBatch + channel * kToChannel + offset_of(strip.first, to_strides());
#pragma unroll
  for (int j = 0; j < kStrip; ++j) {
    if (has_position(strip, j)) store<kVector>(to + j * to_strides().w, totals[j]);
  }
}
