#pragma once

#include "tests/support/paths.h"

// A small TORCH_COMPILE_DEBUG run in PyTorch's formats. Its forward stores sin in place of a matmul's result
// and reduces it in a second kernel, where Fusescope has one kernel for both.
namespace fusescope::testing {

inline constexpr const char* kForwardFolder = "run/model__0_forward_1.0";
inline constexpr const char* kBackwardFolder = "run/model__0_backward_3.1";

inline constexpr const char* kForwardGraph = R"(class GraphModule(torch.nn.Module):
    def forward(self, primals_1: "f32[8, 4]", primals_2: "f32[4, 4]"):
        # File: net.py:3 in f, code: y = (x @ w).sin()
        mm: "f32[8, 4]" = torch.ops.aten.mm.default(primals_1, primals_2)
        sin: "f32[8, 4]" = torch.ops.aten.sin.default(mm)

        # File: net.py:4 in f, code: return y / y.sum(1, True) @ w
        sum_1: "f32[8, 1]" = torch.ops.aten.sum.dim_IntList(sin, [1], True)
        div: "f32[8, 4]" = torch.ops.aten.div.Tensor(sin, sum_1)
        mm_1: "f32[8, 4]" = torch.ops.aten.mm.default(div, primals_2)
        permute: "f32[4, 4]" = torch.ops.aten.permute.default(primals_2, [1, 0])
        return (mm_1, sum_1, sin, permute)
)";

inline constexpr const char* kForwardCode = R"(
triton_poi_fused_sin_0 = async_compile.triton('triton_poi_fused_sin_0', '''
def triton_poi_fused_sin_0(in_out_ptr0, xnumel):
    return buf9
''', device_str='cuda')
triton_per_fused_div_sum_1 = async_compile.triton('triton_per_fused_div_sum_1', '''
def triton_per_fused_div_sum_1(in_ptr0, out_ptr0, out_ptr1, xnumel):
''', device_str='cuda')

class Runner:
    def call(self, args):
        primals_1, primals_2 = args
        with torch.cuda._DeviceGuard(0):
            buf0 = empty_strided_cuda((8, 4), (4, 1), torch.float32)
            # [Provenance debug handles] extern_kernels.mm:1
            extern_kernels.mm(primals_1, primals_2, out=buf0)
            buf1 = buf0; del buf0  # reuse
            # [Provenance debug handles] triton_poi_fused_sin_0:2
            triton_poi_fused_sin_0.run(buf1, 32, stream=stream0)
            # [Provenance debug handles] triton_per_fused_div_sum_1:3
            triton_per_fused_div_sum_1.run(buf1, buf2, buf3, 8, 4, stream=stream0)
            # [Provenance debug handles] extern_kernels.mm:4
            extern_kernels.mm(buf3, primals_2, out=buf4)
        return (buf4, buf2, buf1, reinterpret_tensor(primals_2, (4, 4), (1, 4), 0), )

def benchmark_compiled_module():
    return aten.add(buf0)
)";

inline constexpr const char* kForwardIr = R"(op0: ExternKernelSchedulerNode(ExternKernelOut)
op0.writes = [StarDep(name='buf0', mode=None)]
op0.met_dependencies = [StarDep(name='primals_1', mode=None), StarDep(name='primals_2', mode=None)]

op1: SchedulerNode(ComputedBuffer)
op1.writes = [MemoryDep('buf1', c0, {c0: 32})]
op1.unmet_dependencies = [MemoryDep('buf0', c0, {c0: 32})]

op2_op3: FusedSchedulerNode(SchedulerNode,SchedulerNode)
op2_op3.unmet_dependencies = 
    [   MemoryDep('buf1', c0, {c0: 32}),
        WeakDep(name='buf0', mutating_buf='buf3')]
op2_op3.snodes[0] =
op2: SchedulerNode(ComputedBuffer)
op2.writes = [MemoryDep('buf2', c0, {c0: 8})]
        reduction = ops.reduction(torch.float32, torch.float32, 'sum', load)
op2_op3.snodes[1] =
op3: SchedulerNode(ComputedBuffer)
op3.writes = [MemoryDep('buf3', c0, {c0: 32})]

op4: ExternKernelSchedulerNode(ExternKernelOut)
op4.writes = [StarDep(name='buf4', mode=None)]
op4.unmet_dependencies = [StarDep(name='buf3', mode=None)]
)";

inline constexpr const char* kProvenanceFile = "/inductor_provenance_tracking_node_mappings.json";
inline constexpr const char* kForwardProvenance = R"({"cppCodeToPost": {"extern_kernels.mm:1": ["mm"],
  "triton_poi_fused_sin_0:2": ["sin"], "triton_per_fused_div_sum_1:3": ["div", "sum_1"], "extern_kernels.mm:4": ["mm_1"]}})";

inline constexpr const char* kBackwardGraph = R"(class GraphModule(torch.nn.Module):
    def forward(self, sum_1: "f32[8, 1]", sin: "f32[8, 4]", permute: "f32[4, 4]", tangents_1: "f32[8, 4]"):
        mm_2: "f32[8, 4]" = torch.ops.aten.mm.default(tangents_1, permute)
        mul: "f32[8, 4]" = torch.ops.aten.mul.Tensor(mm_2, sin)
        div_1: "f32[8, 4]" = torch.ops.aten.div.Tensor(mul, sum_1)
        return (div_1, None)
)";

inline constexpr const char* kBackwardCode = R"(
# Topologically Sorted Source Nodes: [], Original ATen: [aten.mul, aten.div]
# Graph fragment:
#   %mm_2 : Tensor = PlaceHolder[target=mm_2]
#   %mul : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mm_2, %sin), kwargs = {})
#   %div_1 : [num_users=1] = call_function[target=torch.ops.aten.div.Tensor](args = (%mul, %sum_1), kwargs = {})
triton_poi_fused_div_mul_0 = async_compile.triton('triton_', '''
def triton_(in_out_ptr0, in_ptr0, in_ptr1, xnumel):
''', device_str='cuda')

def call(args):
    sum_1, sin, permute, tangents_1 = args
    # [Provenance debug handles] extern_kernels.mm:1
    extern_kernels.mm(tangents_1, permute, out=buf0)
    buf1 = sin; del sin  # reuse
    triton_poi_fused_div_mul_0.run(buf1, buf0, sum_1, 32, grid=grid(32), stream=stream0)
    return (buf1, None, )
)";

// Two processes write at once, and the other's graph has ops of the same names.
inline constexpr const char* kFusionLog =
    R"(I0101 09:00:00.1 7 torch/a.py:1] [0/0] [__aot_graphs] aot_config id: 0, fw_metadata=M(bw_donated_idxs=[1], n=0)
V0101 09:00:00.1 7 torch/a.py:1] [0/0] [__fusion] ===== attempting fusion (1/10): 5 nodes =====
V0101 09:00:00.1 8 torch/a.py:1] [0/0] [__fusion] ===== attempting fusion (1/10): 2 nodes =====
V0101 09:00:00.1 7 torch/a.py:1] [0/0] [__fusion]   SchedulerNode(name='op1'), Pointwise(['[8, 4]', 'origins=OrderedSet([sin])'])
V0101 09:00:00.1 8 torch/a.py:1] [0/0] [__fusion]   SchedulerNode(name='op1'), Pointwise(['[2]', 'origins=OrderedSet([tanh])'])
V0101 09:00:00.1 7 torch/a.py:1] [0/0] [__fusion]   SchedulerNode(name='op2'), Reduction(['[4]', 'sum', 'origins={sum_1}'])
V0101 09:00:00.1 7 torch/a.py:1] [0/0] [__fusion]   SchedulerNode(name='op3'), Pointwise(['[8, 4]', 'origins=OrderedSet([div])'])
V0101 09:00:00.1 7 torch/a.py:1] [0/0] [__fusion] cannot fuse op1 with op3: intermediate nodes between node1 & node2
V0101 09:00:00.1 7 torch/a.py:1] [0/0] [__fusion] cannot fuse op1 with op2_op3: memory deps did not match
V0101 09:00:00.1 8 torch/a.py:1] [0/0] [__fusion] cannot fuse op1 with op2: no shared data
)";

inline void write_in(const TempDir& folder, const std::string& name, const std::string& content) {
  std::filesystem::create_directories((folder.path() / name).parent_path());
  folder.write(name, content);
}

/// Writes it under `folder`/run. The backward has no IR, and its provenance file is the forward's.
inline void write_debug_run(const TempDir& folder) {
  const std::string forward = kForwardFolder;
  const std::string backward = kBackwardFolder;
  write_in(folder, forward + "/fx_graph_transformed.py", kForwardGraph);
  write_in(folder, forward + "/output_code.py", kForwardCode);
  write_in(folder, forward + "/ir_post_fusion.txt", kForwardIr);
  write_in(folder, forward + kProvenanceFile, kForwardProvenance);
  write_in(folder, backward + "/fx_graph_transformed.py", kBackwardGraph);
  write_in(folder, backward + "/output_code.py", kBackwardCode);
  write_in(folder, backward + kProvenanceFile, kForwardProvenance);
  write_in(folder, "run/torch_logs.txt", kFusionLog);
}

}  // namespace fusescope::testing
