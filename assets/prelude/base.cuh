// The device prelude: what every generated kernel is compiled after. It includes no header, which keeps
// NVRTC fast. The emulator defines FUSESCOPE_EMULATOR and supplies CUDA's own names and the PTX.

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

#define INLINE __device__ __forceinline__
