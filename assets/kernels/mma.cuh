// A warp's tensor-core instructions, as every GPU since Ampere has them. All 32 lanes call each together.
// A fragment is an 8 x 8 matrix of 16-bit elements: lane l has two neighbours in row l / 4, from column l % 4 * 2.

#ifndef FUSESCOPE_EMULATOR

// c += a b. The fragments of a, 16 x 16, are its top left, bottom left, top right and bottom right.
// Those of b, 16 x 8, are its upper and lower halves, each transposed. c[0] and c[1] are in the upper half of c.
template <typename T>
INLINE void mma(float (&c)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  if constexpr (is_same<T, bf16>) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
  } else {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
  }
}

// Loads four fragments from shared memory. Lane l gives the 16 aligned bytes of row l % 8 of fragment l / 8.
template <bool Transposed>
INLINE void load_fragments(u32 (&to)[4], const void* row) {
  const u32 address = static_cast<u32>(__cvta_generic_to_shared(row));
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
  }
}

// As async_copy, or else it writes zeros and does not read `from`.
template <int Bytes>
INLINE void async_copy_if(bool wanted, void* to, const void* from) {
  const u32 address = static_cast<u32>(__cvta_generic_to_shared(to));
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(wanted ? 16 : 0)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(from), "n"(Bytes),
                 "r"(wanted ? Bytes : 0)
                 : "memory");
  }
}

#else

// A warp runs until it waits for its block, so all warps can pass their operands through one static array.

template <typename T>
inline void mma(float (&c)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  static float rows[16][16];
  static float columns[8][16];
  const u32 row = threadIdx.x % 32 / 4, pair = threadIdx.x % 4 * 2;
  const auto spread = [](float* to, u32 word) {
    to[0] = bit_cast<T>(static_cast<u16>(word));
    to[1] = bit_cast<T>(static_cast<u16>(word >> 16));
  };
  for (int i = 0; i < 4; ++i) spread(&rows[row + i % 2 * 8][pair + i / 2 * 8], a[i]);
  spread(&columns[row][pair], b0);
  spread(&columns[row][pair + 8], b1);
  __syncwarp();
  for (int i = 0; i < 4; ++i) {
    const float* const left = rows[row + i / 2 * 8];
    const float* const right = columns[pair + i % 2];
    double sum = c[i];
    for (int k = 0; k < 16; ++k) sum += static_cast<double>(left[k]) * right[k];
    c[i] = sum;
  }
  __syncwarp();
}

template <bool Transposed>
inline void load_fragments(u32 (&to)[4], const void* row) {
  alignas(16) static u16 rows[32][8];
  const u32 lane = threadIdx.x % 32, pair = lane % 4 * 2;
  *reinterpret_cast<uint4*>(rows[lane]) = *static_cast<const uint4*>(row);
  __syncwarp();
  for (int i = 0; i < 4; ++i) {
    to[i] = Transposed ? rows[8 * i + pair][lane / 4] | u32{rows[8 * i + pair + 1][lane / 4]} << 16
                       : rows[8 * i + lane / 4][pair] | u32{rows[8 * i + lane / 4][pair + 1]} << 16;
  }
  __syncwarp();
}

template <int Bytes>
inline void async_copy_if(bool wanted, void* to, const void* from) {
  alignas(16) static const char zeros[16] = {};
  async_copy<Bytes>(to, wanted ? from : zeros);
}

#endif
