// Adds the kSplits partial results of each weight's gradient, in a fixed order. kParts threads share a weight.

extern "C" __global__ void __launch_bounds__(kThreads)
    fused_kernel(const T*, T* __restrict__ w, const T*, const Total* __restrict__ partials) {
  constexpr int kAcross = kThreads / kParts;
  const Index weight = static_cast<Index>(blockIdx.x) * kAcross + threadIdx.x % kAcross;
  const int part = threadIdx.x / kAcross;
  Total total = 0;
  if (weight < kWeights) {
#pragma unroll 8
    for (Index split = part; split < kSplits; split += kParts) total += partials[split * kWeights + weight];
  }
  if constexpr (kParts > 1) {
    Total* const totals = reinterpret_cast<Total*>(shared_memory());
    totals[threadIdx.x] = total;
    __syncthreads();
    for (int other = 1; other < kParts && part == 0; ++other) total += totals[other * kAcross + threadIdx.x];
  }
  if (part == 0 && weight < kWeights) w[weight] = total;
}
