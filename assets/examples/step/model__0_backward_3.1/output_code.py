# AOT ID: ['0_backward']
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


# kernel path: cdfyeeyq3sixed27l4o5hilr5yu4xzpc6wfg3qhpyxvywpb4n5bf.py
# Topologically Sorted Source Nodes: [div_1, flatten_3, unsqueeze_6, ne_3, cross_entropy, where_4, , where_5, mul_14, float_1, exp_1, sum_4, mul_15, sub_2, view_29], Original ATen: [aten.nll_loss_backward, aten.view, aten.nll_loss_forward, aten.arange, aten.expand, aten.eq, aten.scalar_tensor, aten.where, aten._to_copy, aten._log_softmax, aten._log_softmax_backward_data]
# Source node to ATen node mapping:
#    => eq_tensor, expand_default, iota_default, scalar_tensor_default, scalar_tensor_default_1, view_default, where_self
#   cross_entropy => full_default_4, full_default_5, sub, sub_1
#   div_1 => div_1
#   exp_1 => exp_1
#   flatten_3 => view_27
#   float_1 => convert_element_type_22
#   mul_14 => mul_14
#   mul_15 => mul_15
#   ne_3 => ne_3
#   sub_2 => sub_2
#   sum_4 => sum_4
#   unsqueeze_6 => unsqueeze_6
#   view_29 => convert_element_type_24
#   where_4 => where_4
#   where_5 => where_5
# Graph fragment:
#   %primals_16 : Tensor "i64[8, 2048][2048, 1]cuda:0" = PlaceHolder[target=primals_16]
#   %tangents_1 : Tensor "f32[][]cuda:0" = PlaceHolder[target=tangents_1]
#   %convert_element_type_23 : Tensor "f32[][]cuda:0" = PlaceHolder[target=convert_element_type_23]
#   %mm_8 : Tensor "bf16[16384, 16384][16384, 1]cuda:0" = PlaceHolder[target=mm_8]
#   %amax : Tensor "f32[16384, 1][1, 1]cuda:0" = PlaceHolder[target=amax]
#   %log : Tensor "f32[16384, 1][1, 1]cuda:0" = PlaceHolder[target=log]
#   %sum_4 : Tensor "f32[16384, 1][1, 16384]cuda:0" = PlaceHolder[target=sum_4]
#   %div_1 : Tensor "f32[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.div.Tensor](args = (%tangents_1, %convert_element_type_23), kwargs = {})
#   %view_27 : Tensor "i64[16384][1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%primals_16, [16384]), kwargs = {})
#   %unsqueeze_6 : Tensor "i64[16384, 1][1, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.unsqueeze.default](args = (%view_27, 1), kwargs = {})
#   %ne_3 : Tensor "b8[16384, 1][1, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.ne.Scalar](args = (%unsqueeze_6, -100), kwargs = {})
#   %full_default_4 : Tensor "i64[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.full.default](args = ([], 0), kwargs = {dtype: torch.int64, layout: torch.strided, device: cuda:0, pin_memory: False})
#   %where_4 : Tensor "i64[16384, 1][1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.where.self](args = (%ne_3, %unsqueeze_6, %full_default_4), kwargs = {})
#   %iota_default : Tensor "i64[16384][1]cuda:0"[num_users=1] = call_function[target=torch.ops.prims.iota.default](args = (16384,), kwargs = {start: 0, step: 1, dtype: torch.int64, device: cuda:0, requires_grad: False})
#   %view_default : Tensor "i64[1, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%iota_default, [1, 16384]), kwargs = {})
#   %expand_default : Tensor "i64[16384, 16384][1, 0]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.expand.default](args = (%where_4, [16384, 16384]), kwargs = {})
#   %eq_tensor : Tensor "b8[16384, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.eq.Tensor](args = (%expand_default, %view_default), kwargs = {})
#   %scalar_tensor_default : Tensor "f32[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.scalar_tensor.default](args = (0,), kwargs = {dtype: torch.float32, layout: torch.strided, device: cuda:0})
#   %scalar_tensor_default_1 : Tensor "f32[][]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.scalar_tensor.default](args = (-1.0,), kwargs = {dtype: torch.float32, layout: torch.strided, device: cuda:0})
#   %where_self : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.where.self](args = (%eq_tensor, %scalar_tensor_default_1, %scalar_tensor_default), kwargs = {})
#   %full_default_5 : Tensor "f32[][]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.full.default](args = ([], 0.0), kwargs = {dtype: torch.float32, layout: torch.strided, device: cuda:0, pin_memory: False})
#   %where_5 : Tensor "f32[16384, 1][1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.where.self](args = (%ne_3, %div_1, %full_default_5), kwargs = {})
#   %mul_14 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.mul.Tensor](args = (%where_self, %where_5), kwargs = {})
#   %convert_element_type_22 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%mm_8, torch.float32), kwargs = {})
#   %sub : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sub.Tensor](args = (%convert_element_type_22, %amax), kwargs = {})
#   %sub_1 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sub.Tensor](args = (%sub, %log), kwargs = {})
#   %exp_1 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.exp.default](args = (%sub_1,), kwargs = {})
#   %sum_4 : Tensor "f32[16384, 1][1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.dim_IntList](args = (%mul_14, [1], True), kwargs = {})
#   %mul_15 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%exp_1, %sum_4), kwargs = {})
#   %sub_2 : Tensor "f32[16384, 16384][16384, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sub.Tensor](args = (%mul_14, %mul_15), kwargs = {})
#   %convert_element_type_24 : Tensor "bf16[16384, 16384][16384, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%sub_2, torch.bfloat16), kwargs = {})
#   return %sum_4,%convert_element_type_24
triton_red_fused__log_softmax__log_softmax_backward_data__to_copy_arange_eq_expand_nll_loss_backward_nll_loss_forward_scalar_tensor_view_where_0 = async_compile.triton('triton_red_fused__log_softmax__log_softmax_backward_data__to_copy_arange_eq_expand_nll_loss_backward_nll_loss_forward_scalar_tensor_view_where_0', '''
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
    triton_meta={'signature': {'in_out_ptr0': '*bf16', 'in_ptr0': '*i64', 'in_ptr1': '*fp32', 'in_ptr2': '*fp32', 'in_ptr3': '*fp32', 'in_ptr4': '*fp32', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr', 'R0_BLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]], (5,): [['tt.divisibility', 16]], (6,): [['tt.divisibility', 16]], (7,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_red_fused__log_softmax__log_softmax_backward_data__to_copy_arange_eq_expand_nll_loss_backward_nll_loss_forward_scalar_tensor_view_where_0', 'mutated_arg_names': ['in_out_ptr0'], 'optimize_mem': True, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 8, 'num_store': 1, 'num_reduction': 1, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 262144, 'r0_': 1610612736}}
)
@triton.jit
def triton_red_fused__log_softmax__log_softmax_backward_data__to_copy_arange_eq_expand_nll_loss_backward_nll_loss_forward_scalar_tensor_view_where_0(in_out_ptr0, in_ptr0, in_ptr1, in_ptr2, in_ptr3, in_ptr4, xnumel, r0_numel, XBLOCK : tl.constexpr, R0_BLOCK : tl.constexpr):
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
    tmp0 = tl.load(in_ptr0 + (x0), None, eviction_policy='evict_last')
    tmp10 = tl.load(in_ptr1 + (0))
    tmp11 = tl.broadcast_to(tmp10, [1, 1])
    tmp12 = tl.load(in_ptr2 + (0))
    tmp13 = tl.broadcast_to(tmp12, [1, 1])
    _tmp18 = tl.full([XBLOCK, R0_BLOCK], 0, tl.float32)
    for r0_offset in tl.range(0, r0_numel, R0_BLOCK):
        r0_index = r0_offset + r0_base
        r0_mask = r0_index < r0_numel
        roffset = r0_offset
        rindex = r0_index
        r0_1 = r0_index
        tmp1 = tl.full([1, 1], -100, tl.int64)
        tmp2 = tmp0 != tmp1
        tmp3 = tl.full([1, 1], 0, tl.int64)
        tmp4 = tl.where(tmp2, tmp0, tmp3)
        tmp5 = r0_1
        tmp6 = tmp4 == tmp5
        tmp7 = tl.full([1, 1], -1.0, tl.float32)
        tmp8 = tl.full([1, 1], 0.0, tl.float32)
        tmp9 = tl.where(tmp6, tmp7, tmp8)
        tmp14 = (tmp11 / tmp13)
        tmp15 = tl.where(tmp2, tmp14, tmp8)
        tmp16 = tmp9 * tmp15
        tmp17 = tl.broadcast_to(tmp16, [XBLOCK, R0_BLOCK])
        tmp19 = _tmp18 + tmp17
        _tmp18 = tl.where(r0_mask, tmp19, _tmp18)
    tmp18 = tl.sum(_tmp18, 1)[:, None]
    tmp29 = tl.load(in_ptr1 + (0))
    tmp30 = tl.broadcast_to(tmp29, [1, 1])
    tmp31 = tl.load(in_ptr2 + (0))
    tmp32 = tl.broadcast_to(tmp31, [1, 1])
    tmp38 = tl.load(in_ptr3 + (x0), None, eviction_policy='evict_last')
    tmp40 = tl.load(in_ptr4 + (x0), None, eviction_policy='evict_last')
    for r0_offset in tl.range(0, r0_numel, R0_BLOCK):
        r0_index = r0_offset + r0_base
        r0_mask = r0_index < r0_numel
        roffset = r0_offset
        rindex = r0_index
        r0_1 = r0_index
        tmp36 = tl.load(in_out_ptr0 + (r0_1 + 16384*x0), r0_mask, eviction_policy='evict_first', other=0.0).to(tl.float32)
        tmp20 = tl.full([1, 1], -100, tl.int64)
        tmp21 = tmp0 != tmp20
        tmp22 = tl.full([1, 1], 0, tl.int64)
        tmp23 = tl.where(tmp21, tmp0, tmp22)
        tmp24 = r0_1
        tmp25 = tmp23 == tmp24
        tmp26 = tl.full([1, 1], -1.0, tl.float32)
        tmp27 = tl.full([1, 1], 0.0, tl.float32)
        tmp28 = tl.where(tmp25, tmp26, tmp27)
        tmp33 = (tmp30 / tmp32)
        tmp34 = tl.where(tmp21, tmp33, tmp27)
        tmp35 = tmp28 * tmp34
        tmp37 = tmp36.to(tl.float32)
        tmp39 = tmp37 - tmp38
        tmp41 = tmp39 - tmp40
        tmp42 = libdevice.exp(tmp41)
        tmp43 = tmp42 * tmp18
        tmp44 = tmp35 - tmp43
        tmp45 = tmp44.to(tl.float32)
        tl.store(in_out_ptr0 + (r0_1 + 16384*x0), tmp45, r0_mask)
''', device_str='cuda')


# kernel path: cpni4ffr5jpn7ro446jzn3owvwkqv46d5shhbozq2dmarfbvygfx.py
# Topologically Sorted Source Nodes: [view_32, convert_element_type_33, linear_6, hidden_1, mul_17, mul_18, mul_19, exp_2, mul_20, mul_21, add_11, mul_22, convert_element_type_35], Original ATen: [aten.view, aten.gelu_backward, aten._unsafe_view, aten.gelu]
# Source node to ATen node mapping:
#   add_11 => add_11
#   convert_element_type_33 => convert_element_type_33
#   convert_element_type_35 => convert_element_type_35
#   exp_2 => exp_2
#   hidden_1 => add_8, convert_element_type_16, erf_1, mul_12
#   linear_6 => view_21
#   mul_17 => mul_17
#   mul_18 => mul_18
#   mul_19 => mul_19
#   mul_20 => mul_20
#   mul_21 => mul_21
#   mul_22 => mul_22
#   view_32 => view_32
# Graph fragment:
#   %mm_12 : Tensor "bf16[16384, 4096][4096, 1]cuda:0" = PlaceHolder[target=mm_12]
#   %mm_6 : Tensor "bf16[16384, 4096][4096, 1]cuda:0" = PlaceHolder[target=mm_6]
#   %view_32 : Tensor "bf16[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_12, [8, 2048, 4096]), kwargs = {})
#   %convert_element_type_33 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%view_32, torch.float32), kwargs = {})
#   %view_21 : Tensor "bf16[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_6, [8, 2048, 4096]), kwargs = {})
#   %convert_element_type_16 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=3] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%view_21, torch.float32), kwargs = {})
#   %mul_12 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%convert_element_type_16, 0.7071067811865476), kwargs = {})
#   %erf_1 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.erf.default](args = (%mul_12,), kwargs = {})
#   %add_8 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%erf_1, 1), kwargs = {})
#   %mul_17 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%add_8, 0.5), kwargs = {})
#   %mul_18 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%convert_element_type_16, %convert_element_type_16), kwargs = {})
#   %mul_19 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_18, -0.5), kwargs = {})
#   %exp_2 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.exp.default](args = (%mul_19,), kwargs = {})
#   %mul_20 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%exp_2, 0.3989422804014327), kwargs = {})
#   %mul_21 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%convert_element_type_16, %mul_20), kwargs = {})
#   %add_11 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%mul_17, %mul_21), kwargs = {})
#   %mul_22 : Tensor "f32[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%convert_element_type_33, %add_11), kwargs = {})
#   %convert_element_type_35 : Tensor "bf16[8, 2048, 4096][8388608, 4096, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%mul_22, torch.bfloat16), kwargs = {})
#   return %convert_element_type_35
triton_poi_fused__unsafe_view_gelu_gelu_backward_view_1 = async_compile.triton('triton_poi_fused__unsafe_view_gelu_gelu_backward_view_1', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 67108864}, 
    filename=__file__,
    triton_meta={'signature': {'in_out_ptr0': '*bf16', 'in_ptr0': '*bf16', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_poi_fused__unsafe_view_gelu_gelu_backward_view_1', 'mutated_arg_names': ['in_out_ptr0'], 'optimize_mem': True, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 2, 'num_store': 1, 'num_reduction': 0, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 536870912}},
    min_elem_per_thread=0
)
@triton.jit
def triton_poi_fused__unsafe_view_gelu_gelu_backward_view_1(in_out_ptr0, in_ptr0, xnumel, XBLOCK : tl.constexpr):
    xnumel = 67108864
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = tl.full([XBLOCK], True, tl.int1)[:]
    x0 = xindex
    tmp0 = tl.load(in_out_ptr0 + (x0), None).to(tl.float32)
    tmp2 = tl.load(in_ptr0 + (x0), None).to(tl.float32)
    tmp1 = tmp0.to(tl.float32)
    tmp3 = tmp2.to(tl.float32)
    tmp4 = tl.full([1], 0.7071067811865476, tl.float32)
    tmp5 = tmp3 * tmp4
    tmp6 = libdevice.erf(tmp5)
    tmp7 = tl.full([1], 1.0, tl.float32)
    tmp8 = tmp6 + tmp7
    tmp9 = tl.full([1], 0.5, tl.float32)
    tmp10 = tmp8 * tmp9
    tmp11 = tmp3 * tmp3
    tmp12 = tl.full([1], -0.5, tl.float32)
    tmp13 = tmp11 * tmp12
    tmp14 = libdevice.exp(tmp13)
    tmp15 = tl.full([1], 0.3989422804014327, tl.float32)
    tmp16 = tmp14 * tmp15
    tmp17 = tmp3 * tmp16
    tmp18 = tmp10 + tmp17
    tmp19 = tmp1 * tmp18
    tmp20 = tmp19.to(tl.float32)
    tl.store(in_out_ptr0 + (x0), tmp20, None)
''', device_str='cuda')


# kernel path: cjd5crtjaxznf6mggiw5ettu7wylhudr5s4pjatk2v6gxins6zkm.py
# Topologically Sorted Source Nodes: [view_30, view_34, mul_6, mul_23, mul_24, sum_5, mul_25, mul_26, sum_6, add_12, pow_5, mul_27, mul_28, expand_4, div_2, pow_6, mul_29, mul_30, add_13], Original ATen: [aten.view, aten.mul, aten.sum, aten.add, aten.pow, aten.expand, aten.div]
# Source node to ATen node mapping:
#   add_12 => add_12
#   add_13 => add_13
#   div_2 => div_2
#   expand_4 => expand_4
#   mul_23 => mul_23
#   mul_24 => mul_24
#   mul_25 => mul_25
#   mul_26 => mul_26
#   mul_27 => mul_27
#   mul_28 => mul_28
#   mul_29 => mul_29
#   mul_30 => mul_30
#   mul_6 => mul_9
#   pow_5 => pow_5
#   pow_6 => pow_6
#   sum_5 => sum_5
#   sum_6 => sum_6
#   view_30 => view_30
#   view_34 => view_34
# Graph fragment:
#   %mm_14 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_14]
#   %primals_12 : Tensor "bf16[1024][1]cuda:0" = PlaceHolder[target=primals_12]
#   %add_6 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=add_6]
#   %mm_10 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_10]
#   %rsqrt_3 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0" = PlaceHolder[target=rsqrt_3]
#   %sum_6 : Tensor "bf16[8, 2048, 1][2048, 1, 16384]cuda:0" = PlaceHolder[target=sum_6]
#   %view_30 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_10, [8, 2048, 1024]), kwargs = {})
#   %view_34 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_14, [8, 2048, 1024]), kwargs = {})
#   %mul_9 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%add_6, %rsqrt_3), kwargs = {})
#   %mul_23 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%view_34, %mul_9), kwargs = {})
#   %mul_24 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.mul.Tensor](args = (%view_34, %primals_12), kwargs = {})
#   %sum_5 : Tensor "bf16[1, 1, 1024][1024, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.dim_IntList](args = (%mul_23, [0, 1], True), kwargs = {})
#   %mul_25 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_24, %add_6), kwargs = {})
#   %mul_26 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_24, %rsqrt_3), kwargs = {})
#   %sum_6 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.dim_IntList](args = (%mul_25, [2], True), kwargs = {})
#   %add_12 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%view_30, %mul_26), kwargs = {})
#   %pow_5 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%rsqrt_3, 3), kwargs = {})
#   %mul_27 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Scalar](args = (%sum_6, -0.5), kwargs = {})
#   %mul_28 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_27, %pow_5), kwargs = {})
#   %expand_4 : Tensor "bf16[8, 2048, 1024][2048, 1, 0]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.expand.default](args = (%mul_28, [8, 2048, 1024]), kwargs = {})
#   %div_2 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.div.Scalar](args = (%expand_4, 1024), kwargs = {})
#   %pow_6 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%add_6, 1.0), kwargs = {})
#   %mul_29 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Scalar](args = (%pow_6, 2.0), kwargs = {})
#   %mul_30 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%div_2, %mul_29), kwargs = {})
#   %add_13 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.add.Tensor](args = (%add_12, %mul_30), kwargs = {})
#   return %sum_6,%add_13
triton_per_fused_add_div_expand_mul_pow_sum_view_2 = async_compile.triton('triton_per_fused_add_div_expand_mul_pow_sum_view_2', '''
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
    triton_meta={'signature': {'in_out_ptr0': '*bf16', 'in_ptr0': '*bf16', 'in_ptr1': '*bf16', 'in_ptr2': '*bf16', 'in_ptr3': '*bf16', 'ws_ptr': '*fp32', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr', 'RSPLIT_SIZE': 'constexpr', 'NUM_STAGES': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]], (5,): [['tt.divisibility', 16]], (6,): [['tt.divisibility', 16]], (7,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'MixOrderReductionGrid', 'autotune_hints': set(), 'kernel_name': 'triton_per_fused_add_div_expand_mul_pow_sum_view_2', 'mutated_arg_names': ['in_out_ptr0'], 'optimize_mem': True, 'no_x_dim': None, 'atomic_add_found': False, 'num_load': 5, 'num_store': 0, 'num_reduction': 1, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'RSPLIT_SIZE': 16}
)
@triton.jit
def triton_per_fused_add_div_expand_mul_pow_sum_view_2(in_out_ptr0, in_ptr0, in_ptr1, in_ptr2, in_ptr3, ws_ptr, xnumel, r0_numel, XBLOCK : tl.constexpr, RSPLIT_SIZE : tl.constexpr, NUM_STAGES : tl.constexpr):
    xnumel = 16384
    r0_numel = 1024
    R0_BLOCK: tl.constexpr = 1024
    rnumel = r0_numel
    RBLOCK: tl.constexpr = R0_BLOCK
    xoffset = tl.program_id(0) * RSPLIT_SIZE
    xindex = xoffset + tl.arange(0, XBLOCK)[:, None]
    xmask = tl.full([XBLOCK], True, tl.int1)[:, None]
    r0_index = tl.arange(0, R0_BLOCK)[None, :]
    r0_offset = 0
    r0_mask = tl.full([R0_BLOCK], True, tl.int1)[None, :]
    roffset = r0_offset
    rindex = r0_index
    r0_1 = r0_index
    accum0 = tl.full([R0_BLOCK], 0, tl.float32)[None, :]
    split_size = min(RSPLIT_SIZE, xnumel - xoffset)
    for _ in tl.range(0, split_size, XBLOCK, num_stages=NUM_STAGES):
        x0 = xindex
        xindex += XBLOCK
        tmp0 = tl.load(in_ptr0 + (r0_1 + 1024*x0), None).to(tl.float32)
        tmp1 = tl.load(in_ptr1 + (r0_1), None, eviction_policy='evict_last').to(tl.float32)
        tmp3 = tl.load(in_ptr2 + (r0_1 + 1024*x0), None).to(tl.float32)
        tmp8 = tl.load(in_out_ptr0 + (r0_1 + 1024*x0), None).to(tl.float32)
        tmp9 = tl.load(in_ptr3 + (x0), None, eviction_policy='evict_last').to(tl.float32)
        tmp2 = tmp0 * tmp1
        tmp4 = tmp2 * tmp3
        tmp5 = tl.broadcast_to(tmp4, [XBLOCK, R0_BLOCK])
        tmp7 = tl.sum(tmp5, 1)[:, None].to(tl.float32)
        tmp10 = tmp2 * tmp9
        tmp11 = tmp8 + tmp10
        tmp12 = tl.full([1, 1], -0.5, tl.float32)
        tmp13 = tmp7 * tmp12
        tmp14 = tmp9 * tmp9
        tmp15 = tmp14 * tmp9
        tmp16 = tmp13 * tmp15
        tmp17 = tl.full([1, 1], 0.0009765625, tl.float32)
        tmp18 = tmp16 * tmp17
        tmp19 = tl.full([1, 1], 2.0, tl.float32)
        tmp20 = tmp3 * tmp19
        tmp21 = tmp18 * tmp20
        tmp22 = tmp11 + tmp21
        tmp23 = tmp3 * tmp9
        tmp24 = tmp0 * tmp23
        tl.store(in_out_ptr0 + (r0_1 + 1024*x0), tmp22, None)
        tmp25 = tl.sum(tmp24, 0)
        tmp26 = accum0 + tmp25
        accum0 = tmp26
    tl.store(ws_ptr + (tl.program_id(0) + 0 * tl.num_programs(0)) * r0_numel + r0_index, accum0, r0_mask)
''', device_str='cuda')


# kernel path: cjk4mngyfi5nst4gnwhx7an7x6n5j3ghfi5vwmfiztas3tn2feag.py
# Topologically Sorted Source Nodes: [view_39, sum_7, squeeze_1, view_40, sum_8, squeeze_2, cat], Original ATen: [aten.view, aten.sum, aten.squeeze, aten.cat]
# Source node to ATen node mapping:
#   cat => cat
#   squeeze_1 => squeeze_1
#   squeeze_2 => squeeze_2
#   sum_7 => sum_7
#   sum_8 => sum_8
#   view_39 => view_39
#   view_40 => view_40
# Graph fragment:
#   %getitem_24 : Tensor "bf16[8, 16, 2048, 64][2097152, 64, 1024, 1]cuda:0" = PlaceHolder[target=getitem_24]
#   %getitem_25 : Tensor "bf16[8, 16, 2048, 64][2097152, 131072, 64, 1]cuda:0" = PlaceHolder[target=getitem_25]
#   %getitem_26 : Tensor "bf16[8, 16, 2048, 64][2097152, 131072, 64, 1]cuda:0" = PlaceHolder[target=getitem_26]
#   %view_39 : Tensor "bf16[8, 4, 4, 2048, 64][2097152, 524288, 131072, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%getitem_26, [8, 4, 4, 2048, 64]), kwargs = {})
#   %sum_7 : Tensor "bf16[8, 4, 1, 2048, 64][524288, 131072, 131072, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.dim_IntList](args = (%view_39, [2], True), kwargs = {})
#   %squeeze_1 : Tensor "bf16[8, 4, 2048, 64][524288, 131072, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.squeeze.dim](args = (%sum_7, 2), kwargs = {})
#   %view_40 : Tensor "bf16[8, 4, 4, 2048, 64][2097152, 524288, 131072, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%getitem_25, [8, 4, 4, 2048, 64]), kwargs = {})
#   %sum_8 : Tensor "bf16[8, 4, 1, 2048, 64][524288, 131072, 131072, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.dim_IntList](args = (%view_40, [2], True), kwargs = {})
#   %squeeze_2 : Tensor "bf16[8, 4, 2048, 64][524288, 131072, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.squeeze.dim](args = (%sum_8, 2), kwargs = {})
#   %cat : Tensor "bf16[8, 24, 2048, 64][3145728, 131072, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.cat.default](args = ([%getitem_24, %squeeze_2, %squeeze_1], 1), kwargs = {})
#   return %cat
triton_poi_fused_cat_squeeze_sum_view_3 = async_compile.triton('triton_poi_fused_cat_squeeze_sum_view_3', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 33554432}, 
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*bf16', 'in_ptr1': '*bf16', 'in_ptr2': '*bf16', 'out_ptr0': '*bf16', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_poi_fused_cat_squeeze_sum_view_3', 'mutated_arg_names': [], 'optimize_mem': True, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 9, 'num_store': 1, 'num_reduction': 0, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 402653184}},
    min_elem_per_thread=0
)
@triton.jit
def triton_poi_fused_cat_squeeze_sum_view_3(in_ptr0, in_ptr1, in_ptr2, out_ptr0, xnumel, XBLOCK : tl.constexpr):
    xnumel = 25165824
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = tl.full([XBLOCK], True, tl.int1)[:]
    x2 = ((xindex // 131072) % 24)
    x0 = (xindex % 64)
    x1 = ((xindex // 64) % 2048)
    x3 = xindex // 3145728
    x4 = (xindex % 131072)
    x5 = xindex
    tmp0 = x2
    tmp1 = tl.full([1], 0, tl.int64)
    tmp2 = tmp0 >= tmp1
    tmp3 = tl.full([1], 16, tl.int64)
    tmp4 = tmp0 < tmp3
    tmp5 = tl.load(in_ptr0 + (x0 + 64*(x2) + 1024*x1 + 2097152*x3), tmp4, other=0.0).to(tl.float32)
    tmp6 = tmp0 >= tmp3
    tmp7 = tl.full([1], 20, tl.int64)
    tmp8 = tmp0 < tmp7
    tmp9 = tmp6 & tmp8
    tmp10 = tl.load(in_ptr1 + (x4 + 524288*((-16) + x2) + 2097152*x3), tmp9, other=0.0).to(tl.float32)
    tmp11 = tl.load(in_ptr1 + (131072 + x4 + 524288*((-16) + x2) + 2097152*x3), tmp9, other=0.0).to(tl.float32)
    tmp12 = tmp10 + tmp11
    tmp13 = tl.load(in_ptr1 + (262144 + x4 + 524288*((-16) + x2) + 2097152*x3), tmp9, other=0.0).to(tl.float32)
    tmp14 = tmp12 + tmp13
    tmp15 = tl.load(in_ptr1 + (393216 + x4 + 524288*((-16) + x2) + 2097152*x3), tmp9, other=0.0).to(tl.float32)
    tmp16 = tmp14 + tmp15
    tmp17 = tl.full(tmp16.shape, 0.0, tmp16.dtype)
    tmp18 = tl.where(tmp9, tmp16, tmp17)
    tmp19 = tmp0 >= tmp7
    tmp20 = tl.full([1], 24, tl.int64)
    tmp21 = tmp0 < tmp20
    tmp22 = tl.load(in_ptr2 + (x4 + 524288*((-20) + x2) + 2097152*x3), tmp19, other=0.0).to(tl.float32)
    tmp23 = tl.load(in_ptr2 + (131072 + x4 + 524288*((-20) + x2) + 2097152*x3), tmp19, other=0.0).to(tl.float32)
    tmp24 = tmp22 + tmp23
    tmp25 = tl.load(in_ptr2 + (262144 + x4 + 524288*((-20) + x2) + 2097152*x3), tmp19, other=0.0).to(tl.float32)
    tmp26 = tmp24 + tmp25
    tmp27 = tl.load(in_ptr2 + (393216 + x4 + 524288*((-20) + x2) + 2097152*x3), tmp19, other=0.0).to(tl.float32)
    tmp28 = tmp26 + tmp27
    tmp29 = tl.full(tmp28.shape, 0.0, tmp28.dtype)
    tmp30 = tl.where(tmp19, tmp28, tmp29)
    tmp31 = tl.where(tmp9, tmp18, tmp30)
    tmp32 = tl.where(tmp4, tmp5, tmp31)
    tl.store(out_ptr0 + (x5), tmp32, None)
''', device_str='cuda')


# kernel path: cbky7zpw676vudlsn2wwpl4go5fjtxf5ooinncgxp3vlx3ablg6f.py
# Topologically Sorted Source Nodes: [permute_30, clone_4, view_41, view_42], Original ATen: [aten.transpose, aten.clone, aten._unsafe_view, aten.view]
# Source node to ATen node mapping:
#   clone_4 => clone_4
#   permute_30 => permute_30
#   view_41 => view_41
#   view_42 => view_42
# Graph fragment:
#   %cat : Tensor "bf16[8, 24, 2048, 64][3145728, 131072, 64, 1]cuda:0" = PlaceHolder[target=cat]
#   %permute_30 : Tensor "bf16[8, 2048, 24, 64][3145728, 64, 131072, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.permute.default](args = (%cat, [0, 2, 1, 3]), kwargs = {})
#   %clone_4 : Tensor "bf16[8, 2048, 24, 64][3145728, 1536, 64, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.clone.default](args = (%permute_30,), kwargs = {memory_format: torch.contiguous_format})
#   %view_41 : Tensor "bf16[8, 2048, 1536][3145728, 1536, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%clone_4, [8, 2048, 1536]), kwargs = {})
#   %view_42 : Tensor "bf16[16384, 1536][1536, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.reshape.default](args = (%view_41, [16384, 1536]), kwargs = {})
#   return %view_42
triton_poi_fused__unsafe_view_clone_transpose_view_4 = async_compile.triton('triton_poi_fused__unsafe_view_clone_transpose_view_4', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 33554432}, 
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*bf16', 'out_ptr0': '*bf16', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_poi_fused__unsafe_view_clone_transpose_view_4', 'mutated_arg_names': [], 'optimize_mem': True, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 1, 'num_store': 1, 'num_reduction': 0, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 150994944}},
    min_elem_per_thread=0
)
@triton.jit
def triton_poi_fused__unsafe_view_clone_transpose_view_4(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
    xnumel = 25165824
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = tl.full([XBLOCK], True, tl.int1)[:]
    x0 = (xindex % 1536)
    x1 = xindex // 1536
    x2 = xindex
    tmp0 = tl.load(in_ptr0 + (64*((x1 % 2048)) + 131072*(x0 // 64) + 3145728*(x1 // 2048) + ((x0 % 64))), None).to(tl.float32)
    tl.store(out_ptr0 + (x2), tmp0, None)
''', device_str='cuda')


# kernel path: cxlqu2c2yc77fprmgakjeqkztgtwu6aucsmkdj6m2gxfbce3iimp.py
# Topologically Sorted Source Nodes: [view_48, linear_1, x_1, mul_47, mul_48, mul_49, sum_12, add_18, pow_9, mul_50, mul_51, expand_6, div_4, pow_10, mul_52, mul_53, add_19], Original ATen: [aten.view, aten._unsafe_view, aten.add, aten.mul, aten.sum, aten.pow, aten.expand, aten.div]
# Source node to ATen node mapping:
#   add_18 => add_18
#   add_19 => add_19
#   div_4 => div_4
#   expand_6 => expand_6
#   linear_1 => view_7
#   mul_47 => mul_47
#   mul_48 => mul_48
#   mul_49 => mul_49
#   mul_50 => mul_50
#   mul_51 => mul_51
#   mul_52 => mul_52
#   mul_53 => mul_53
#   pow_10 => pow_10
#   pow_9 => pow_9
#   sum_12 => sum_12
#   view_48 => view_48
#   x_1 => add_1
# Graph fragment:
#   %mm_22 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_22]
#   %primals_6 : Tensor "bf16[1024][1]cuda:0" = PlaceHolder[target=primals_6]
#   %embedding : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=embedding]
#   %mm_1 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_1]
#   %add_15 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=add_15]
#   %rsqrt_1 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0" = PlaceHolder[target=rsqrt_1]
#   %sum_12 : Tensor "bf16[8, 2048, 1][2048, 1, 16384]cuda:0" = PlaceHolder[target=sum_12]
#   %view_48 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_22, [8, 2048, 1024]), kwargs = {})
#   %view_7 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_1, [8, 2048, 1024]), kwargs = {})
#   %add_1 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=3] = call_function[target=torch.ops.aten.add.Tensor](args = (%embedding, %view_7), kwargs = {})
#   %mul_47 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.mul.Tensor](args = (%view_48, %primals_6), kwargs = {})
#   %mul_48 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_47, %add_1), kwargs = {})
#   %mul_49 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_47, %rsqrt_1), kwargs = {})
#   %sum_12 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.dim_IntList](args = (%mul_48, [2], True), kwargs = {})
#   %add_18 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%add_15, %mul_49), kwargs = {})
#   %pow_9 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%rsqrt_1, 3), kwargs = {})
#   %mul_50 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Scalar](args = (%sum_12, -0.5), kwargs = {})
#   %mul_51 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_50, %pow_9), kwargs = {})
#   %expand_6 : Tensor "bf16[8, 2048, 1024][2048, 1, 0]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.expand.default](args = (%mul_51, [8, 2048, 1024]), kwargs = {})
#   %div_4 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.div.Scalar](args = (%expand_6, 1024), kwargs = {})
#   %pow_10 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%add_1, 1.0), kwargs = {})
#   %mul_52 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Scalar](args = (%pow_10, 2.0), kwargs = {})
#   %mul_53 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%div_4, %mul_52), kwargs = {})
#   %add_19 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.add.Tensor](args = (%add_18, %mul_53), kwargs = {})
#   return %sum_12,%add_19
triton_per_fused__unsafe_view_add_div_expand_mul_pow_sum_view_5 = async_compile.triton('triton_per_fused__unsafe_view_add_div_expand_mul_pow_sum_view_5', '''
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
    triton_meta={'signature': {'in_out_ptr0': '*bf16', 'in_ptr0': '*bf16', 'in_ptr1': '*bf16', 'in_ptr2': '*bf16', 'in_ptr3': '*bf16', 'in_ptr4': '*bf16', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]], (5,): [['tt.divisibility', 16]], (6,): [['tt.divisibility', 16]], (7,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_per_fused__unsafe_view_add_div_expand_mul_pow_sum_view_5', 'mutated_arg_names': ['in_out_ptr0'], 'optimize_mem': True, 'no_x_dim': None, 'atomic_add_found': False, 'num_load': 6, 'num_store': 1, 'num_reduction': 1, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 32768, 'r0_': 201328640}}
)
@triton.jit
def triton_per_fused__unsafe_view_add_div_expand_mul_pow_sum_view_5(in_out_ptr0, in_ptr0, in_ptr1, in_ptr2, in_ptr3, in_ptr4, xnumel, r0_numel, XBLOCK : tl.constexpr):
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
    tmp1 = tl.load(in_ptr1 + (r0_1), None, eviction_policy='evict_last').to(tl.float32)
    tmp3 = tl.load(in_ptr2 + (r0_1 + 1024*x0), None).to(tl.float32)
    tmp4 = tl.load(in_ptr3 + (r0_1 + 1024*x0), None).to(tl.float32)
    tmp10 = tl.load(in_out_ptr0 + (r0_1 + 1024*x0), None).to(tl.float32)
    tmp11 = tl.load(in_ptr4 + (x0), None, eviction_policy='evict_last').to(tl.float32)
    tmp2 = tmp0 * tmp1
    tmp5 = tmp3 + tmp4
    tmp6 = tmp2 * tmp5
    tmp7 = tl.broadcast_to(tmp6, [XBLOCK, R0_BLOCK])
    tmp9 = tl.sum(tmp7, 1)[:, None].to(tl.float32)
    tmp12 = tmp2 * tmp11
    tmp13 = tmp10 + tmp12
    tmp14 = tl.full([1, 1], -0.5, tl.float32)
    tmp15 = tmp9 * tmp14
    tmp16 = tmp11 * tmp11
    tmp17 = tmp16 * tmp11
    tmp18 = tmp15 * tmp17
    tmp19 = tl.full([1, 1], 0.0009765625, tl.float32)
    tmp20 = tmp18 * tmp19
    tmp21 = tl.full([1, 1], 2.0, tl.float32)
    tmp22 = tmp5 * tmp21
    tmp23 = tmp20 * tmp22
    tmp24 = tmp13 + tmp23
    tl.store(in_out_ptr0 + (r0_1 + 1024*x0), tmp24, None)
''', device_str='cuda')


# kernel path: ckcimfbyhgix6hx6i5etuiuchjjjf2prdlj26uvbksmewvt5ndt4.py
# Topologically Sorted Source Nodes: [full_1], Original ATen: [aten.embedding_dense_backward]
# Source node to ATen node mapping:
#   full_1 => full_default_10
# Graph fragment:
#   %full_default_10 : Tensor "f32[16384, 1024][1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.full.default](args = ([16384, 1024], 0), kwargs = {dtype: torch.float32, layout: torch.strided, device: cuda:0, pin_memory: False})
#   return %index_put
triton_poi_fused_embedding_dense_backward_6 = async_compile.triton('triton_poi_fused_embedding_dense_backward_6', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 16777216}, 
    filename=__file__,
    triton_meta={'signature': {'out_ptr0': '*fp32', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_poi_fused_embedding_dense_backward_6', 'mutated_arg_names': [], 'optimize_mem': True, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 0, 'num_store': 1, 'num_reduction': 0, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 134217728}},
    min_elem_per_thread=0
)
@triton.jit
def triton_poi_fused_embedding_dense_backward_6(out_ptr0, xnumel, XBLOCK : tl.constexpr):
    xnumel = 16777216
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = tl.full([XBLOCK], True, tl.int1)[:]
    x0 = xindex
    tmp0 = tl.full([1], 0.0, tl.float32)
    tl.store(out_ptr0 + (x0), tmp0, None)
''', device_str='cuda')


# kernel path: ccomvzzd6wdf36lw5252jd6odmus3g2kqauweqvfnbz3kvjmszi6.py
# Topologically Sorted Source Nodes: [cross_entropy, view_48, linear_1, x_1, mul_2, mul_46, sum_11, view_57, mul, mul_54, mul_55, sum_15, mul_56, mul_57, sum_16, add_20, pow_11, mul_58, mul_59, expand_7, div_5, pow_12, mul_60, mul_61, add_21, convert_element_type_67, eq, unsqueeze_7, where_6, full_1, index_put], Original ATen: [aten.nll_loss_forward, aten.view, aten._unsafe_view, aten.add, aten.mul, aten.sum, aten.pow, aten.expand, aten.div, aten.embedding_dense_backward]
# Source node to ATen node mapping:
#   add_20 => add_20
#   add_21 => add_21
#   convert_element_type_67 => convert_element_type_67
#   cross_entropy => full_default_5
#   div_5 => div_5
#   eq => eq
#   expand_7 => expand_7
#   full_1 => full_default_10
#   index_put => index_put
#   linear_1 => view_7
#   mul => mul
#   mul_2 => mul_2
#   mul_46 => mul_46
#   mul_54 => mul_54
#   mul_55 => mul_55
#   mul_56 => mul_56
#   mul_57 => mul_57
#   mul_58 => mul_58
#   mul_59 => mul_59
#   mul_60 => mul_60
#   mul_61 => mul_61
#   pow_11 => pow_11
#   pow_12 => pow_12
#   sum_11 => sum_11
#   sum_15 => sum_15
#   sum_16 => sum_16
#   unsqueeze_7 => unsqueeze_7
#   view_48 => view_48
#   view_57 => view_57
#   where_6 => where_6
#   x_1 => add_1
# Graph fragment:
#   %mm_26 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_26]
#   %primals_3 : Tensor "bf16[1024][1]cuda:0" = PlaceHolder[target=primals_3]
#   %embedding : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=embedding]
#   %primals_1 : Tensor "i64[8, 2048][2048, 1]cuda:0" = PlaceHolder[target=primals_1]
#   %add_19 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0" = PlaceHolder[target=add_19]
#   %rsqrt : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0" = PlaceHolder[target=rsqrt]
#   %sum_16 : Tensor "bf16[8, 2048, 1][2048, 1, 16384]cuda:0" = PlaceHolder[target=sum_16]
#   %index_put : Tensor "f32[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=index_put]
#   %mm_22 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_22]
#   %mm_1 : Tensor "bf16[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=mm_1]
#   %rsqrt_1 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0" = PlaceHolder[target=rsqrt_1]
#   %full_default_5 : Tensor "f32[][]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.full.default](args = ([], 0.0), kwargs = {dtype: torch.float32, layout: torch.strided, device: cuda:0, pin_memory: False})
#   %view_48 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_22, [8, 2048, 1024]), kwargs = {})
#   %view_7 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_1, [8, 2048, 1024]), kwargs = {})
#   %add_1 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=3] = call_function[target=torch.ops.aten.add.Tensor](args = (%embedding, %view_7), kwargs = {})
#   %mul_2 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%add_1, %rsqrt_1), kwargs = {})
#   %mul_46 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%view_48, %mul_2), kwargs = {})
#   %sum_11 : Tensor "bf16[1, 1, 1024][1024, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.dim_IntList](args = (%mul_46, [0, 1], True), kwargs = {})
#   %view_57 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.reshape.default](args = (%mm_26, [8, 2048, 1024]), kwargs = {})
#   %mul : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%embedding, %rsqrt), kwargs = {})
#   %mul_54 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%view_57, %mul), kwargs = {})
#   %mul_55 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=2] = call_function[target=torch.ops.aten.mul.Tensor](args = (%view_57, %primals_3), kwargs = {})
#   %sum_15 : Tensor "bf16[1, 1, 1024][1024, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.dim_IntList](args = (%mul_54, [0, 1], True), kwargs = {})
#   %mul_56 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_55, %embedding), kwargs = {})
#   %mul_57 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_55, %rsqrt), kwargs = {})
#   %sum_16 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sum.dim_IntList](args = (%mul_56, [2], True), kwargs = {})
#   %add_20 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%add_19, %mul_57), kwargs = {})
#   %pow_11 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%rsqrt, 3), kwargs = {})
#   %mul_58 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Scalar](args = (%sum_16, -0.5), kwargs = {})
#   %mul_59 : Tensor "bf16[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_58, %pow_11), kwargs = {})
#   %expand_7 : Tensor "bf16[8, 2048, 1024][2048, 1, 0]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.expand.default](args = (%mul_59, [8, 2048, 1024]), kwargs = {})
#   %div_5 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.div.Scalar](args = (%expand_7, 1024), kwargs = {})
#   %pow_12 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%embedding, 1.0), kwargs = {})
#   %mul_60 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Scalar](args = (%pow_12, 2.0), kwargs = {})
#   %mul_61 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%div_5, %mul_60), kwargs = {})
#   %add_21 : Tensor "bf16[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%add_20, %mul_61), kwargs = {})
#   %convert_element_type_67 : Tensor "f32[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%add_21, torch.float32), kwargs = {})
#   %eq : Tensor "b8[8, 2048][2048, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.eq.Scalar](args = (%primals_1, -1), kwargs = {})
#   %unsqueeze_7 : Tensor "b8[8, 2048, 1][2048, 1, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.unsqueeze.default](args = (%eq, -1), kwargs = {})
#   %where_6 : Tensor "f32[8, 2048, 1024][2097152, 1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.where.self](args = (%unsqueeze_7, %full_default_5, %convert_element_type_67), kwargs = {})
#   %full_default_10 : Tensor "f32[16384, 1024][1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.full.default](args = ([16384, 1024], 0), kwargs = {dtype: torch.float32, layout: torch.strided, device: cuda:0, pin_memory: False})
#   %index_put : Tensor "f32[16384, 1024][1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.index_put_.default](args = (%full_default_10, [%primals_1], %where_6, True), kwargs = {})
#   return %sum_16,%buf50
triton_per_fused__unsafe_view_add_div_embedding_dense_backward_expand_mul_nll_loss_forward_pow_sum_view_7 = async_compile.triton('triton_per_fused__unsafe_view_add_div_embedding_dense_backward_expand_mul_nll_loss_forward_pow_sum_view_7', '''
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
    triton_meta={'signature': {'in_ptr0': '*bf16', 'in_ptr1': '*bf16', 'in_ptr2': '*bf16', 'in_ptr3': '*i64', 'in_ptr4': '*bf16', 'in_ptr5': '*bf16', 'in_ptr6': '*bf16', 'in_ptr7': '*bf16', 'in_ptr8': '*bf16', 'out_ptr1': '*fp32', 'ws_ptr': '*fp32', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr', 'RSPLIT_SIZE': 'constexpr', 'NUM_STAGES': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]], (4,): [['tt.divisibility', 16]], (5,): [['tt.divisibility', 16]], (6,): [['tt.divisibility', 16]], (7,): [['tt.divisibility', 16]], (8,): [['tt.divisibility', 16]], (9,): [['tt.divisibility', 16]], (10,): [['tt.divisibility', 16]], (11,): [['tt.divisibility', 16]], (12,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'MixOrderReductionGrid', 'autotune_hints': set(), 'kernel_name': 'triton_per_fused__unsafe_view_add_div_embedding_dense_backward_expand_mul_nll_loss_forward_pow_sum_view_7', 'mutated_arg_names': ['out_ptr1'], 'optimize_mem': True, 'no_x_dim': None, 'atomic_add_found': True, 'num_load': 9, 'num_store': 0, 'num_reduction': 1, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'RSPLIT_SIZE': 16}
)
@triton.jit
def triton_per_fused__unsafe_view_add_div_embedding_dense_backward_expand_mul_nll_loss_forward_pow_sum_view_7(in_ptr0, in_ptr1, in_ptr2, in_ptr3, in_ptr4, in_ptr5, in_ptr6, in_ptr7, in_ptr8, out_ptr1, ws_ptr, xnumel, r0_numel, XBLOCK : tl.constexpr, RSPLIT_SIZE : tl.constexpr, NUM_STAGES : tl.constexpr):
    xnumel = 16384
    r0_numel = 1024
    R0_BLOCK: tl.constexpr = 1024
    rnumel = r0_numel
    RBLOCK: tl.constexpr = R0_BLOCK
    xoffset = tl.program_id(0) * RSPLIT_SIZE
    xindex = xoffset + tl.arange(0, XBLOCK)[:, None]
    xmask = tl.full([XBLOCK], True, tl.int1)[:, None]
    r0_index = tl.arange(0, R0_BLOCK)[None, :]
    r0_offset = 0
    r0_mask = tl.full([R0_BLOCK], True, tl.int1)[None, :]
    roffset = r0_offset
    rindex = r0_index
    r0_1 = r0_index
    accum0 = tl.full([R0_BLOCK], 0, tl.float32)[None, :]
    accum1 = tl.full([R0_BLOCK], 0, tl.float32)[None, :]
    split_size = min(RSPLIT_SIZE, xnumel - xoffset)
    for _ in tl.range(0, split_size, XBLOCK, num_stages=NUM_STAGES):
        x0 = xindex
        xindex += XBLOCK
        tmp0 = tl.load(in_ptr0 + (r0_1 + 1024*x0), None).to(tl.float32)
        tmp1 = tl.load(in_ptr1 + (r0_1), None, eviction_policy='evict_last').to(tl.float32)
        tmp3 = tl.load(in_ptr2 + (r0_1 + 1024*x0), None).to(tl.float32)
        tmp8 = tl.load(in_ptr3 + (x0), None, eviction_policy='evict_last')
        tmp16 = tl.load(in_ptr4 + (r0_1 + 1024*x0), None).to(tl.float32)
        tmp17 = tl.load(in_ptr5 + (x0), None, eviction_policy='evict_last').to(tl.float32)
        tmp34 = tl.load(in_ptr6 + (r0_1 + 1024*x0), None).to(tl.float32)
        tmp35 = tl.load(in_ptr7 + (r0_1 + 1024*x0), None).to(tl.float32)
        tmp37 = tl.load(in_ptr8 + (x0), None, eviction_policy='evict_last').to(tl.float32)
        tmp2 = tmp0 * tmp1
        tmp4 = tmp2 * tmp3
        tmp5 = tl.broadcast_to(tmp4, [XBLOCK, R0_BLOCK])
        tmp7 = tl.sum(tmp5, 1)[:, None].to(tl.float32)
        tmp9 = tl.full([1, 1], 16384, tl.int32)
        tmp10 = tmp8 + tmp9
        tmp11 = tmp8 < 0
        tmp12 = tl.where(tmp11, tmp10, tmp8)
        tl.device_assert((0 <= tmp12) & (tmp12 < 16384), "index out of bounds: 0 <= tmp12 < 16384")
        tmp14 = tl.full([1, 1], -1, tl.int64)
        tmp15 = tmp8 == tmp14
        tmp18 = tmp2 * tmp17
        tmp19 = tmp16 + tmp18
        tmp20 = tl.full([1, 1], -0.5, tl.float32)
        tmp21 = tmp7 * tmp20
        tmp22 = tmp17 * tmp17
        tmp23 = tmp22 * tmp17
        tmp24 = tmp21 * tmp23
        tmp25 = tl.full([1, 1], 0.0009765625, tl.float32)
        tmp26 = tmp24 * tmp25
        tmp27 = tl.full([1, 1], 2.0, tl.float32)
        tmp28 = tmp3 * tmp27
        tmp29 = tmp26 * tmp28
        tmp30 = tmp19 + tmp29
        tmp31 = tmp30.to(tl.float32)
        tmp32 = tl.full([1, 1], 0.0, tl.float32)
        tmp33 = tl.where(tmp15, tmp32, tmp31)
        tmp36 = tmp3 + tmp35
        tmp38 = tmp36 * tmp37
        tmp39 = tmp34 * tmp38
        tmp40 = tmp3 * tmp17
        tmp41 = tmp0 * tmp40
        tl.atomic_add(out_ptr1 + (tl.broadcast_to(r0_1 + 1024*tmp12, [XBLOCK, R0_BLOCK])), tmp33, None, sem='relaxed')
        tmp42 = tl.sum(tmp39, 0)
        tmp43 = accum0 + tmp42
        accum0 = tmp43
        tmp44 = tl.sum(tmp41, 0)
        tmp45 = accum1 + tmp44
        accum1 = tmp45
    tl.store(ws_ptr + (tl.program_id(0) + 0 * tl.num_programs(0)) * r0_numel + r0_index, accum0, r0_mask)
    tl.store(ws_ptr + (tl.program_id(0) + 1 * tl.num_programs(0)) * r0_numel + r0_index, accum1, r0_mask)
''', device_str='cuda')


# kernel path: cpemyfalmfpklaghc5rltzdxuqarqhjsrqm3vxa5g7tcy6iasiqx.py
# Topologically Sorted Source Nodes: [convert_element_type_68], Original ATen: [aten.embedding_dense_backward]
# Source node to ATen node mapping:
#   convert_element_type_68 => convert_element_type_68
# Graph fragment:
#   %buf50 : Tensor "f32[16384, 1024][1024, 1]cuda:0" = PlaceHolder[target=buf50]
#   %convert_element_type_68 : Tensor "bf16[16384, 1024][1024, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%index_put, torch.bfloat16), kwargs = {})
#   return %convert_element_type_68
triton_poi_fused_embedding_dense_backward_8 = async_compile.triton('triton_poi_fused_embedding_dense_backward_8', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import AutotuneHint, ReductionHint, TileHint, DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 16777216}, 
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*fp32', 'out_ptr0': '*bf16', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90, major=9, regs_per_multiprocessor=65536, max_threads_per_multi_processor=2048, max_threads_per_block=1024, warp_size=32), 'constants': {}, 'native_matmul': False, 'enable_fp_fusion': True, 'launch_pdl': False, 'disable_ftz': False, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'kernel_name': 'triton_poi_fused_embedding_dense_backward_8', 'mutated_arg_names': [], 'optimize_mem': True, 'no_x_dim': False, 'atomic_add_found': False, 'num_load': 1, 'num_store': 1, 'num_reduction': 0, 'backend_hash': '91D1D1166449D9E2EB66EB9770C9E2C3B0FEB787341F27FEB4D3F0338DA50336', 'assert_indirect_indexing': True, 'autotune_local_cache': True, 'autotune_pointwise': True, 'autotune_remote_cache': None, 'force_disable_caches': True, 'dynamic_scale_rblock': True, 'max_autotune': False, 'max_autotune_pointwise': False, 'min_split_scan_rblock': 256, 'spill_threshold': 16, 'store_cubin': False, 'deterministic': False, 'force_filter_reduction_configs': False, 'mix_order_reduction_allow_multi_stages': False, 'are_deterministic_algorithms_enabled': False, 'tiling_scores': {'x': 67108864}},
    min_elem_per_thread=0
)
@triton.jit
def triton_poi_fused_embedding_dense_backward_8(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
    xnumel = 16777216
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = tl.full([XBLOCK], True, tl.int1)[:]
    x0 = xindex
    tmp0 = tl.load(in_ptr0 + (x0), None)
    tmp1 = tmp0.to(tl.float32)
    tl.store(out_ptr0 + (x0), tmp1, None)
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
        primals_1, primals_3, primals_4, primals_5, primals_6, primals_7, primals_8, primals_9, primals_10, primals_11, primals_12, primals_13, primals_14, primals_15, primals_16, embedding, rsqrt, view, getitem, view_3, view_4, where, getitem_3, getitem_4, getitem_9, getitem_10, mm_1, rsqrt_1, view_8, mm_2, view_10, add_4, rsqrt_2, view_12, getitem_12, view_15, view_16, getitem_15, getitem_16, getitem_21, getitem_22, add_6, rsqrt_3, view_20, mm_6, view_22, view_24, mm_8, amax, log, convert_element_type_23, tangents_1 = args
        args.clear()
        assert_size_stride(primals_1, (8, 2048), (2048, 1))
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
        assert_size_stride(embedding, (8, 2048, 1024), (2097152, 1024, 1))
        assert_size_stride(rsqrt, (8, 2048, 1), (2048, 1, 1))
        assert_size_stride(view, (16384, 1024), (1024, 1))
        assert_size_stride(getitem, (8, 16, 2048, 64), (3145728, 64, 1536, 1))
        assert_size_stride(view_3, (8, 16, 2048, 64), (2097152, 131072, 64, 1))
        assert_size_stride(view_4, (8, 16, 2048, 64), (2097152, 131072, 64, 1))
        assert_size_stride(where, (2048, 2048), (2048, 1))
        assert_size_stride(getitem_3, (8, 16, 2048, 64), (2097152, 64, 1024, 1))
        assert_size_stride(getitem_4, (8, 16, 2048, 1), (32768, 2048, 1, 1))
        assert_size_stride(getitem_9, (), ())
        assert_size_stride(getitem_10, (), ())
        assert_size_stride(mm_1, (16384, 1024), (1024, 1))
        assert_size_stride(rsqrt_1, (8, 2048, 1), (2048, 1, 1))
        assert_size_stride(view_8, (16384, 1024), (1024, 1))
        assert_size_stride(mm_2, (16384, 4096), (4096, 1))
        assert_size_stride(view_10, (16384, 4096), (4096, 1))
        assert_size_stride(add_4, (8, 2048, 1024), (2097152, 1024, 1))
        assert_size_stride(rsqrt_2, (8, 2048, 1), (2048, 1, 1))
        assert_size_stride(view_12, (16384, 1024), (1024, 1))
        assert_size_stride(getitem_12, (8, 16, 2048, 64), (3145728, 64, 1536, 1))
        assert_size_stride(view_15, (8, 16, 2048, 64), (2097152, 131072, 64, 1))
        assert_size_stride(view_16, (8, 16, 2048, 64), (2097152, 131072, 64, 1))
        assert_size_stride(getitem_15, (8, 16, 2048, 64), (2097152, 64, 1024, 1))
        assert_size_stride(getitem_16, (8, 16, 2048, 1), (32768, 2048, 1, 1))
        assert_size_stride(getitem_21, (), ())
        assert_size_stride(getitem_22, (), ())
        assert_size_stride(add_6, (8, 2048, 1024), (2097152, 1024, 1))
        assert_size_stride(rsqrt_3, (8, 2048, 1), (2048, 1, 1))
        assert_size_stride(view_20, (16384, 1024), (1024, 1))
        assert_size_stride(mm_6, (16384, 4096), (4096, 1))
        assert_size_stride(view_22, (16384, 4096), (4096, 1))
        assert_size_stride(view_24, (16384, 1024), (1024, 1))
        assert_size_stride(mm_8, (16384, 16384), (16384, 1))
        assert_size_stride(amax, (16384, 1), (1, 1))
        assert_size_stride(log, (16384, 1), (1, 1))
        assert_size_stride(convert_element_type_23, (), ())
        assert_size_stride(tangents_1, (), ())
        with torch.cuda._DeviceGuard(0):
            torch.cuda.set_device(0)
            buf1 = mm_8; del mm_8  # reuse
            # Topologically Sorted Source Nodes: [div_1, flatten_3, unsqueeze_6, ne_3, cross_entropy, where_4, , where_5, mul_14, float_1, exp_1, sum_4, mul_15, sub_2, view_29], Original ATen: [aten.nll_loss_backward, aten.view, aten.nll_loss_forward, aten.arange, aten.expand, aten.eq, aten.scalar_tensor, aten.where, aten._to_copy, aten._log_softmax, aten._log_softmax_backward_data]
            # [Provenance debug handles] triton_red_fused__log_softmax__log_softmax_backward_data__to_copy_arange_eq_expand_nll_loss_backward_nll_loss_forward_scalar_tensor_view_where_0:1
            stream0 = get_raw_stream(0)
            triton_red_fused__log_softmax__log_softmax_backward_data__to_copy_arange_eq_expand_nll_loss_backward_nll_loss_forward_scalar_tensor_view_where_0.run(buf1, primals_16, tangents_1, convert_element_type_23, amax, log, 16384, 16384, stream=stream0)
            del amax
            del convert_element_type_23
            del log
            del primals_16
            del tangents_1
            buf2 = empty_strided_cuda((16384, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [permute_13, permute_16], Original ATen: [aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:2
            extern_kernels.mm(reinterpret_tensor(buf1, (16384, 16384), (1, 16384), 0), view_24, out=buf2)
            del view_24
            buf3 = empty_strided_cuda((16384, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [logits, permute_15, mm_10], Original ATen: [aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:3
            extern_kernels.mm(buf1, primals_15, out=buf3)
            del buf1
            del primals_15
            buf4 = empty_strided_cuda((1024, 4096), (4096, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [view_30, view_31, permute_17, permute_20], Original ATen: [aten.view, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:4
            extern_kernels.mm(reinterpret_tensor(buf3, (1024, 16384), (1, 1024), 0), view_22, out=buf4)
            del view_22
            buf5 = empty_strided_cuda((16384, 4096), (4096, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [view_30, view_31, linear_7, permute_19, mm_12], Original ATen: [aten.view, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:5
            extern_kernels.mm(buf3, primals_14, out=buf5)
            del primals_14
            buf6 = reinterpret_tensor(buf5, (8, 2048, 4096), (8388608, 4096, 1), 0); del buf5  # reuse
            # Topologically Sorted Source Nodes: [view_32, convert_element_type_33, linear_6, hidden_1, mul_17, mul_18, mul_19, exp_2, mul_20, mul_21, add_11, mul_22, convert_element_type_35], Original ATen: [aten.view, aten.gelu_backward, aten._unsafe_view, aten.gelu]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_gelu_gelu_backward_view_1:6
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_gelu_gelu_backward_view_1.run(buf6, mm_6, 67108864, stream=stream0)
            del mm_6
            buf7 = empty_strided_cuda((4096, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [view_32, convert_element_type_33, linear_6, hidden_1, mul_17, mul_18, mul_19, exp_2, mul_20, mul_21, add_11, mul_22, convert_element_type_35, view_33, permute_21, permute_24], Original ATen: [aten.view, aten.gelu_backward, aten._unsafe_view, aten.gelu, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:7
            extern_kernels.mm(reinterpret_tensor(buf6, (4096, 16384), (1, 4096), 0), view_20, out=buf7)
            del view_20
            buf8 = empty_strided_cuda((16384, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [view_32, convert_element_type_33, linear_6, hidden_1, mul_17, mul_18, mul_19, exp_2, mul_20, mul_21, add_11, mul_22, convert_element_type_35, view_33, permute_23, mm_14], Original ATen: [aten.view, aten.gelu_backward, aten._unsafe_view, aten.gelu, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:8
            extern_kernels.mm(reinterpret_tensor(buf6, (16384, 4096), (4096, 1), 0), primals_13, out=buf8)
            del primals_13
            buf12 = reinterpret_tensor(buf3, (8, 2048, 1024), (2097152, 1024, 1), 0); del buf3  # reuse
            # Call mix order reduction kernel
            # Topologically Sorted Source Nodes: [view_30, view_34, mul_6, mul_23, mul_24, sum_5, mul_25, mul_26, sum_6, add_12, pow_5, mul_27, mul_28, expand_4, div_2, pow_6, mul_29, mul_30, add_13], Original ATen: [aten.view, aten.mul, aten.sum, aten.add, aten.pow, aten.expand, aten.div]
            workspace_0 = empty_strided_cuda((1048576, ), (1, ), torch.float32)
            stream0 = get_raw_stream(0)
            triton_per_fused_add_div_expand_mul_pow_sum_view_2.run(buf12, buf8, primals_12, add_6, rsqrt_3, workspace_0, 16384, 1024, stream=stream0)
            buf10 = workspace_0[0 * 1024 * 1024 : (0 + 1) * 1024 * 1024].view(1024, 1024).sum(dim=0).to(torch.bfloat16)
            del add_6
            del primals_12
            del rsqrt_3
            buf13 = empty_strided_cuda((1024, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [view_36, permute_25, transpose_3, flatten_1, linear_5, permute_28], Original ATen: [aten.view, aten.t, aten.transpose, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:9
            extern_kernels.mm(reinterpret_tensor(buf12, (1024, 16384), (1, 1024), 0), reinterpret_tensor(getitem_15, (16384, 1024), (1024, 1), 0), out=buf13)
            buf14 = buf8; del buf8  # reuse
            # Topologically Sorted Source Nodes: [view_36, linear_5, permute_27, mm_16], Original ATen: [aten.view, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:10
            extern_kernels.mm(reinterpret_tensor(buf12, (16384, 1024), (1024, 1), 0), primals_11, out=buf14)
            del primals_11
            # Topologically Sorted Source Nodes: [view_37, view_38, permute_29, _scaled_dot_product_cudnn_attention_backward], Original ATen: [aten.view, aten.transpose, aten._scaled_dot_product_cudnn_attention_backward]
            # [Provenance debug handles] torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default:11
            buf15 = torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default(reinterpret_tensor(buf14, (8, 16, 2048, 64), (2097152, 64, 1024, 1), 0), getitem_12, view_15, view_16, getitem_15, getitem_16, getitem_21, getitem_22, where, None, None, 2048, 2048, 0.0, False)
            del buf14
            del getitem_12
            del getitem_15
            del getitem_16
            del getitem_21
            del getitem_22
            del view_15
            del view_16
            buf16 = buf15[0]
            assert_size_stride(buf16, (8, 16, 2048, 64), (2097152, 64, 1024, 1), 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            assert_alignment(buf16, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            buf17 = buf15[1]
            assert_size_stride(buf17, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            assert_alignment(buf17, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            buf18 = buf15[2]
            assert_size_stride(buf18, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            assert_alignment(buf18, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            del buf15
            buf19 = empty_strided_cuda((8, 24, 2048, 64), (3145728, 131072, 64, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [view_39, sum_7, squeeze_1, view_40, sum_8, squeeze_2, cat], Original ATen: [aten.view, aten.sum, aten.squeeze, aten.cat]
            # [Provenance debug handles] triton_poi_fused_cat_squeeze_sum_view_3:12
            stream0 = get_raw_stream(0)
            triton_poi_fused_cat_squeeze_sum_view_3.run(buf16, buf17, buf18, buf19, 25165824, stream=stream0)
            del buf16
            buf20 = empty_strided_cuda((16384, 1536), (1536, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [permute_30, clone_4, view_41, view_42], Original ATen: [aten.transpose, aten.clone, aten._unsafe_view, aten.view]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_clone_transpose_view_4:13
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_clone_transpose_view_4.run(buf19, buf20, 25165824, stream=stream0)
            buf21 = empty_strided_cuda((1536, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [permute_31, permute_34], Original ATen: [aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:14
            extern_kernels.mm(reinterpret_tensor(buf20, (1536, 16384), (1, 1536), 0), view_12, out=buf21)
            del view_12
            buf22 = reinterpret_tensor(buf18, (16384, 1024), (1024, 1), 0); del buf18  # reuse
            # Topologically Sorted Source Nodes: [linear_4, permute_33, mm_18], Original ATen: [aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:15
            extern_kernels.mm(buf20, primals_10, out=buf22)
            del primals_10
            buf26 = buf12; del buf12  # reuse
            # Call mix order reduction kernel
            # Topologically Sorted Source Nodes: [view_43, mul_4, mul_31, mul_32, sum_9, mul_33, mul_34, sum_10, add_14, pow_7, mul_35, mul_36, expand_5, div_3, pow_8, mul_37, mul_38, add_15], Original ATen: [aten.view, aten.mul, aten.sum, aten.add, aten.pow, aten.expand, aten.div]
            workspace_1 = workspace_0; del workspace_0  # reuse
            stream0 = get_raw_stream(0)
            triton_per_fused_add_div_expand_mul_pow_sum_view_2.run(buf26, buf22, primals_9, add_4, rsqrt_2, workspace_1, 16384, 1024, stream=stream0)
            buf24 = workspace_1[0 * 1024 * 1024 : (0 + 1) * 1024 * 1024].view(1024, 1024).sum(dim=0).to(torch.bfloat16)
            del workspace_1
            del add_4
            del primals_9
            del rsqrt_2
            buf27 = empty_strided_cuda((1024, 4096), (4096, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [view_45, permute_35, permute_38], Original ATen: [aten.view, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:16
            extern_kernels.mm(reinterpret_tensor(buf26, (1024, 16384), (1, 1024), 0), view_10, out=buf27)
            del view_10
            buf28 = reinterpret_tensor(buf6, (16384, 4096), (4096, 1), 0); del buf6  # reuse
            # Topologically Sorted Source Nodes: [view_45, linear_3, permute_37, mm_20], Original ATen: [aten.view, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:17
            extern_kernels.mm(reinterpret_tensor(buf26, (16384, 1024), (1024, 1), 0), primals_8, out=buf28)
            del primals_8
            buf29 = reinterpret_tensor(buf28, (8, 2048, 4096), (8388608, 4096, 1), 0); del buf28  # reuse
            # Topologically Sorted Source Nodes: [view_46, convert_element_type_52, linear_2, hidden, mul_40, mul_41, mul_42, exp_3, mul_43, mul_44, add_17, mul_45, convert_element_type_54], Original ATen: [aten.view, aten.gelu_backward, aten._unsafe_view, aten.gelu]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_gelu_gelu_backward_view_1:18
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_gelu_gelu_backward_view_1.run(buf29, mm_2, 67108864, stream=stream0)
            del mm_2
            buf30 = empty_strided_cuda((4096, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [view_46, convert_element_type_52, linear_2, hidden, mul_40, mul_41, mul_42, exp_3, mul_43, mul_44, add_17, mul_45, convert_element_type_54, view_47, permute_39, permute_42], Original ATen: [aten.view, aten.gelu_backward, aten._unsafe_view, aten.gelu, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:19
            extern_kernels.mm(reinterpret_tensor(buf29, (4096, 16384), (1, 4096), 0), view_8, out=buf30)
            del view_8
            buf31 = buf22; del buf22  # reuse
            # Topologically Sorted Source Nodes: [view_46, convert_element_type_52, linear_2, hidden, mul_40, mul_41, mul_42, exp_3, mul_43, mul_44, add_17, mul_45, convert_element_type_54, view_47, permute_41, mm_22], Original ATen: [aten.view, aten.gelu_backward, aten._unsafe_view, aten.gelu, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:20
            extern_kernels.mm(reinterpret_tensor(buf29, (16384, 4096), (4096, 1), 0), primals_7, out=buf31)
            del buf29
            del primals_7
            buf35 = buf26; del buf26  # reuse
            # Topologically Sorted Source Nodes: [view_48, linear_1, x_1, mul_47, mul_48, mul_49, sum_12, add_18, pow_9, mul_50, mul_51, expand_6, div_4, pow_10, mul_52, mul_53, add_19], Original ATen: [aten.view, aten._unsafe_view, aten.add, aten.mul, aten.sum, aten.pow, aten.expand, aten.div]
            # [Provenance debug handles] triton_per_fused__unsafe_view_add_div_expand_mul_pow_sum_view_5:21
            stream0 = get_raw_stream(0)
            triton_per_fused__unsafe_view_add_div_expand_mul_pow_sum_view_5.run(buf35, buf31, primals_6, embedding, mm_1, rsqrt_1, 16384, 1024, stream=stream0)
            del primals_6
            buf37 = reinterpret_tensor(buf17, (16384, 1024), (1024, 1), 0); del buf17  # reuse
            # Topologically Sorted Source Nodes: [view_50, linear_1, permute_45, mm_24], Original ATen: [aten.view, aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:22
            extern_kernels.mm(reinterpret_tensor(buf35, (16384, 1024), (1024, 1), 0), primals_5, out=buf37)
            del primals_5
            # Topologically Sorted Source Nodes: [view_51, view_52, permute_47, _scaled_dot_product_cudnn_attention_backward_1], Original ATen: [aten.view, aten.transpose, aten._scaled_dot_product_cudnn_attention_backward]
            # [Provenance debug handles] torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default:23
            buf38 = torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default(reinterpret_tensor(buf37, (8, 16, 2048, 64), (2097152, 64, 1024, 1), 0), getitem, view_3, view_4, getitem_3, getitem_4, getitem_9, getitem_10, where, None, None, 2048, 2048, 0.0, False)
            del buf37
            del getitem
            del getitem_10
            del getitem_4
            del getitem_9
            del view_3
            del view_4
            del where
            buf39 = buf38[0]
            assert_size_stride(buf39, (8, 16, 2048, 64), (2097152, 64, 1024, 1), 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            assert_alignment(buf39, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            buf40 = buf38[1]
            assert_size_stride(buf40, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            assert_alignment(buf40, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            buf41 = buf38[2]
            assert_size_stride(buf41, (8, 16, 2048, 64), (2097152, 131072, 64, 1), 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            assert_alignment(buf41, 16, 'torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default')
            del buf38
            buf42 = reinterpret_tensor(buf20, (8, 24, 2048, 64), (3145728, 131072, 64, 1), 0); del buf20  # reuse
            # Topologically Sorted Source Nodes: [view_53, sum_13, squeeze_3, view_54, sum_14, squeeze_4, cat_1], Original ATen: [aten.view, aten.sum, aten.squeeze, aten.cat]
            # [Provenance debug handles] triton_poi_fused_cat_squeeze_sum_view_3:24
            stream0 = get_raw_stream(0)
            triton_poi_fused_cat_squeeze_sum_view_3.run(buf39, buf40, buf41, buf42, 25165824, stream=stream0)
            del buf39
            del buf40
            buf43 = reinterpret_tensor(buf19, (16384, 1536), (1536, 1), 0); del buf19  # reuse
            # Topologically Sorted Source Nodes: [permute_48, clone_5, view_55, view_56], Original ATen: [aten.transpose, aten.clone, aten._unsafe_view, aten.view]
            # [Provenance debug handles] triton_poi_fused__unsafe_view_clone_transpose_view_4:25
            stream0 = get_raw_stream(0)
            triton_poi_fused__unsafe_view_clone_transpose_view_4.run(buf42, buf43, 25165824, stream=stream0)
            del buf42
            buf45 = reinterpret_tensor(buf41, (16384, 1024), (1024, 1), 0); del buf41  # reuse
            # Topologically Sorted Source Nodes: [linear, permute_51, mm_26], Original ATen: [aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:26
            extern_kernels.mm(buf43, primals_4, out=buf45)
            del primals_4
            buf49 = empty_strided_cuda((16384, 1024), (1024, 1), torch.float32)
            # Topologically Sorted Source Nodes: [full_1], Original ATen: [aten.embedding_dense_backward]
            # [Provenance debug handles] triton_poi_fused_embedding_dense_backward_6:27
            stream0 = get_raw_stream(0)
            triton_poi_fused_embedding_dense_backward_6.run(buf49, 16777216, stream=stream0)
            # Call mix order reduction kernel
            # Topologically Sorted Source Nodes: [cross_entropy, view_48, linear_1, x_1, mul_2, mul_46, sum_11, view_57, mul, mul_54, mul_55, sum_15, mul_56, mul_57, sum_16, add_20, pow_11, mul_58, mul_59, expand_7, div_5, pow_12, mul_60, mul_61, add_21, convert_element_type_67, eq, unsqueeze_7, where_6, full_1, index_put], Original ATen: [aten.nll_loss_forward, aten.view, aten._unsafe_view, aten.add, aten.mul, aten.sum, aten.pow, aten.expand, aten.div, aten.embedding_dense_backward]
            workspace_2 = empty_strided_cuda((2097152, ), (1, ), torch.float32)
            stream0 = get_raw_stream(0)
            triton_per_fused__unsafe_view_add_div_embedding_dense_backward_expand_mul_nll_loss_forward_pow_sum_view_7.run(buf45, primals_3, embedding, primals_1, buf35, rsqrt, buf31, mm_1, rsqrt_1, buf49, workspace_2, 16384, 1024, stream=stream0)
            buf33 = workspace_2[0 * 1024 * 1024 : (0 + 1) * 1024 * 1024].view(1024, 1024).sum(dim=0).to(torch.bfloat16)
            buf47 = workspace_2[1 * 1024 * 1024 : (1 + 1) * 1024 * 1024].view(1024, 1024).sum(dim=0).to(torch.bfloat16)
            del workspace_2
            del buf31
            del buf45
            del embedding
            del mm_1
            del primals_1
            del primals_3
            del rsqrt
            del rsqrt_1
            buf36 = empty_strided_cuda((1024, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [view_50, permute_43, transpose_1, flatten, linear_1, permute_46], Original ATen: [aten.view, aten.t, aten.transpose, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:28
            extern_kernels.mm(reinterpret_tensor(buf35, (1024, 16384), (1, 1024), 0), reinterpret_tensor(getitem_3, (16384, 1024), (1024, 1), 0), out=buf36)
            del getitem_3
            buf44 = empty_strided_cuda((1536, 1024), (1024, 1), torch.bfloat16)
            # Topologically Sorted Source Nodes: [permute_49, permute_52], Original ATen: [aten.t, aten.mm]
            # [Provenance debug handles] extern_kernels.mm:29
            extern_kernels.mm(reinterpret_tensor(buf43, (1536, 16384), (1, 1536), 0), view, out=buf44)
            del buf43
            del view
            buf51 = reinterpret_tensor(buf35, (16384, 1024), (1024, 1), 0); del buf35  # reuse
            # Topologically Sorted Source Nodes: [convert_element_type_68], Original ATen: [aten.embedding_dense_backward]
            # [Provenance debug handles] triton_poi_fused_embedding_dense_backward_8:30
            stream0 = get_raw_stream(0)
            triton_poi_fused_embedding_dense_backward_8.run(buf49, buf51, 16777216, stream=stream0)
            del buf49
        return (None, buf51, reinterpret_tensor(buf47, (1024, ), (1, ), 0), buf44, buf36, reinterpret_tensor(buf33, (1024, ), (1, ), 0), buf30, buf27, reinterpret_tensor(buf24, (1024, ), (1, ), 0), buf21, buf13, reinterpret_tensor(buf10, (1024, ), (1, ), 0), buf7, buf4, buf2, None, )

runner = Runner(partitions=[])
call = runner.call
recursively_apply_fns = runner.recursively_apply_fns


def get_args():
    from torch._dynamo.testing import rand_strided
    primals_1 = rand_strided((8, 2048), (2048, 1), device='cuda:0', dtype=torch.int64)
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
    embedding = rand_strided((8, 2048, 1024), (2097152, 1024, 1), device='cuda:0', dtype=torch.bfloat16)
    rsqrt = rand_strided((8, 2048, 1), (2048, 1, 1), device='cuda:0', dtype=torch.bfloat16)
    view = rand_strided((16384, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    getitem = rand_strided((8, 16, 2048, 64), (3145728, 64, 1536, 1), device='cuda:0', dtype=torch.bfloat16)
    view_3 = rand_strided((8, 16, 2048, 64), (2097152, 131072, 64, 1), device='cuda:0', dtype=torch.bfloat16)
    view_4 = rand_strided((8, 16, 2048, 64), (2097152, 131072, 64, 1), device='cuda:0', dtype=torch.bfloat16)
    where = rand_strided((2048, 2048), (2048, 1), device='cuda:0', dtype=torch.bfloat16)
    getitem_3 = rand_strided((8, 16, 2048, 64), (2097152, 64, 1024, 1), device='cuda:0', dtype=torch.bfloat16)
    getitem_4 = rand_strided((8, 16, 2048, 1), (32768, 2048, 1, 1), device='cuda:0', dtype=torch.float32)
    getitem_9 = rand_strided((), (), device='cuda:0', dtype=torch.int64)
    getitem_10 = rand_strided((), (), device='cuda:0', dtype=torch.int64)
    mm_1 = rand_strided((16384, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    rsqrt_1 = rand_strided((8, 2048, 1), (2048, 1, 1), device='cuda:0', dtype=torch.bfloat16)
    view_8 = rand_strided((16384, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    mm_2 = rand_strided((16384, 4096), (4096, 1), device='cuda:0', dtype=torch.bfloat16)
    view_10 = rand_strided((16384, 4096), (4096, 1), device='cuda:0', dtype=torch.bfloat16)
    add_4 = rand_strided((8, 2048, 1024), (2097152, 1024, 1), device='cuda:0', dtype=torch.bfloat16)
    rsqrt_2 = rand_strided((8, 2048, 1), (2048, 1, 1), device='cuda:0', dtype=torch.bfloat16)
    view_12 = rand_strided((16384, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    getitem_12 = rand_strided((8, 16, 2048, 64), (3145728, 64, 1536, 1), device='cuda:0', dtype=torch.bfloat16)
    view_15 = rand_strided((8, 16, 2048, 64), (2097152, 131072, 64, 1), device='cuda:0', dtype=torch.bfloat16)
    view_16 = rand_strided((8, 16, 2048, 64), (2097152, 131072, 64, 1), device='cuda:0', dtype=torch.bfloat16)
    getitem_15 = rand_strided((8, 16, 2048, 64), (2097152, 64, 1024, 1), device='cuda:0', dtype=torch.bfloat16)
    getitem_16 = rand_strided((8, 16, 2048, 1), (32768, 2048, 1, 1), device='cuda:0', dtype=torch.float32)
    getitem_21 = rand_strided((), (), device='cuda:0', dtype=torch.int64)
    getitem_22 = rand_strided((), (), device='cuda:0', dtype=torch.int64)
    add_6 = rand_strided((8, 2048, 1024), (2097152, 1024, 1), device='cuda:0', dtype=torch.bfloat16)
    rsqrt_3 = rand_strided((8, 2048, 1), (2048, 1, 1), device='cuda:0', dtype=torch.bfloat16)
    view_20 = rand_strided((16384, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    mm_6 = rand_strided((16384, 4096), (4096, 1), device='cuda:0', dtype=torch.bfloat16)
    view_22 = rand_strided((16384, 4096), (4096, 1), device='cuda:0', dtype=torch.bfloat16)
    view_24 = rand_strided((16384, 1024), (1024, 1), device='cuda:0', dtype=torch.bfloat16)
    mm_8 = rand_strided((16384, 16384), (16384, 1), device='cuda:0', dtype=torch.bfloat16)
    amax = rand_strided((16384, 1), (1, 1), device='cuda:0', dtype=torch.float32)
    log = rand_strided((16384, 1), (1, 1), device='cuda:0', dtype=torch.float32)
    convert_element_type_23 = rand_strided((), (), device='cuda:0', dtype=torch.float32)
    tangents_1 = rand_strided((), (), device='cuda:0', dtype=torch.float32)
    return [primals_1, primals_3, primals_4, primals_5, primals_6, primals_7, primals_8, primals_9, primals_10, primals_11, primals_12, primals_13, primals_14, primals_15, primals_16, embedding, rsqrt, view, getitem, view_3, view_4, where, getitem_3, getitem_4, getitem_9, getitem_10, mm_1, rsqrt_1, view_8, mm_2, view_10, add_4, rsqrt_2, view_12, getitem_12, view_15, view_16, getitem_15, getitem_16, getitem_21, getitem_22, add_6, rsqrt_3, view_20, mm_6, view_22, view_24, mm_8, amax, log, convert_element_type_23, tangents_1]


def benchmark_compiled_module(args, times=10, repeat=10):
    from torch._inductor.utils import print_performance
    fn = lambda: call(list(args))
    return print_performance(fn, times=times, repeat=repeat)


if __name__ == "__main__":
    from torch._inductor.wrapper_benchmark import compiled_module_main
    args = get_args()
    compiled_module_main('None', lambda times, repeat: benchmark_compiled_module(args, times=times, repeat=repeat))
