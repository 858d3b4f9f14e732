// Partial results of w from x and y, where each channel has a filter of its own. A block sums one of kSplits shares of
// the strips, for kRowsAtOnce rows of its channels' filters.

extern "C" __global__ void __launch_bounds__(kThreads)
    fused_kernel(const T* __restrict__ x, T*, const T* __restrict__ y, Total* __restrict__ partials) {
  constexpr int kTaps = kRowsAtOnce * kTapsAcross;
  Index block = blockIdx.x;
  const Index first_row = take(block, taps().d * taps().h / kRowsAtOnce) * kRowsAtOnce;
  const Index first_channel = take(block, (kGroups + kBlockChannels - 1) / kBlockChannels) * kBlockChannels;
  const Index split = block;
  const int slot = threadIdx.x / kLanes;
  const int own = threadIdx.x % kLanes * kVector;
  const Index channel = first_channel + own;

  Total totals[kTaps][kVector] = {};
  for (Index number = split * kShare + slot; number < (split + 1) * kShare; number += kSlots) {
    const Strip strip = strip_at(number);
    if (channel >= kGroups || strip.image >= kBatch) break;
    const T* const gradients = y + strip.image * kToBatch + channel * kToChannel + offset_of(strip.first, to_strides());
    Pack<T, kVector> gradient[kStrip];
#pragma unroll
    for (int j = 0; j < kStrip; ++j) {
      if (has_position(strip, j)) gradient[j] = load<kVector>(gradients + j * to_strides().w);
    }
#pragma unroll
    for (int r = 0; r < kRowsAtOnce; ++r) {
      const Place row{(first_row + r) / taps().h, (first_row + r) % taps().h, 0};
      const Window window(x + strip.image * kFromBatch + channel * kFromChannel,
                          strip.first * stride() + row * dilation() - padding());
#pragma unroll
      for (int j = 0; j < kStrip; ++j) {
        if (!has_position(strip, j)) continue;
#pragma unroll
        for (int tap = 0; tap < kTapsAcross; ++tap) {
          const Pack<T, kVector>& met = window.vectors[j * stride().w + tap * dilation().w];
#pragma unroll
          for (int lane = 0; lane < kVector; ++lane) totals[r * kTapsAcross + tap][lane] += met[lane] * gradient[j][lane];
        }
      }
    }
  }

  Total* const shared = reinterpret_cast<Total*>(shared_memory());  // [slot][tap][channel]
#pragma unroll
  for (int tap = 0; tap < kTaps; ++tap) store<kVector>(shared + (slot * kTaps + tap) * kBlockChannels + own, totals[tap]);
  __syncthreads();
  for (int item = threadIdx.x; item < kTaps * kBlockChannels; item += kThreads) {
    Total total = 0;
#pragma unroll 8
    for (int other = 0; other < kSlots; ++other) total += shared[other * kTaps * kBlockChannels + item];
    const Index filter = first_channel + item % kBlockChannels;
    Index tap = first_row * kTapsAcross + item / kBlockChannels;
    if (filter < kGroups)
      partials[split * kWeights + filter * kWeightGroup + offset_of(take(tap, taps()), tap_strides())] = total;
  }
}
