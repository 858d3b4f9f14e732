# AOT ID: ['0_forward']
from ctypes import c_void_p, c_long, c_int
import torch
import math
import random
import os
import tempfile
from math import inf, nan
from cmath import nanj
from torch._inductor.hooks import run_intermediate_hooks
from torch._inductor.utils import maybe_profile
from torch._inductor.codegen.memory_planning import _align as align
from torch import device, empty_strided
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.select_algorithm import extern_kernels
import triton
import triton.language as tl
from torch._inductor.runtime.triton_heuristics import start_graph, end_graph
from torch._C import _cuda_getCurrentRawStream as get_raw_stream

aten = torch.ops.aten
inductor_ops = torch.ops.inductor
_quantized = torch.ops._quantized
assert_size_stride = torch._C._dynamo.guards.assert_size_stride
assert_alignment = torch._C._dynamo.guards.assert_alignment
empty_strided_cpu = torch._C._dynamo.guards._empty_strided_cpu
empty_strided_cpu_pinned = torch._C._dynamo.guards._empty_strided_cpu_pinned
empty_strided_cuda = torch._C._dynamo.guards._empty_strided_cuda
empty_strided_xpu = torch._C._dynamo.guards._empty_strided_xpu
empty_strided_mtia = torch._C._dynamo.guards._empty_strided_mtia
reinterpret_tensor = torch._C._dynamo.guards._reinterpret_tensor
alloc_from_pool = torch.ops.inductor._alloc_from_pool
async_compile = AsyncCompile()
empty_strided_p2p = torch._C._distributed_c10d._SymmetricMemory.empty_strided_p2p


# kernel path: c4db3i4eovbtwbiqt7au3ccupy7ipsbvd6asgf2277v3ufjcp5pc.py
# Topologically Sorted Source Nodes: [x, square, mean, add, rsqrt, mul, mul_1], Original ATen: [aten.embedding, aten.pow, aten.mean, aten.add, aten.rsqrt, aten.mul]
# Source node to ATen node mapping:
#   add => add
#   mean => mean
#   mul => mul
#   mul_1 => mul_1
#   rsqrt => rsqrt
#   square => pow_1
#   x => embedding
# Graph fragment:
#   %primals_1 : Tensor "i64[8, 2048][2048, 1]cuda:0" = PlaceHolder[target=primals_1]
#   %primals_2 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=primals_2]
#   %embedding : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=embedding]
#   %buf1 : Tensor "f32[8, 2048, 1][2048, 1, 16384]cuda:0" = PlaceHolder[target=buf1]
#   %rsqrt : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0" = PlaceHolder[target=rsqrt]
#   %primals_3 : Tensor "bf16[1024][1]cuda:0" = PlaceHolder[target=primals_3]
#   %embedding : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=4] = call_function[target=torch.ops.aten.embedding.default](args = (%primals_2, %primals_1), kwargs = {})
#   %pow_1 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%embedding, 2), kwargs = {})
#   %mean : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mean.dim](args = (%pow_1, [-1], True), kwargs = {})
#   %add : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%mean, 1e-06), kwargs = {})
#   %rsqrt : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.rsqrt.default](args = (%add,), kwargs = {})
#   %mul : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%embedding, %rsqrt), kwargs = {})
#   %mul_1 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul, %primals_3), kwargs = {})
#   return %embedding,%buf1,%rsqrt,%mul_1
triton_per_fused_add_embedding_mean_mul_pow_rsqrt_0 = async_compile.triton('triton_per_fused_add_embedding_mean_mul_pow_rsqrt_0', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.persistent_reduction(
    size_hints={'x': 16384, 'r0_': 1024},
    reduction_hint=ReductionHint.INNER,
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*i64', 'in_ptr1': '*bf16', 'in_ptr2': '*bf16', 'out_ptr0': '*bf16', 'out_ptr2': '*bf16', 'out_ptr3': '*bf16', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]], (5,): [['tt.divisibility', 16]], (6,): [['tt.divisibility', 16]], (7,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_per_fused_add_embedding_mean_mul_pow_rsqrt_0', 'mutated_arg_names': [], 'optimize_mem': False, 'no_x_dim': None, 'atomic_add_found': False, 'num_load': 2, 'num_store': 3, 'num_reduction': 1, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 196608, 'r0_': 134219776}}
)
@triton.jit
def triton_per_fused_add_embedding_mean_mul_pow_rsqrt_0(in_ptr0, in_ptr1, in_ptr2, out_ptr0, out_ptr2, out_ptr3, xnumel, r0_numel, XBLOCK : tl.constexpr):
    xnumel = 16384
    r0_numel = 1024
    R0_BLOCK: tl.constexpr = 1024
    rnumel = r0_numel
    RBLOCK: tl.constexpr = R0_BLOCK
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:, None]
    xmask = tl.full([XBLOCK], True, tl.int1)[:, None]
    r0_index = tl.arange(0, R0_BLOCK)[None, :]
    r0_offset = 0
    r0_mask = tl.full([R0_BLOCK], True, tl.int1)[None, :]
    roffset = r0_offset
    rindex = r0_index
    x0 = xindex
    r0_1 = r0_index
    tmp0 = tl.load(in_ptr0 + (x0), None, eviction_policy='evict_last')
    tmp19 = tl.load(in_ptr2 + (r0_1), None, eviction_policy='evict_last').to(tl.float32)
    tmp1 = tl.full([1, 1], 16384, tl.int32)
    tmp2 = tmp0 + tmp1
    tmp3 = tmp0 < 0
    tmp4 = tl.where(tmp3, tmp2, tmp0)
    tl.device_assert((0 <= tmp4) & (tmp4 < 16384), "index out of bounds: 0 <= tmp4 < 16384")
    tmp6 = tl.load(in_ptr1 + (r0_1 + 1024*tmp4), None).to(tl.float32)
    tmp7 = tmp6 * tmp6
    tmp8 = tmp7.to(tl.float32)
    tmp9 = tl.broadcast_to(tmp8, [XBLOCK, R0_BLOCK])
    tmp11 = tl.sum(tmp9, 1)[:, None].to(tl.float32)
    tmp12 = tl.full([1, 1], 1024.0, tl.float32)
    tmp13 = (tmp11 / tmp12)
    tmp14 = tmp13.to(tl.float32)
    tmp15 = tl.full([1, 1], 1e-06, tl.float32)
    tmp16 = tmp14 + tmp15
    tmp17 = libdevice.rsqrt(tmp16)
    tmp18 = tmp6 * tmp17
    tmp20 = tmp18 * tmp19
    tl.store(out_ptr0 + (r0_1 + 1024*x0), tmp6, None)
    tl.store(out_ptr2 + (x0), tmp17, None)
    tl.store(out_ptr3 + (r0_1 + 1024*x0), tmp20, None)
''', device_str='cuda')


# kernel path: cwjmyxtlvng6kzbomotb4r5vuctfxlhwzcp4tuhve2nlbn3ww6k5.py
# Topologically Sorted Source Nodes: [linear, unflatten, heads, split, k_1], Original ATen: [aten._unsafe_view, aten.view, aten.transpose, aten.split_with_sizes, aten.unsqueeze, aten.expand, aten.clone]
# Source node to ATen node mapping:
#   heads => permute_1
#   k_1 => clone, expand, unsqueeze_1
#   linear => view_1
#   split => split_with_sizes
#   unflatten => view_2
# Graph fragment:
#   %mm : Tensor "bf16[16384, 1536][1536, 1]cuda:0" = PlaceHolder[target=mm]
#   %view_1 : Tensor "bf16[8, 2048, 1536][3145728, 1536, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm, [8, 2048, 1536]), kwargs = {})
#   %view_2 : Tensor "bf16[8, 2048, 24, 64][3145728, 1536, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%view_1, [8, 2048, 24, 64]), kwargs = {})
#   %permute_1 : Tensor "bf16[8, 24, 2048, 64][3145728, 64, 1536, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.permute.default](args = (%view_2, [0, 2, 1, 3]), kwargs = {})
#   %split_with_sizes : [num_users=3] = call_function[target=torch.ops.aten.split_with_sizes.default](args = (%permute_1, [16, 4, 4], 1), kwargs = {})
#   %unsqueeze_1 : Tensor "bf16[8, 4, 1, 2048, 64][3145728, 64, 3145728, 1536, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.unsqueeze.default](args = (%getitem_1, 2), kwargs = {})
#   %expand : Tensor "bf16[8, 4, 4, 2048, 64][3145728, 64, 0, 1536, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.expand.default](args = (%unsqueeze_1, [8, 4, 4, 2048, 64]), kwargs = {})
#   %clone : Tensor "bf16[8, 4, 4, 2048, 64][2097152, 524288, 131072, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.clone.default](args = (%expand,), kwargs = {memory_format: torch.contiguous_format})
#   return %clone
triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_1 = async_compile.triton('triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_1', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 16777216}, 
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*bf16', 'out_ptr0': '*bf16', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_1', 'mutated_arg_names': [], 'optimize_mem': False, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 1, 'num_store': 1, 'num_reduction': 0, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 75497472}},
    min_elem_per_thread=0
)
@triton.jit
def triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_1(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
    xnumel = 16777216
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = tl.full([XBLOCK], True, tl.int1)[:]
    x0 = (xindex % 64)
    x1 = ((xindex // 64) % 2048)
    x3 = ((xindex // 524288) % 4)
    x4 = xindex // 2097152
    x5 = xindex
    tmp0 = tl.load(in_ptr0 + (1024 + x0 + 64*x3 + 1536*x1 + 3145728*x4), None, eviction_policy='evict_last').to(tl.float32)
    tl.store(out_ptr0 + (x5), tmp0, None)
''', device_str='cuda')


# kernel path: ckuyjar4jf4t6gsx56wjpcamhiyp4r6dowhjg63cnorwxew5yh2h.py
# Topologically Sorted Source Nodes: [linear, unflatten, heads, split, v_1], Original ATen: [aten._unsafe_view, aten.view, aten.transpose, aten.split_with_sizes, aten.unsqueeze, aten.expand, aten.clone]
# Source node to ATen node mapping:
#   heads => permute_1
#   linear => view_1
#   split => split_with_sizes
#   unflatten => view_2
#   v_1 => clone_1, expand_1, unsqueeze_2
# Graph fragment:
#   %mm : Tensor "bf16[16384, 1536][1536, 1]cuda:0" = PlaceHolder[target=mm]
#   %view_1 : Tensor "bf16[8, 2048, 1536][3145728, 1536, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm, [8, 2048, 1536]), kwargs = {})
#   %view_2 : Tensor "bf16[8, 2048, 24, 64][3145728, 1536, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%view_1, [8, 2048, 24, 64]), kwargs = {})
#   %permute_1 : Tensor "bf16[8, 24, 2048, 64][3145728, 64, 1536, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.permute.default](args = (%view_2, [0, 2, 1, 3]), kwargs = {})
#   %split_with_sizes : [num_users=3] = call_function[target=torch.ops.aten.split_with_sizes.default](args = (%permute_1, [16, 4, 4], 1), kwargs = {})
#   %unsqueeze_2 : Tensor "bf16[8, 4, 1, 2048, 64][3145728, 64, 3145728, 1536, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.unsqueeze.default](args = (%getitem_2, 2), kwargs = {})
#   %expand_1 : Tensor "bf16[8, 4, 4, 2048, 64][3145728, 64, 0, 1536, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.expand.default](args = (%unsqueeze_2, [8, 4, 4, 2048, 64]), kwargs = {})
#   %clone_1 : Tensor "bf16[8, 4, 4, 2048, 64][2097152, 524288, 131072, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.clone.default](args = (%expand_1,), kwargs = {memory_format: torch.contiguous_format})
#   return %clone_1
triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_2 = async_compile.triton('triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_2', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 16777216}, 
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*bf16', 'out_ptr0': '*bf16', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_2', 'mutated_arg_names': [], 'optimize_mem': False, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 1, 'num_store': 1, 'num_reduction': 0, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 75497472}},
    min_elem_per_thread=0
)
@triton.jit
def triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_2(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
    xnumel = 16777216
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = tl.full([XBLOCK], True, tl.int1)[:]
    x0 = (xindex % 64)
    x1 = ((xindex // 64) % 2048)
    x3 = ((xindex // 524288) % 4)
    x4 = xindex // 2097152
    x5 = xindex
    tmp0 = tl.load(in_ptr0 + (1280 + x0 + 64*x3 + 1536*x1 + 3145728*x4), None, eviction_policy='evict_last').to(tl.float32)
    tl.store(out_ptr0 + (x5), tmp0, None)
''', device_str='cuda')


# kernel path: cgn2eiys6epiatffmtwluby6s7drnpwnoomofwvc7ytgbydgukpn.py
# Topologically Sorted Source Nodes: [position, getitem, mask, mixed], Original ATen: [aten.arange, aten.unsqueeze, aten.le, aten.scalar_tensor, aten.where]
# Source node to ATen node mapping:
#   getitem => unsqueeze
#   mask => le
#   mixed => full_default, full_default_1, where
#   position => iota
# Graph fragment:
#   %iota : Tensor "i64[2048][1]cuda:0"[num_users=2] = call_function[target=torch.ops.prims.iota.default](args = (2048,), kwargs = {start: 0, step: 1, dtype: torch.int64, device: cuda:0, requires_grad: False})
#   %unsqueeze : Tensor "i64[2048, 1][1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.unsqueeze.default](args = (%iota, 1), kwargs = {})
#   %le : Tensor "b8[2048, 2048][2048, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.le.Tensor](args = (%iota, %unsqueeze), kwargs = {})
#   %full_default : Tensor "bf16[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.full.default](args = ([], -65536.0), kwargs = {dtype: torch.bfloat16, layout: torch.strided, device: cuda:0, pin_memory: False})
#   %full_default_1 : Tensor "bf16[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.full.default](args = ([], 0.0), kwargs = {dtype: torch.bfloat16, layout: torch.strided, device: cuda:0, pin_memory: False})
#   %where : Tensor "bf16[2048, 2048][2048, 1]cuda:0"[num_users=3] = call_function[target=torch.ops.aten.where.self](args = (%le, %full_default_1, %full_default), kwargs = {})
#   return %where
triton_poi_fused_arange_le_scalar_tensor_unsqueeze_where_3 = async_compile.triton('triton_poi_fused_arange_le_scalar_tensor_unsqueeze_where_3', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 4194304}, 
    filename=__file__,
    triton_meta={'signature': {'out_ptr0': '*bf16', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_poi_fused_arange_le_scalar_tensor_unsqueeze_where_3', 'mutated_arg_names': [], 'optimize_mem': False, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 0, 'num_store': 1, 'num_reduction': 0, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 16777216}},
    min_elem_per_thread=0
)
@triton.jit
def triton_poi_fused_arange_le_scalar_tensor_unsqueeze_where_3(out_ptr0, xnumel, XBLOCK : tl.constexpr):
    xnumel = 4194304
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = tl.full([XBLOCK], True, tl.int1)[:]
    x0 = (xindex % 2048)
    x1 = xindex // 2048
    x2 = xindex
    tmp0 = x0
    tmp1 = x1
    tmp2 = tmp0 <= tmp1
    tmp3 = tl.full([1], 0.0, tl.float32)
    tmp4 = tl.full([1], -65536.0, tl.float32)
    tmp5 = tl.where(tmp2, tmp3, tmp4)
    tl.store(out_ptr0 + (x2), tmp5, None)
''', device_str='cuda')


# kernel path: cacvppyspydezunwl2jp2rms2it7kpav2zn2uxwcedfms5l4fg6k.py
# Topologically Sorted Source Nodes: [linear_1, x_1, square_1, mean_1, add_2, rsqrt_1, mul_2, mul_3], Original ATen: [aten._unsafe_view, aten.add, aten.pow, aten.mean, aten.rsqrt, aten.mul]
# Source node to ATen node mapping:
#   add_2 => add_2
#   linear_1 => view_7
#   mean_1 => mean_1
#   mul_2 => mul_2
#   mul_3 => mul_3
#   rsqrt_1 => rsqrt_1
#   square_1 => pow_2
#   x_1 => add_1
# Graph fragment:
#   %embedding : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=embedding]
#   %mm_1 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_1]
#   %buf14 : Tensor "f32[8, 2048, 1][2048, 1, 16384]cuda:0" = PlaceHolder[target=buf14]
#   %rsqrt_1 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0" = PlaceHolder[target=rsqrt_1]
#   %primals_6 : Tensor "bf16[1024][1]cuda:0" = PlaceHolder[target=primals_6]
#   %view_7 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_1, [8, 2048, 1024]), kwargs = {})
#   %add_1 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=3] = call_function[target=torch.ops.aten.add.Tensor](args = (%embedding, %view_7), kwargs = {})
#   %pow_2 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%add_1, 2), kwargs = {})
#   %mean_1 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mean.dim](args = (%pow_2, [-1], True), kwargs = {})
#   %add_2 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%mean_1, 1e-06), kwargs = {})
#   %rsqrt_1 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.rsqrt.default](args = (%add_2,), kwargs = {})
#   %mul_2 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%add_1, %rsqrt_1), kwargs = {})
#   %mul_3 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_2, %primals_6), kwargs = {})
#   return %buf14,%rsqrt_1,%mul_3
triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_4 = async_compile.triton('triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_4', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.persistent_reduction(
    size_hints={'x': 16384, 'r0_': 1024},
    reduction_hint=ReductionHint.INNER,
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*bf16', 'in_ptr1': '*bf16', 'in_ptr2': '*bf16', 'out_ptr1': '*bf16', 'out_ptr2': '*bf16', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]], (5,): [['tt.divisibility', 16]], (6,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_4', 'mutated_arg_names': [], 'optimize_mem': False, 'no_x_dim': None, 'atomic_add_found': False, 'num_load': 3, 'num_store': 2, 'num_reduction': 1, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 65536, 'r0_': 134219776}}
)
@triton.jit
def triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_4(in_ptr0, in_ptr1, in_ptr2, out_ptr1, out_ptr2, xnumel, r0_numel, XBLOCK : tl.constexpr):
    xnumel = 16384
    r0_numel = 1024
    R0_BLOCK: tl.constexpr = 1024
    rnumel = r0_numel
    RBLOCK: tl.constexpr = R0_BLOCK
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:, None]
    xmask = tl.full([XBLOCK], True, tl.int1)[:, None]
    r0_index = tl.arange(0, R0_BLOCK)[None, :]
    r0_offset = 0
    r0_mask = tl.full([R0_BLOCK], True, tl.int1)[None, :]
    roffset = r0_offset
    rindex = r0_index
    r0_1 = r0_index
    x0 = xindex
    tmp0 = tl.load(in_ptr0 + (r0_1 + 1024*x0), None).to(tl.float32)
    tmp1 = tl.load(in_ptr1 + (r0_1 + 1024*x0), None).to(tl.float32)
    tmp15 = tl.load(in_ptr2 + (r0_1), None, eviction_policy='evict_last').to(tl.float32)
    tmp2 = tmp0 + tmp1
    tmp3 = tmp2 * tmp2
    tmp4 = tmp3.to(tl.float32)
    tmp5 = tl.broadcast_to(tmp4, [XBLOCK, R0_BLOCK])
    tmp7 = tl.sum(tmp5, 1)[:, None].to(tl.float32)
    tmp8 = tl.full([1, 1], 1024.0, tl.float32)
    tmp9 = (tmp7 / tmp8)
    tmp10 = tmp9.to(tl.float32)
    tmp11 = tl.full([1, 1], 1e-06, tl.float32)
    tmp12 = tmp10 + tmp11
    tmp13 = libdevice.rsqrt(tmp12)
    tmp14 = tmp2 * tmp13
    tmp16 = tmp14 * tmp15
    tl.store(out_ptr1 + (x0), tmp13, None)
    tl.store(out_ptr2 + (r0_1 + 1024*x0), tmp16, None)
''', device_str='cuda')


# kernel path: cw3y7nwhxnlakq43bekpa65bycvwlcjkuvkian5tcvbchrwg2sny.py
# Topologically Sorted Source Nodes: [linear_2, hidden], Original ATen: [aten._unsafe_view, aten.gelu]
# Source node to ATen node mapping:
#   hidden => add_3, convert_element_type_6, convert_element_type_7, erf, mul_4, mul_5, mul_6
#   linear_2 => view_9
# Graph fragment:
#   %mm_2 : Tensor "bf16[16384, 4096][4096, 1]cuda:0" = PlaceHolder[target=mm_2]
#   %view_9 : Tensor "bf16[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_2, [8, 2048, 4096]), kwargs = {})
#   %convert_element_type_6 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%view_9, torch.float32), kwargs = {})
#   %mul_4 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%convert_element_type_6, 0.5), kwargs = {})
#   %mul_5 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%convert_element_type_6, 0.7071067811865476), kwargs = {})
#   %erf : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.erf.default](args = (%mul_5,), kwargs = {})
#   %add_3 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%erf, 1), kwargs = {})
#   %mul_6 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_4, %add_3), kwargs = {})
#   %convert_element_type_7 : Tensor "bf16[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%mul_6, torch.bfloat16), kwargs = {})
#   return %convert_element_type_7
triton_poi_fused__unsafe_view_gelu_5 = async_compile.triton('triton_poi_fused__unsafe_view_gelu_5', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 67108864}, 
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*bf16', 'out_ptr0': '*bf16', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_poi_fused__unsafe_view_gelu_5', 'mutated_arg_names': [], 'optimize_mem': False, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 1, 'num_store': 1, 'num_reduction': 0, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 402653184}},
    min_elem_per_thread=0
)
@triton.jit
def triton_poi_fused__unsafe_view_gelu_5(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
    xnumel = 67108864
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = tl.full([XBLOCK], True, tl.int1)[:]
    x0 = xindex
    tmp0 = tl.load(in_ptr0 + (x0), None).to(tl.float32)
    tmp1 = tmp0.to(tl.float32)
    tmp2 = tl.full([1], 0.5, tl.float32)
    tmp3 = tmp1 * tmp2
    tmp4 = tl.full([1], 0.7071067811865476, tl.float32)
    tmp5 = tmp1 * tmp4
    tmp6 = libdevice.erf(tmp5)
    tmp7 = tl.full([1], 1.0, tl.float32)
    tmp8 = tmp6 + tmp7
    tmp9 = tmp3 * tmp8
    tmp10 = tmp9.to(tl.float32)
    tl.store(out_ptr0 + (x0), tmp10, None)
''', device_str='cuda')


# kernel path: cuwdupt4is4lfwdk5qnhpzcufxrj4mzyr63qsfofhe6yhk7mhs6f.py
# Topologically Sorted Source Nodes: [linear_1, x_1, linear_3, x_2, square_2, mean_2, add_4, rsqrt_2, mul_4, mul_5], Original ATen: [aten._unsafe_view, aten.add, aten.pow, aten.mean, aten.rsqrt, aten.mul]
# Source node to ATen node mapping:
#   add_4 => add_5
#   linear_1 => view_7
#   linear_3 => view_11
#   mean_2 => mean_2
#   mul_4 => mul_7
#   mul_5 => mul_8
#   rsqrt_2 => rsqrt_2
#   square_2 => pow_3
#   x_1 => add_1
#   x_2 => add_4
# Graph fragment:
#   %embedding : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=embedding]
#   %mm_1 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_1]
#   %mm_3 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_3]
#   %add_4 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=add_4]
#   %buf21 : Tensor "f32[8, 2048, 1][2048, 1, 16384]cuda:0" = PlaceHolder[target=buf21]
#   %rsqrt_2 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0" = PlaceHolder[target=rsqrt_2]
#   %primals_9 : Tensor "bf16[1024][1]cuda:0" = PlaceHolder[target=primals_9]
#   %view_7 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_1, [8, 2048, 1024]), kwargs = {})
#   %add_1 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=3] = call_function[target=torch.ops.aten.add.Tensor](args = (%embedding, %view_7), kwargs = {})
#   %view_11 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_3, [8, 2048, 1024]), kwargs = {})
#   %add_4 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=4] = call_function[target=torch.ops.aten.add.Tensor](args = (%add_1, %view_11), kwargs = {})
#   %pow_3 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%add_4, 2), kwargs = {})
#   %mean_2 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mean.dim](args = (%pow_3, [-1], True), kwargs = {})
#   %add_5 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%mean_2, 1e-06), kwargs = {})
#   %rsqrt_2 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.rsqrt.default](args = (%add_5,), kwargs = {})
#   %mul_7 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%add_4, %rsqrt_2), kwargs = {})
#   %mul_8 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_7, %primals_9), kwargs = {})
#   return %add_4,%buf21,%rsqrt_2,%mul_8
triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_6 = async_compile.triton('triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_6', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.persistent_reduction(
    size_hints={'x': 16384, 'r0_': 1024},
    reduction_hint=ReductionHint.INNER,
    filename=__file__,
    triton_meta={'signature': {'in_out_ptr0': '*bf16', 'in_ptr0': '*bf16', 'in_ptr1': '*bf16', 'in_ptr2': '*bf16', 'out_ptr1': '*bf16', 'out_ptr2': '*bf16', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]], (5,): [['tt.divisibility', 16]], (6,): [['tt.divisibility', 16]], (7,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_6', 'mutated_arg_names': ['in_out_ptr0'], 'optimize_mem': False, 'no_x_dim': None, 'atomic_add_found': False, 'num_load': 4, 'num_store': 3, 'num_reduction': 1, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 65536, 'r0_': 234883072}}
)
@triton.jit
def triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_6(in_out_ptr0, in_ptr0, in_ptr1, in_ptr2, out_ptr1, out_ptr2, xnumel, r0_numel, XBLOCK : tl.constexpr):
    xnumel = 16384
    r0_numel = 1024
    R0_BLOCK: tl.constexpr = 1024
    rnumel = r0_numel
    RBLOCK: tl.constexpr = R0_BLOCK
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:, None]
    xmask = tl.full([XBLOCK], True, tl.int1)[:, None]
    r0_index = tl.arange(0, R0_BLOCK)[None, :]
    r0_offset = 0
    r0_mask = tl.full([R0_BLOCK], True, tl.int1)[None, :]
    roffset = r0_offset
    rindex = r0_index
    r0_1 = r0_index
    x0 = xindex
    tmp0 = tl.load(in_ptr0 + (r0_1 + 1024*x0), None).to(tl.float32)
    tmp1 = tl.load(in_ptr1 + (r0_1 + 1024*x0), None).to(tl.float32)
    tmp3 = tl.load(in_out_ptr0 + (r0_1 + 1024*x0), None).to(tl.float32)
    tmp17 = tl.load(in_ptr2 + (r0_1), None, eviction_policy='evict_last').to(tl.float32)
    tmp2 = tmp0 + tmp1
    tmp4 = tmp2 + tmp3
    tmp5 = tmp4 * tmp4
    tmp6 = tmp5.to(tl.float32)
    tmp7 = tl.broadcast_to(tmp6, [XBLOCK, R0_BLOCK])
    tmp9 = tl.sum(tmp7, 1)[:, None].to(tl.float32)
    tmp10 = tl.full([1, 1], 1024.0, tl.float32)
    tmp11 = (tmp9 / tmp10)
    tmp12 = tmp11.to(tl.float32)
    tmp13 = tl.full([1, 1], 1e-06, tl.float32)
    tmp14 = tmp12 + tmp13
    tmp15 = libdevice.rsqrt(tmp14)
    tmp16 = tmp4 * tmp15
    tmp18 = tmp16 * tmp17
    tl.store(in_out_ptr0 + (r0_1 + 1024*x0), tmp4, None)
    tl.store(out_ptr1 + (x0), tmp15, None)
    tl.store(out_ptr2 + (r0_1 + 1024*x0), tmp18, None)
''', device_str='cuda')


# kernel path: ceuil43ylxtwfgtrgead743aggudzdrsqita4izkfmmldair75od.py
# Topologically Sorted Source Nodes: [linear_5, x_3, square_3, mean_3, add_6, rsqrt_3, mul_6, mul_7], Original ATen: [aten._unsafe_view, aten.add, aten.pow, aten.mean, aten.rsqrt, aten.mul]
# Source node to ATen node mapping:
#   add_6 => add_7
#   linear_5 => view_19
#   mean_3 => mean_3
#   mul_6 => mul_9
#   mul_7 => mul_10
#   rsqrt_3 => rsqrt_3
#   square_3 => pow_4
#   x_3 => add_6
# Graph fragment:
#   %add_4 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=add_4]
#   %mm_5 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_5]
#   %add_6 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=add_6]
#   %buf34 : Tensor "f32[8, 2048, 1][2048, 1, 16384]cuda:0" = PlaceHolder[target=buf34]
#   %rsqrt_3 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0" = PlaceHolder[target=rsqrt_3]
#   %primals_12 : Tensor "bf16[1024][1]cuda:0" = PlaceHolder[target=primals_12]
#   %view_19 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_5, [8, 2048, 1024]), kwargs = {})
#   %add_6 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=4] = call_function[target=torch.ops.aten.add.Tensor](args = (%add_4, %view_19), kwargs = {})
#   %pow_4 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%add_6, 2), kwargs = {})
#   %mean_3 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mean.dim](args = (%pow_4, [-1], True), kwargs = {})
#   %add_7 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%mean_3, 1e-06), kwargs = {})
#   %rsqrt_3 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.rsqrt.default](args = (%add_7,), kwargs = {})
#   %mul_9 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%add_6, %rsqrt_3), kwargs = {})
#   %mul_10 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_9, %primals_12), kwargs = {})
#   return %add_6,%buf34,%rsqrt_3,%mul_10
triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_7 = async_compile.triton('triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_7', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.persistent_reduction(
    size_hints={'x': 16384, 'r0_': 1024},
    reduction_hint=ReductionHint.INNER,
    filename=__file__,
    triton_meta={'signature': {'in_out_ptr0': '*bf16', 'in_ptr0': '*bf16', 'in_ptr1': '*bf16', 'out_ptr1': '*bf16', 'out_ptr2': '*bf16', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]], (5,): [['tt.divisibility', 16]], (6,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_7', 'mutated_arg_names': ['in_out_ptr0'], 'optimize_mem': False, 'no_x_dim': None, 'atomic_add_found': False, 'num_load': 3, 'num_store': 3, 'num_reduction': 1, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 65536, 'r0_': 201328640}}
)
@triton.jit
def triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_7(in_out_ptr0, in_ptr0, in_ptr1, out_ptr1, out_ptr2, xnumel, r0_numel, XBLOCK : tl.constexpr):
    xnumel = 16384
    r0_numel = 1024
    R0_BLOCK: tl.constexpr = 1024
    rnumel = r0_numel
    RBLOCK: tl.constexpr = R0_BLOCK
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:, None]
    xmask = tl.full([XBLOCK], True, tl.int1)[:, None]
    r0_index = tl.arange(0, R0_BLOCK)[None, :]
    r0_offset = 0
    r0_mask = tl.full([R0_BLOCK], True, tl.int1)[None, :]
    roffset = r0_offset
    rindex = r0_index
    r0_1 = r0_index
    x0 = xindex
    tmp0 = tl.load(in_ptr0 + (r0_1 + 1024*x0), None).to(tl.float32)
    tmp1 = tl.load(in_out_ptr0 + (r0_1 + 1024*x0), None).to(tl.float32)
    tmp15 = tl.load(in_ptr1 + (r0_1), None, eviction_policy='evict_last').to(tl.float32)
    tmp2 = tmp0 + tmp1
    tmp3 = tmp2 * tmp2
    tmp4 = tmp3.to(tl.float32)
    tmp5 = tl.broadcast_to(tmp4, [XBLOCK, R0_BLOCK])
    tmp7 = tl.sum(tmp5, 1)[:, None].to(tl.float32)
    tmp8 = tl.full([1, 1], 1024.0, tl.float32)
    tmp9 = (tmp7 / tmp8)
    tmp10 = tmp9.to(tl.float32)
    tmp11 = tl.full([1, 1], 1e-06, tl.float32)
    tmp12 = tmp10 + tmp11
    tmp13 = libdevice.rsqrt(tmp12)
    tmp14 = tmp2 * tmp13
    tmp16 = tmp14 * tmp15
    tl.store(in_out_ptr0 + (r0_1 + 1024*x0), tmp2, None)
    tl.store(out_ptr1 + (x0), tmp13, None)
    tl.store(out_ptr2 + (r0_1 + 1024*x0), tmp16, None)
''', device_str='cuda')


# kernel path: cdgxbaxxi6fp6fbkiba6ahfemajb7d465ypnky3ns2u364aeoby3.py
# Topologically Sorted Source Nodes: [linear_7, x_4], Original ATen: [aten._unsafe_view, aten.add]
# Source node to ATen node mapping:
#   linear_7 => view_23
#   x_4 => add_9
# Graph fragment:
#   %add_6 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=add_6]
#   %mm_7 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_7]
#   %view_23 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_7, [8, 2048, 1024]), kwargs = {})
#   %add_9 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%add_6, %view_23), kwargs = {})
#   return %add_9
triton_poi_fused__unsafe_view_add_8 = async_compile.triton('triton_poi_fused__unsafe_view_add_8', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 16777216}, 
    filename=__file__,
    triton_meta={'signature': {'in_out_ptr0': '*bf16', 'in_ptr0': '*bf16', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_poi_fused__unsafe_view_add_8', 'mutated_arg_names': ['in_out_ptr0'], 'optimize_mem': False, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 2, 'num_store': 1, 'num_reduction': 0, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 134217728}},
    min_elem_per_thread=0
)
@triton.jit
def triton_poi_fused__unsafe_view_add_8(in_out_ptr0, in_ptr0, xnumel, XBLOCK : tl.constexpr):
    xnumel = 16777216
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = tl.full([XBLOCK], True, tl.int1)[:]
    x0 = xindex
    tmp0 = tl.load(in_ptr0 + (x0), None).to(tl.float32)
    tmp1 = tl.load(in_out_ptr0 + (x0), None).to(tl.float32)
    tmp2 = tmp0 + tmp1
    tl.store(in_out_ptr0 + (x0), tmp2, None)
''', device_str='cuda')


# kernel path: cq6u4vjephvowpxrl2np2spyc6vcywujgurf772crhoztlukikop.py
# Topologically Sorted Source Nodes: [float_1, , cross_entropy], Original ATen: [aten._to_copy, prims.prepare_softmax_online, aten._log_softmax]
# Source node to ATen node mapping:
#    => prepare_softmax_online_default
#   cross_entropy => log
#   float_1 => convert_element_type_22
# Graph fragment:
#   %mm_8 : Tensor "bf16[16384, 16384][16384, 1]cuda:0" = PlaceHolder[target=mm_8]
#   %getitem_24 : Tensor "f32[16384, 1][1, 16384]cuda:0" = PlaceHolder[target=getitem_24]
#   %convert_element_type_22 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%mm_8, torch.float32), kwargs = {})
#   %prepare_softmax_online_default : [num_users=2] = call_function[target=torch.ops.prims.prepare_softmax_online.default](args = (%convert_element_type_22, 1), kwargs = {})
#   %log : Tensor "f32[16384, 1][1, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.log.default](args = (%getitem_24,), kwargs = {})
#   return %getitem_23,%getitem_24,%log
triton_red_fused__log_softmax__to_copy_prepare_softmax_online_9 = async_compile.triton('triton_red_fused__log_softmax__to_copy_prepare_softmax_online_9', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.reduction(
    size_hints={'x': 16384, 'r0_': 16384},
    reduction_hint=ReductionHint.INNER,
    filename=__file__,
    triton_meta={'signature': {'in_out_ptr0': '*fp32', 'in_ptr0': '*bf16', 'out_ptr0': '*fp32', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr', 'R0_BLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_red_fused__log_softmax__to_copy_prepare_softmax_online_9', 'mutated_arg_names': ['in_out_ptr0'], 'optimize_mem': False, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 1, 'num_store': 2, 'num_reduction': 2, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 262144, 'r0_': 536870912}}
)
@triton.jit
def triton_red_fused__log_softmax__to_copy_prepare_softmax_online_9(in_out_ptr0, in_ptr0, out_ptr0, xnumel, r0_numel, XBLOCK : tl.constexpr, R0_BLOCK : tl.constexpr):
    xnumel = 16384
    r0_numel = 16384
    rnumel = r0_numel
    RBLOCK: tl.constexpr = R0_BLOCK
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:, None]
    xmask = tl.full([XBLOCK], True, tl.int1)[:, None]
    r0_base = tl.arange(0, R0_BLOCK)[None, :]
    rbase = r0_base
    x0 = xindex
    _tmp3_max = tl.full([XBLOCK, R0_BLOCK], float('-inf'), tl.float32)
    _tmp3_sum = tl.zeros([XBLOCK, R0_BLOCK], tl.float32)
    for r0_offset in tl.range(0, r0_numel, R0_BLOCK):
        r0_index = r0_offset + r0_base
        r0_mask = r0_index < r0_numel
        roffset = r0_offset
        rindex = r0_index
        r0_1 = r0_index
        tmp0 = tl.load(in_ptr0 + (r0_1 + 16384*x0), r0_mask, eviction_policy='evict_first', other=0.0).to(tl.float32)
        tmp1 = tmp0.to(tl.float32)
        tmp2 = tl.broadcast_to(tmp1, [XBLOCK, R0_BLOCK])

        _tmp3_max_next, _tmp3_sum_next = triton_helpers.online_softmax_combine(
            _tmp3_max, _tmp3_sum, tmp2, False
        )

        _tmp3_max = tl.where(r0_mask, _tmp3_max_next, _tmp3_max)
        _tmp3_sum = tl.where(r0_mask, _tmp3_sum_next, _tmp3_sum)

    tmp3, tmp4 = triton_helpers.online_softmax_reduce(
        _tmp3_max, _tmp3_sum, 1, False)
    tmp3 = tmp3[:, None]
    tmp4 = tmp4[:, None]
    tl.store(out_ptr0 + (x0), tmp3, None)
    tmp5 = tl_math.log(tmp4)
    tl.debug_barrier()
    tl.store(in_out_ptr0 + (x0), tmp5, None)
''', device_str='cuda')


# kernel path: c352rei4ke3zgja6bvv4kv4lm2ryntaqdhjwk7hkr5xfwziq4ptp.py
# Topologically Sorted Source Nodes: [float_1, flatten_3, , cross_entropy], Original ATen: [aten._to_copy, aten.view, aten.sub, aten._log_softmax, aten.nll_loss_forward]
# Source node to ATen node mapping:
#    => sub_tensor
#   cross_entropy => full_default_4, full_default_5, gather, ne, neg, squeeze, sub_1, sum_2, sum_3, unsqueeze_5, where_2, where_3
#   flatten_3 => view_27
#   float_1 => convert_element_type_22
# Graph fragment:
#   %primals_16 : Tensor "i64[8, 2048][2048, 1]cuda:0" = PlaceHolder[target=primals_16]
#   %mm_8 : Tensor "bf16[16384, 16384][16384, 1]cuda:0" = PlaceHolder[target=mm_8]
#   %getitem_23 : Tensor "f32[16384, 1][1, 1]cuda:0" = PlaceHolder[target=getitem_23]
#   %log : Tensor "f32[16384, 1][1, 1]cuda:0" = PlaceHolder[target=log]
#   %convert_element_type_22 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%mm_8, torch.float32), kwargs = {})
#   %view_27 : Tensor "i64[16384][1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.reshape.default](args = (%primals_16, [16384]), kwargs = {})
#   %sub_tensor : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.sub.Tensor](args = (%convert_element_type_22, %getitem_23), kwargs = {})
#   %sub_1 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sub.Tensor](args = (%sub_tensor, %log), kwargs = {})
#   %ne : Tensor "b8[16384][1]cuda:0"[num_users=3] = call_function[target=torch.ops.aten.ne.Scalar](args = (%view_27, -100), kwargs = {})
#   %full_default_4 : Tensor "i64[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.full.default](args = ([], 0), kwargs = {dtype: torch.int64, layout: torch.strided, device: cuda:0, pin_memory: False})
#   %where_2 : Tensor "i64[16384][1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.where.self](args = (%ne, %view_27, %full_default_4), kwargs = {})
#   %unsqueeze_5 : Tensor "i64[16384, 1][1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.unsqueeze.default](args = (%where_2, 1), kwargs = {})
#   %gather : Tensor "f32[16384, 1][1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.gather.default](args = (%sub_1, 1, %unsqueeze_5), kwargs = {})
#   %squeeze : Tensor "f32[16384][1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.squeeze.dim](args = (%gather, 1), kwargs = {})
#   %neg : Tensor "f32[16384][1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.neg.default](args = (%squeeze,), kwargs = {})
#   %full_default_5 : Tensor "f32[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.full.default](args = ([], 0.0), kwargs = {dtype: torch.float32, layout: torch.strided, device: cuda:0, pin_memory: False})
#   %where_3 : Tensor "f32[16384][1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.where.self](args = (%ne, %neg, %full_default_5), kwargs = {})
#   %sum_2 : Tensor "i64[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.default](args = (%ne,), kwargs = {})
#   %sum_3 : Tensor "f32[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.default](args = (%where_3,), kwargs = {})
#   return %buf46,%buf50
triton_red_fused__log_softmax__to_copy_nll_loss_forward_sub_view_10 = async_compile.triton('triton_red_fused__log_softmax__to_copy_nll_loss_forward_sub_view_10', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.reduction(
    size_hints={'x': 2, 'r0_': 8192},
    reduction_hint=ReductionHint.INNER,
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*i64', 'in_ptr1': '*bf16', 'in_ptr2': '*fp32', 'in_ptr3': '*fp32', 'out_ptr0': '*i64', 'out_ptr1': '*fp32', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr', 'R0_BLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]], (5,): [['tt.divisibility', 16]], (7,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_red_fused__log_softmax__to_copy_nll_loss_forward_sub_view_10', 'mutated_arg_names': [], 'optimize_mem': False, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 3, 'num_store': 2, 'num_reduction': 2, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 12, 'r0_': 262144}}
)
@triton.jit
def triton_red_fused__log_softmax__to_copy_nll_loss_forward_sub_view_10(in_ptr0, in_ptr1, in_ptr2, in_ptr3, out_ptr0, out_ptr1, xnumel, r0_numel, XBLOCK : tl.constexpr, R0_BLOCK : tl.constexpr):
    xnumel = 2
    r0_numel = 8192
    rnumel = r0_numel
    RBLOCK: tl.constexpr = R0_BLOCK
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:, None]
    xmask = xindex < xnumel
    r0_base = tl.arange(0, R0_BLOCK)[None, :]
    rbase = r0_base
    x0 = xindex
    _tmp5 = tl.full([XBLOCK, R0_BLOCK], 0, tl.int64)
    _tmp24 = tl.full([XBLOCK, R0_BLOCK], 0, tl.float32)
    for r0_offset in tl.range(0, r0_numel, R0_BLOCK):
        r0_index = r0_offset + r0_base
        r0_mask = r0_index < r0_numel
        roffset = r0_offset
        rindex = r0_index
        r0_1 = r0_index
        tmp0 = tl.load(in_ptr0 + (r0_1 + 8192*x0), r0_mask & xmask, eviction_policy='evict_first', other=0.0)
        tmp16 = tl.load(in_ptr2 + (r0_1 + 8192*x0), r0_mask & xmask, eviction_policy='evict_first', other=0.0)
        tmp18 = tl.load(in_ptr3 + (r0_1 + 8192*x0), r0_mask & xmask, eviction_policy='evict_first', other=0.0)
        tmp1 = tl.full([1, 1], -100, tl.int64)
        tmp2 = tmp0 != tmp1
        tmp3 = tmp2.to(tl.int64)
        tmp4 = tl.broadcast_to(tmp3, [XBLOCK, R0_BLOCK])
        tmp6 = _tmp5 + tmp4
        _tmp5 = tl.where(r0_mask & xmask, tmp6, _tmp5)
        tmp7 = tl.full([1, 1], 0, tl.int64)
        tmp8 = tl.where(tmp2, tmp0, tmp7)
        tmp9 = tl.full([1, 1], 16384, tl.int32)
        tmp10 = tmp8 + tmp9
        tmp11 = tmp8 < 0
        tmp12 = tl.where(tmp11, tmp10, tmp8)
        tl.device_assert(((0 <= tmp12) & (tmp12 < 16384)) | ~(r0_mask & xmask), "index out of bounds: 0 <= tmp12 < 16384")
        tmp14 = tl.load(in_ptr1 + (tmp12 + 16384*r0_1 + 134217728*x0), r0_mask & xmask, eviction_policy='evict_last', other=0.0).to(tl.float32)
        tmp15 = tmp14.to(tl.float32)
        tmp17 = tmp15 - tmp16
        tmp19 = tmp17 - tmp18
        tmp20 = -tmp19
        tmp21 = tl.full([1, 1], 0.0, tl.float32)
        tmp22 = tl.where(tmp2, tmp20, tmp21)
        tmp23 = tl.broadcast_to(tmp22, [XBLOCK, R0_BLOCK])
        tmp25 = _tmp24 + tmp23
        _tmp24 = tl.where(r0_mask & xmask, tmp25, _tmp24)
    tmp5 = tl.sum(_tmp5, 1)[:, None]
    tmp24 = tl.sum(_tmp24, 1)[:, None]
    tl.store(out_ptr0 + (x0), tmp5, xmask)
    tl.store(out_ptr1 + (x0), tmp24, xmask)
''', device_str='cuda')


# kernel path: c6vmk57pskrrbv44aj6m4ytxpvwsx2ljfpumyefnw37zubzt62qj.py
# Topologically Sorted Source Nodes: [float_1, flatten_3, , cross_entropy], Original ATen: [aten._to_copy, aten.view, aten.sub, aten._log_softmax, aten.nll_loss_forward]
# Source node to ATen node mapping:
#    => sub_tensor
#   cross_entropy => convert_element_type_23, div, full_default_4, full_default_5, gather, ne, neg, squeeze, sub_1, sum_2, sum_3, unsqueeze_5, where_2, where_3
#   flatten_3 => view_27
#   float_1 => convert_element_type_22
# Graph fragment:
#   %buf50 : Tensor "f32[2][1]cuda:0" = PlaceHolder[target=buf50]
#   %buf46 : Tensor "i64[2][1]cuda:0" = PlaceHolder[target=buf46]
#   %sum_2 : Tensor "i64[][]cuda:0" = PlaceHolder[target=sum_2]
#   %sum_3 : Tensor "f32[][]cuda:0" = PlaceHolder[target=sum_3]
#   %convert_element_type_23 : Tensor "f32[][]cuda:0" = PlaceHolder[target=convert_element_type_23]
#   %convert_element_type_22 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%mm_8, torch.float32), kwargs = {})
#   %view_27 : Tensor "i64[16384][1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.reshape.default](args = (%primals_16, [16384]), kwargs = {})
#   %sub_tensor : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.sub.Tensor](args = (%convert_element_type_22, %getitem_23), kwargs = {})
#   %sub_1 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sub.Tensor](args = (%sub_tensor, %log), kwargs = {})
#   %ne : Tensor "b8[16384][1]cuda:0"[num_users=3] = call_function[target=torch.ops.aten.ne.Scalar](args = (%view_27, -100), kwargs = {})
#   %full_default_4 : Tensor "i64[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.full.default](args = ([], 0), kwargs = {dtype: torch.int64, layout: torch.strided, device: cuda:0, pin_memory: False})
#   %where_2 : Tensor "i64[16384][1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.where.self](args = (%ne, %view_27, %full_default_4), kwargs = {})
#   %unsqueeze_5 : Tensor "i64[16384, 1][1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.unsqueeze.default](args = (%where_2, 1), kwargs = {})
#   %gather : Tensor "f32[16384, 1][1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.gather.default](args = (%sub_1, 1, %unsqueeze_5), kwargs = {})
#   %squeeze : Tensor "f32[16384][1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.squeeze.dim](args = (%gather, 1), kwargs = {})
#   %neg : Tensor "f32[16384][1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.neg.default](args = (%squeeze,), kwargs = {})
#   %full_default_5 : Tensor "f32[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.full.default](args = ([], 0.0), kwargs = {dtype: torch.float32, layout: torch.strided, device: cuda:0, pin_memory: False})
#   %where_3 : Tensor "f32[16384][1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.where.self](args = (%ne, %neg, %full_default_5), kwargs = {})
#   %sum_2 : Tensor "i64[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.default](args = (%ne,), kwargs = {})
#   %convert_element_type_23 : Tensor "f32[][]cuda:0"[num_users=2] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%sum_2, torch.float32), kwargs = {})
#   %sum_3 : Tensor "f32[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.default](args = (%where_3,), kwargs = {})
#   %div : Tensor "f32[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.div.Tensor](args = (%sum_3, %convert_element_type_23), kwargs = {})
#   return %sum_3,%sum_2,%convert_element_type_23,%div
triton_per_fused__log_softmax__to_copy_nll_loss_forward_sub_view_11 = async_compile.triton('triton_per_fused__log_softmax__to_copy_nll_loss_forward_sub_view_11', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.persistent_reduction(
    size_hints={'x': 1, 'r0_': 2},
    reduction_hint=ReductionHint.INNER,
    filename=__file__,
    triton_meta={'signature': {'in_out_ptr0': '*fp32', 'in_ptr0': '*fp32', 'in_ptr1': '*i64', 'out_ptr1': '*fp32', 'xnumel': 'constexpr', 'r0_numel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {'xnumel': 1}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_per_fused__log_softmax__to_copy_nll_loss_forward_sub_view_11', 'mutated_arg_names': ['in_out_ptr0'], 'optimize_mem': False, 'no_x_dim': None, 'atomic_add_found': False, 'num_load': 2, 'num_store': 2, 'num_reduction': 2, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'r0_': 6}}
)
@triton.jit
def triton_per_fused__log_softmax__to_copy_nll_loss_forward_sub_view_11(in_out_ptr0, in_ptr0, in_ptr1, out_ptr1, xnumel, r0_numel, XBLOCK : tl.constexpr):
    xnumel = 1
    r0_numel = 2
    R0_BLOCK: tl.constexpr = 2
    rnumel = r0_numel
    RBLOCK: tl.constexpr = R0_BLOCK
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:, None]
    xmask = tl.full([XBLOCK], True, tl.int1)[:, None]
    r0_index = tl.arange(0, R0_BLOCK)[None, :]
    r0_offset = 0
    r0_mask = tl.full([R0_BLOCK], True, tl.int1)[None, :]
    roffset = r0_offset
    rindex = r0_index
    r0_0 = r0_index
    tmp0 = tl.load(in_ptr0 + (r0_0), None)
    tmp4 = tl.load(in_ptr1 + (r0_0), None)
    tmp1 = tl.broadcast_to(tmp0, [XBLOCK, R0_BLOCK])
    tmp3 = tl.sum(tmp1, 1)[:, None].to(tl.float32)
    tmp5 = tl.broadcast_to(tmp4, [XBLOCK, R0_BLOCK])
    tmp7 = tl.sum(tmp5, 1)[:, None].to(tl.int64)
    tmp8 = tmp7.to(tl.float32)
    tmp9 = (tmp3 / tmp8)
    tl.store(out_ptr1 + (tl.full([1, 1], 0, tl.int32).broadcast_to(XBLOCK, 1)), tmp8, None)
    tl.debug_barrier()
    tl.store(in_out_ptr0 + (tl.full([1, 1], 0, tl.int32).broadcast_to(XBLOCK, 1)), tmp9, None)
''', device_str='cuda')


async_compile.wait(globals())
del async_compile

class Runner:
    def __init__(self, partitions):
        self.partitions = partitions

    def recursively_apply_fns(self, fns):
        new_callables = []
        for fn, c in zip(fns, self.partitions):
            new_callables.append(fn(c))
        self.partitions = new_callables

    def call(self, args):
        primals_1, primals_2, primals_3, primals_4, primals_5, primals_6, primals_7, primals_8, primals_9, primals_10, primals_11, primals_12, primals_13, primals_14, primals_15, primals_16 = args
        args.clear()
        assert_size_stride(primals_1, (8, 2048), (2048, 1))
        assert_size_stride(primals_2, (16384, 1024), (1024, 1))
        assert_size_stride(primals_3, (1024, ), (1, ))
        assert_size_stride(primals_4, (1536, 1024), (1024, 1))
        assert_size_stride(primals_5, (1024, 1024), (1024, 1))
        assert_size_stride(primals_6, (1024, ), (1, ))
        assert_size_stride(primals_7, (4096, 1024), (1024, 1))
        assert_size_stride(primals_8, (1024, 4096), (4096, 1))
        assert_size_stride(primals_9, (1024, ), (1, ))
        assert_size_stride(primals_10, (1536, 1024), (1024, 1))
        assert_size_stride(primals_11, (1024, 1024), (1024, 1))
        assert_size_stride(primals_12, (1024, ), (1, ))
        assert_size_stride(primals_13, (4096, 1024), (1024, 1))
        assert_size_stride(primals_14, (1024, 4096), (4096, 1))
        assert_size_stride(primals_15, (16384, 1024), (1024, 1))
        assert_size_stride(primals_16, (8, 2048), (2048, 1))
        with torch.cuda._DeviceGuard(0):
            torch.cuda.set_device(0)
            buf0 = empty_strided_cuda((8, 2048, 1024), (2097152, 1024, 1), torch.bfloat16)
            buf2 = empty_strided_cuda((8, 2048, 1), (2048, 1, 1), torch.bfloat16)
            buf3 = empty_strided_cuda((8, 2048, 1024), (2097152, 1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [x, square, mean, add, rsqrt, mul, mul_1], Original ATen: [aten.embedding, aten.pow, aten.mean, aten.add, aten.rsqrt, aten.mul]
            # [Provenance debug handles] triton_per_fused_add_embedding_mean_mul_pow_rsqrt_0:1
            stream0 = get_raw_stream(0)
            triton_per_fused_add_embedding_mean_mul_pow_rsqrt_0.run(primals_1, primals_2, primals_3, buf0, buf2, buf3, 16384, 1024, stream=stream0)
            del primals_2
            buf4 = empty_strided_cuda((16384, 1536), (1536, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [mul, mul_1, linear], Original ATen: [aten.mul, aten.t, aten.view, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:2
            extern_kernels.mm(reinterpret_tensor(buf3, (16384, 1024), (1024, 1), 0), reinterpret_tensor(primals_4, (1024, 1536), (1, 1024), 0), out=buf4)
            buf5 = empty_strided_cuda((8, 4, 4, 2048, 64), (2097152, 524288, 131072, 64, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear, unflatten, heads, split, k_1], Original ATen: [aten._unsafe_view, aten.view, aten.transpose, aten.split_with_sizes, aten.unsqueeze, aten.expand, aten.clone]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_1:3
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_1.run(buf4, buf5, 16777216, stream=stream0)
            buf6 = empty_strided_cuda((8, 4, 4, 2048, 64), (2097152, 524288, 131072, 64, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear, unflatten, heads, split, v_1], Original ATen: [aten._unsafe_view, aten.view, aten.transpose, aten.split_with_sizes, aten.unsqueeze, aten.expand, aten.clone]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_2:4
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_2.run(buf4, buf6, 16777216, stream=stream0)
            buf7 = empty_strided_cuda((2048, 2048), (2048, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [position, getitem, mask, mixed], Original ATen: [aten.arange, aten.unsqueeze, aten.le, aten.scalar_tensor, aten.where]
            # [Provenance debug handles] triton_poi_fused_arange_le_scalar_tensor_unsqueeze_where_3:5
            stream0 = get_raw_stream(0)
            triton_poi_fused_arange_le_scalar_tensor_unsqueeze_where_3.run(buf7, 4194304, stream=stream0)
            # Topologically Sorted Source Nodes: [linear, unflatten, heads, split, k_1, v_1, mixed], Original ATen: [aten._unsafe_view, aten.view, aten.transpose, aten.split_with_sizes, aten.unsqueeze, aten.expand, aten.clone, aten._scaled_dot_product_cudnn_attention]
            # [Provenance debug handles] torch.ops.aten._scaled_dot_product_cudnn_attention.default:6
            buf8 = torch.ops.aten._scaled_dot_product_cudnn_attention.default(reinterpret_tensor(buf4, (8, 16, 2048, 64), (3145728, 64, 1536, 1), 0), reinterpret_tensor(buf5, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 0), reinterpret_tensor(buf6, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 0), buf7, True)
            buf9 = buf8[0]
            assert_size_stride(buf9, (8, 16, 2048, 64), (2097152, 64, 1024, 1), 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            assert_alignment(buf9, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            buf10 = buf8[1]
            assert_size_stride(buf10, (8, 16, 2048, 1), (32768, 2048, 1, 1), 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            assert_alignment(buf10, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            buf11 = buf8[6]
            assert_size_stride(buf11, (), (), 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            assert_alignment(buf11, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            buf12 = buf8[7]
            assert_size_stride(buf12, (), (), 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            assert_alignment(buf12, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            del buf8
            buf13 = empty_strided_cuda((16384, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [transpose_1, flatten, linear_1], Original ATen: [aten.transpose, aten.view, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:7
            extern_kernels.mm(reinterpret_tensor(buf9, (16384, 1024), (1024, 1), 0), reinterpret_tensor(primals_5, (1024, 1024), (1, 1024), 0), out=buf13)
            buf15 = empty_strided_cuda((8, 2048, 1), (2048, 1, 1), torch.bfloat16)
            buf16 = empty_strided_cuda((8, 2048, 1024), (2097152, 1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_1, x_1, square_1, mean_1, add_2, rsqrt_1, mul_2, mul_3], Original ATen: [aten._unsafe_view, aten.add, aten.pow, aten.mean, aten.rsqrt, aten.mul]
            # [Provenance debug handles] triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_4:8
            stream0 = get_raw_stream(0)
            triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_4.run(buf0, buf13, primals_6, buf15, buf16, 16384, 1024, stream=stream0)
            buf17 = empty_strided_cuda((16384, 4096), (4096, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_1, x_1, mul_2, mul_3, linear_2], Original ATen: [aten._unsafe_view, aten.add, aten.mul, aten.t, aten.view, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:9
            extern_kernels.mm(reinterpret_tensor(buf16, (16384, 1024), (1024, 1), 0), reinterpret_tensor(primals_7, (1024, 4096), (1, 1024), 0), out=buf17)
            buf18 = empty_strided_cuda((8, 2048, 4096), (8388608, 4096, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_2, hidden], Original ATen: [aten._unsafe_view, aten.gelu]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_gelu_5:10
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_gelu_5.run(buf17, buf18, 67108864, stream=stream0)
            buf19 = empty_strided_cuda((16384, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_2, hidden, linear_3], Original ATen: [aten._unsafe_view, aten.gelu, aten.t, aten.view, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:11
            extern_kernels.mm(reinterpret_tensor(buf18, (16384, 4096), (4096, 1), 0), reinterpret_tensor(primals_8, (4096, 1024), (1, 4096), 0), out=buf19)
            buf20 = reinterpret_tensor(buf19, (8, 2048, 1024), (2097152, 1024, 1), 0); del buf19  # reuse
            buf22 = empty_strided_cuda((8, 2048, 1), (2048, 1, 1), torch.bfloat16)
            buf23 = empty_strided_cuda((8, 2048, 1024), (2097152, 1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_1, x_1, linear_3, x_2, square_2, mean_2, add_4, rsqrt_2, mul_4, mul_5], Original ATen: [aten._unsafe_view, aten.add, aten.pow, aten.mean, aten.rsqrt, aten.mul]
            # [Provenance debug handles] triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_6:12
            stream0 = get_raw_stream(0)
            triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_6.run(buf20, buf0, buf13, primals_9, buf22, buf23, 16384, 1024, stream=stream0)
            buf24 = empty_strided_cuda((16384, 1536), (1536, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [mul_4, mul_5, linear_4], Original ATen: [aten.mul, aten.t, aten.view, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:13
            extern_kernels.mm(reinterpret_tensor(buf23, (16384, 1024), (1024, 1), 0), reinterpret_tensor(primals_10, (1024, 1536), (1, 1024), 0), out=buf24)
            buf25 = empty_strided_cuda((8, 4, 4, 2048, 64), (2097152, 524288, 131072, 64, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_4, unflatten_1, heads_1, split_1, k_3], Original ATen: [aten._unsafe_view, aten.view, aten.transpose, aten.split_with_sizes, aten.unsqueeze, aten.expand, aten.clone]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_1:14
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_1.run(buf24, buf25, 16777216, stream=stream0)
            buf26 = empty_strided_cuda((8, 4, 4, 2048, 64), (2097152, 524288, 131072, 64, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_4, unflatten_1, heads_1, split_1, v_3], Original ATen: [aten._unsafe_view, aten.view, aten.transpose, aten.split_with_sizes, aten.unsqueeze, aten.expand, aten.clone]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_2:15
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_clone_expand_split_with_sizes_transpose_unsqueeze_view_2.run(buf24, buf26, 16777216, stream=stream0)
            # Topologically Sorted Source Nodes: [linear_4, unflatten_1, heads_1, split_1, k_3, v_3, mixed_1], Original ATen: [aten._unsafe_view, aten.view, aten.transpose, aten.split_with_sizes, aten.unsqueeze, aten.expand, aten.clone, aten._scaled_dot_product_cudnn_attention]
            # [Provenance debug handles] torch.ops.aten._scaled_dot_product_cudnn_attention.default:16
            buf27 = torch.ops.aten._scaled_dot_product_cudnn_attention.default(reinterpret_tensor(buf24, (8, 16, 2048, 64), (3145728, 64, 1536, 1), 0), reinterpret_tensor(buf25, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 0), reinterpret_tensor(buf26, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 0), buf7, True)
            buf28 = buf27[0]
            assert_size_stride(buf28, (8, 16, 2048, 64), (2097152, 64, 1024, 1), 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            assert_alignment(buf28, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            buf29 = buf27[1]
            assert_size_stride(buf29, (8, 16, 2048, 1), (32768, 2048, 1, 1), 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            assert_alignment(buf29, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            buf30 = buf27[6]
            assert_size_stride(buf30, (), (), 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            assert_alignment(buf30, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            buf31 = buf27[7]
            assert_size_stride(buf31, (), (), 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            assert_alignment(buf31, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention.default')
            del buf27
            buf32 = empty_strided_cuda((16384, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [transpose_3, flatten_1, linear_5], Original ATen: [aten.transpose, aten.view, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:17
            extern_kernels.mm(reinterpret_tensor(buf28, (16384, 1024), (1024, 1), 0), reinterpret_tensor(primals_11, (1024, 1024), (1, 1024), 0), out=buf32)
            buf33 = reinterpret_tensor(buf32, (8, 2048, 1024), (2097152, 1024, 1), 0); del buf32  # reuse
            buf35 = empty_strided_cuda((8, 2048, 1), (2048, 1, 1), torch.bfloat16)
            buf36 = empty_strided_cuda((8, 2048, 1024), (2097152, 1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_5, x_3, square_3, mean_3, add_6, rsqrt_3, mul_6, mul_7], Original ATen: [aten._unsafe_view, aten.add, aten.pow, aten.mean, aten.rsqrt, aten.mul]
            # [Provenance debug handles] triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_7:18
            stream0 = get_raw_stream(0)
            triton_per_fused__unsafe_view_add_mean_mul_pow_rsqrt_7.run(buf33, buf20, primals_12, buf35, buf36, 16384, 1024, stream=stream0)
            buf37 = empty_strided_cuda((16384, 4096), (4096, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [mul_6, mul_7, linear_6], Original ATen: [aten.mul, aten.t, aten.view, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:19
            extern_kernels.mm(reinterpret_tensor(buf36, (16384, 1024), (1024, 1), 0), reinterpret_tensor(primals_13, (1024, 4096), (1, 1024), 0), out=buf37)
            buf38 = empty_strided_cuda((8, 2048, 4096), (8388608, 4096, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_6, hidden_1], Original ATen: [aten._unsafe_view, aten.gelu]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_gelu_5:20
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_gelu_5.run(buf37, buf38, 67108864, stream=stream0)
            buf39 = empty_strided_cuda((16384, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_6, hidden_1, linear_7], Original ATen: [aten._unsafe_view, aten.gelu, aten.t, aten.view, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:21
            extern_kernels.mm(reinterpret_tensor(buf38, (16384, 4096), (4096, 1), 0), reinterpret_tensor(primals_14, (4096, 1024), (1, 4096), 0), out=buf39)
            buf40 = reinterpret_tensor(buf39, (8, 2048, 1024), (2097152, 1024, 1), 0); del buf39  # reuse
            # Topologically Sorted Source Nodes: [linear_7, x_4], Original ATen: [aten._unsafe_view, aten.add]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_add_8:22
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_add_8.run(buf40, buf33, 16777216, stream=stream0)
            buf41 = empty_strided_cuda((16384, 16384), (16384, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [linear_7, x_4, logits], Original ATen: [aten._unsafe_view, aten.add, aten.t, aten.view, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:23
            extern_kernels.mm(reinterpret_tensor(buf40, (16384, 1024), (1024, 1), 0), reinterpret_tensor(primals_15, (1024, 16384), (1, 1024), 0), out=buf41)
            buf42 = empty_strided_cuda((16384, 1), (1, 1), torch.float32)
            buf43 = empty_strided_cuda((16384, 1), (1, 16384), torch.float32)
            buf44 = reinterpret_tensor(buf43, (16384, 1), (1, 1), 0); del buf43  # reuse
            # Topologically Sorted Source Nodes: [float_1, , cross_entropy], Original ATen: [aten._to_copy, prims.prepare_softmax_online, aten._log_softmax]
            # [Provenance debug handles] triton_red_fused__log_softmax__to_copy_prepare_softmax_online_9:24
            stream0 = get_raw_stream(0)
            triton_red_fused__log_softmax__to_copy_prepare_softmax_online_9.run(buf44, buf41, buf42, 16384, 16384, stream=stream0)
            buf46 = empty_strided_cuda((2, ), (1, ), torch.int64)
            buf50 = empty_strided_cuda((2, ), (1, ), torch.float32)
            # Topologically Sorted Source Nodes: [float_1, flatten_3, , cross_entropy], Original ATen: [aten._to_copy, aten.view, aten.sub, aten._log_softmax, aten.nll_loss_forward]
            # [Provenance debug handles] triton_red_fused__log_softmax__to_copy_nll_loss_forward_sub_view_10:25
            stream0 = get_raw_stream(0)
            triton_red_fused__log_softmax__to_copy_nll_loss_forward_sub_view_10.run(primals_16, buf41, buf42, buf44, buf46, buf50, 2, 8192, stream=stream0)
            buf51 = empty_strided_cuda((), (), torch.float32)
            buf48 = empty_strided_cuda((), (), torch.float32)
            buf52 = buf51; del buf51  # reuse
            # Topologically Sorted Source Nodes: [float_1, flatten_3, , cross_entropy], Original ATen: [aten._to_copy, aten.view, aten.sub, aten._log_softmax, aten.nll_loss_forward]
            # [Provenance debug handles] triton_per_fused__log_softmax__to_copy_nll_loss_forward_sub_view_11:26
            stream0 = get_raw_stream(0)
            triton_per_fused__log_softmax__to_copy_nll_loss_forward_sub_view_11.run(buf52, buf50, buf46, buf48, 1, 2, stream=stream0)
            del buf46
            del buf50
        return (buf52, primals_1, primals_3, primals_4, primals_5, primals_6, primals_7, primals_8, primals_9, primals_10, primals_11, primals_12, primals_13, primals_14, primals_15, primals_16, buf0, buf2, reinterpret_tensor(buf3, (16384, 1024), (1024, 1), 0), reinterpret_tensor(buf4, (8, 16, 2048, 64), (3145728, 64, 1536, 1), 0), reinterpret_tensor(buf5, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 0), reinterpret_tensor(buf6, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 0), buf7, buf9, buf10, buf11, buf12, buf13, buf15, reinterpret_tensor(buf16, (16384, 1024), (1024, 1), 0), buf17, reinterpret_tensor(buf18, (16384, 4096), (4096, 1), 0), buf20, buf22, reinterpret_tensor(buf23, (16384, 1024), (1024, 1), 0), reinterpret_tensor(buf24, (8, 16, 2048, 64), (3145728, 64, 1536, 1), 0), reinterpret_tensor(buf25, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 0), reinterpret_tensor(buf26, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 0), buf28, buf29, buf30, buf31, buf33, buf35, reinterpret_tensor(buf36, (16384, 1024), (1024, 1), 0), buf37, reinterpret_tensor(buf38, (16384, 4096), (4096, 1), 0), reinterpret_tensor(buf40, (16384, 1024), (1024, 1), 0), buf41, buf42, buf44, buf48, )

runner = Runner(partitions=[])
call = runner.call
recursively_apply_fns = runner.recursively_apply_fns


def get_args():
    from torch._dynamo.testing import rand_strided
    primals_1 = rand_strided((8, 2048), (2048, 1), device='cuda:0', dtype=torch.int64)
    primals_2 = rand_strided((16384, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    primals_3 = rand_strided((1024, ), (1, ), device='cuda:0', dtype=torch.bfloat16)
    primals_4 = rand_strided((1536, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    primals_5 = rand_strided((1024, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    primals_6 = rand_strided((1024, ), (1, ), device='cuda:0', dtype=torch.bfloat16)
    primals_7 = rand_strided((4096, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    primals_8 = rand_strided((1024, 4096), (4096, 1), device='cuda:0', dtype=torch.bfloat16)
    primals_9 = rand_strided((1024, ), (1, ), device='cuda:0', dtype=torch.bfloat16)
    primals_10 = rand_strided((1536, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    primals_11 = rand_strided((1024, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    primals_12 = rand_strided((1024, ), (1, ), device='cuda:0', dtype=torch.bfloat16)
    primals_13 = rand_strided((4096, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    primals_14 = rand_strided((1024, 4096), (4096, 1), device='cuda:0', dtype=torch.bfloat16)
    primals_15 = rand_strided((16384, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    primals_16 = rand_strided((8, 2048), (2048, 1), device='cuda:0', dtype=torch.int64)
    return [primals_1, primals_2, primals_3, primals_4, primals_5, primals_6, primals_7, primals_8, primals_9, primals_10, primals_11, primals_12, primals_13, primals_14, primals_15, primals_16]


def benchmark_compiled_module(args, times=10, repeat=10):
    from torch._inductor.utils import print_performance
    fn = lambda: call(list(args))
    return print_performance(fn, times=times, repeat=repeat)


if __name__ == "__main__":
    from torch._inductor.wrapper_benchmark import compiled_module_main
    args = get_args()
    compiled_module_main('None', lambda times, repeat: benchmark_compiled_module(args, times=times, repeat=repeat))
