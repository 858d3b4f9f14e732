// The PTX of sm_90a: memory barriers, the tensor copy engine (TMA), and warpgroup matrix products (wgmma).
// Shared memory is named by its 32-bit address.

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
namespace hopper {

INLINE u32 address_of(const void* shared) { return static_cast<u32>(__cvta_generic_to_shared(shared)); }

template <int Count>
INLINE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
INLINE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

// A barrier for some of the block's warps.
template <int Threads>
INLINE void sync_threads() {
  asm volatile("bar.sync 1, %0;" ::"n"(Threads) : "memory");
}

// Orders this thread's writes to shared memory before what the copy engine and the tensor cores do with it.
INLINE void fence_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// ---- Barriers in shared memory, which count arrivals and bytes ----

INLINE void init_barrier(u32 barrier, u32 arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}
INLINE void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

INLINE void arrive_expecting(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}
INLINE void arrive(u32 barrier) { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory"); }
// At the same barrier of the cluster's block number `rank`.
INLINE void arrive_at(u32 barrier, u32 rank) {
  asm volatile("{.reg .b32 a; mapa.shared::cluster.u32 a, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [a];}"
               ::"r"(barrier), "r"(rank) : "memory");
}
// Waits for the end of the phase with this parity.
INLINE void wait(u32 barrier, u32 parity) {
  asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again;}"
               ::"r"(barrier), "r"(parity) : "memory");
}

// ---- Copies of boxes: 64 lines of 64 16-bit elements, in which 16-byte chunk c of line l lies at c ^ l % 8 ----

constexpr int kBox = 64;
constexpr int kLineBytes = 128;
constexpr int kBoxBytes = kBox * kLineBytes;
constexpr int kMapBytes = 128;

// Writes the tensor map of `Layers` matrices to `map`, in global memory. Built here, it needs nothing from the host.
// A whole warp calls this, with 128 aligned bytes of shared memory to draft it in. What lies outside reads as 0.
template <u32 Width, u32 Lines, u32 Layers, u64 LineBytes, u64 LayerBytes>
INLINE void make_map(void* map, char* draft, const void* first) {
  reinterpret_cast<u32*>(draft)[threadIdx.x % 32] = 0;
  __syncwarp();
  const u32 at = address_of(draft);
#define SET(field, type, value) "tensormap.replace.tile." field ".shared::cta.b1024." type " [%0], " value ";\n"
  if (threadIdx.x % 32 == 0) {
    asm volatile(SET("global_address", "b64", "%1") SET("rank", "b32", "2")
                 SET("box_dim", "b32", "0, 64") SET("box_dim", "b32", "1, 64") SET("box_dim", "b32", "2, 1")
                 SET("global_dim", "b32", "0, %2") SET("global_dim", "b32", "1, %3") SET("global_dim", "b32", "2, %4")
                 SET("global_stride", "b64", "0, %5") SET("global_stride", "b64", "1, %6")
                 SET("element_stride", "b32", "0, 1") SET("element_stride", "b32", "1, 1")
                 SET("element_stride", "b32", "2, 1") SET("elemtype", "b32", "1")
                 SET("interleave_layout", "b32", "0") SET("swizzle_mode", "b32", "3") SET("fill_mode", "b32", "0")
                 ::"r"(at), "l"(first), "r"(Width), "r"(Lines), "r"(Layers), "l"(LineBytes), "l"(LayerBytes) : "memory");
  }
#undef SET
  __syncwarp();
  asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
               ::"l"(map), "r"(at) : "memory");
}
// The thread that copies calls this first, since the copy engine may remember another map at that address.
INLINE void acquire_map(const void* map) {
  asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;\n"
               "cp.async.bulk.commit_group;\n cp.async.bulk.wait_group.read 0;" ::"l"(map) : "memory");
}

// `x` must be a multiple of 8. With `to_pair`, both blocks of the cluster get the box, and count it on their barrier.
INLINE void copy_box(u32 to, const void* map, int x, int line, int layer, u32 barrier, bool to_pair) {
#define COPY "cp.async.bulk.tensor.3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
  if (to_pair) {
    asm volatile(COPY ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                 ::"r"(to), "l"(map), "r"(x), "r"(line), "r"(layer), "r"(barrier), "h"(u16(3)) : "memory");
  } else {
    asm volatile(COPY " [%0], [%1, {%2, %3, %4}], [%5];"
                 ::"r"(to), "l"(map), "r"(x), "r"(line), "r"(layer), "r"(barrier) : "memory");
  }
#undef COPY
}

// Stores four 8 x 8 matrices that lie as products do. Lane l gives the address of row l % 8 of matrix l / 8.
INLINE void store_matrices(u32 row, const u32* words) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
               ::"r"(row), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]) : "memory");
}

// ---- Products ----

// Describes 16 steps of k, from 16 * `part`, of consecutive boxes. With AlongK, k runs along their lines.
template <bool AlongK>
INLINE u64 describe(u32 boxes, int part) {
  constexpr u64 kSwizzled = 1ull << 62, kEightLines = u64(8 * kLineBytes >> 4) << 32;
  constexpr u32 kNextBox = (AlongK ? 1 : kBoxBytes >> 4) << 16;
  return kSwizzled | kEightLines | (kNextBox + ((boxes & 0x3ffff) >> 4) + part * (AlongK ? 2 : kLineBytes));
}

#define FIRST_64 \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NEXT_64 \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
  "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)
#define OPERANDS "l"(a), "l"(b), "r"(u32(adds)), "n"(int(!AAlongK)), "n"(int(!BAlongK))
#define PRODUCT(types)                                                                                         \
  if constexpr (Count == 64) {                                                                                 \
    asm volatile("{.reg .pred p; setp.ne.u32 p, %66, 0; wgmma.mma_async.sync.aligned.m64n128k16.f32." types    \
                 " {" FIRST_64 "}, %64, %65, p, 1, 1, %67, %68;}" : SUMS_64(0) : OPERANDS);                    \
  } else {                                                                                                     \
    asm volatile("{.reg .pred p; setp.ne.u32 p, %130, 0; wgmma.mma_async.sync.aligned.m64n256k16.f32." types   \
                 " {" FIRST_64 ", " NEXT_64 "}, %128, %129, p, 1, 1, %131, %132;}" : SUMS_64(0), SUMS_64(64) : OPERANDS); \
  }

// Starts sums = a b, or adds that to them: 64 rows by 2 * Count columns, for a warpgroup. Thread t of warp w has
// element (16 w + t / 4 + i / 2 % 2 * 8, i / 4 * 8 + t % 4 * 2 + i % 2) in sums[i].
template <typename T, bool AAlongK, bool BAlongK, int Count>
INLINE void multiply(float (&sums)[Count], u64 a, u64 b, bool adds) {
  static_assert(Count == 64 || Count == 128);
  if constexpr (is_same<T, bf16>) {
    PRODUCT("bf16.bf16")
  } else {
    PRODUCT("f16.f16")
  }
}

#undef FIRST_64
#undef NEXT_64
#undef SUMS_4
#undef SUMS_16
#undef SUMS_64
#undef OPERANDS
#undef PRODUCT

INLINE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Pending>
INLINE void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}
// Keeps the compiler from reading sums before the wait that precedes this.
template <int Count>
INLINE void pin(float (&sums)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

}  // namespace hopper
#endif
