// How a block finds its tensor in a table, and learns that it is the last to finish.

// A table starts with the first block of each of its `count` members, in rising order.
INLINE u32 member_of_block(const i64* table, u32 count) {
  // Eight loads at a time, since each may have to wait for L2.
  u32 low = 0;
  u32 step = 1;
  while (step * 9 < count) step *= 9;
  for (; step > 0; step /= 9) {
    u32 passed = 0;
#pragma unroll
    for (u32 i = 1; i < 9; ++i) {
      const u32 member = low + i * step;
      passed += (member < count) & (table[min(member, count - 1)] <= blockIdx.x);
    }
    low += passed * step;
  }
  return low;
}

// Whether this block is the last of `blocks` to get here, and so sees what each of them wrote before.
// The counter is back at 0 afterwards.
INLINE bool last_to_arrive(u32* counter, u32 blocks) {
  bool last = false;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(counter, blocks - 1) == blocks - 1;
    __threadfence();
  }
  return __syncthreads_or(last);
}
