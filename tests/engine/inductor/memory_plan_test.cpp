#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/import/debug_folders.h"
#include "engine/inductor/folder.h"
#include "engine/support/text.h"
#include "tests/support/debug_folder.h"

namespace fusescope::inductor {
namespace {

using namespace fusescope::testing;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

Record record_of(const std::filesystem::path& folder) {
  const Imported imported = import_file(folder);
  return read_debug_folder(imported.graph, imported.report.symbols).value().record;
}

class InductorMemory : public ::testing::Test {
 protected:
  InductorMemory() {
    write_debug_run(folder_);
    std::filesystem::remove(folder_.path() / (kForwardFolder + std::string("/ir_post_fusion.txt")));
  }

  /// Plans a wrapper that has the kernels k and overwrite.
  void plan(const std::string& code, const std::string& name = kForwardFolder) {
    folder_.write(name + "/output_code.py", R"(k = async_compile.triton('k', '')
overwrite = async_compile.triton('overwrite', '''
def overwrite(in_out_ptr0):
''')
)" + code);
    const Imported imported = import_file(folder_.path() / name);
    plan_ = read_debug_folder(imported.graph, {{"s0", 10}}).value().record.memory;
  }
  void plan_forward(const std::string& body) {
    plan("def call(args):\n    primals_1, primals_2 = args" + body);
  }

  /// "128 B 0-3: buf0 0-1, buf1 1-2 in place" for each.
  std::vector<std::string> blocks() const {
    std::vector<std::string> all;
    for (const Block& block : plan_.blocks) {
      std::vector<std::string> tenants;
      for (const Tenant& each : block.tenants) {
        tenants.push_back(fmt::format("{} {}-{}{}", each.buffer.name, each.first, each.last,
                                      each.in_place ? " in place" : ""));
      }
      all.push_back(fmt::format("{} B {}-{}: {}", block.bytes, block.first, block.last, join(tenants, ", ")));
    }
    return all;
  }

  TempDir folder_;
  MemoryPlan plan_;
};

TEST_F(InductorMemory, HoldsABlockWhileItWaitsToBeReused) {
  plan_forward(R"(
    buf0 = empty_strided_cuda((8, 4), (4, 1), torch.float32)
    k.run(primals_1, buf0)
    del primals_1
    buf1 = buf0; del buf0  # reuse
    overwrite.run(buf1)
    buf2 = empty_strided_cuda((8, 4), (16, 1), torch.bfloat16)
    k.run(buf2)
    del buf2
    buf3 = reinterpret_tensor(buf1, (32, ), (1, ), 0); del buf1  # reuse
    buf4 = buf3; del buf3  # reuse
    k.run(buf4)
    return (buf4, )
)");
  EXPECT_THAT(blocks(),
              ElementsAre("128 B 0-3: buf0 0-1, buf1 1-1 in place, buf4 3-3", "232 B 2-2: buf2 2-2"));
  EXPECT_THAT(plan_.live_bytes, ElementsAre(128, 128, 360, 128));
  EXPECT_EQ(plan_.peak_bytes, 360);
  EXPECT_EQ(plan_.peak_step, 2);
  EXPECT_TRUE(plan_.blocks[0].is_output);
  EXPECT_THAT(plan_.unsized, IsEmpty());
}

TEST_F(InductorMemory, FreesABlockWithItsLastAlias) {
  plan_forward(R"(
    buf0 = empty_strided_cuda((2*s0, (1 + s0) // 2), (5, 1), torch.int8)
    buf1 = reinterpret_tensor(buf0, (4, ), (1, ), 0)  # alias
    buf9 = empty_strided_cpu((64, ), (1, ), torch.int64)
    k.run(buf1, buf9)
    del buf0
    buf2 = torch.ops._c10d_functional.all_reduce_.default(buf1, 'sum', '0')
    del buf1
    k.run(buf2)
    del buf2
    k.run(primals_1)
)");
  EXPECT_THAT(blocks(), ElementsAre("100 B 0-2: buf0 0-2"));
  EXPECT_THAT(plan_.unsized, IsEmpty());
}

TEST_F(InductorMemory, SizesWhatExternCallsReturn) {
  folder_.write(kForwardFolder + std::string("/ir_post_fusion.txt"), R"(op9: NopKernelSchedulerNode(X)
    buf3.layout = FixedLayout('cuda:0', torch.int64, size=[s0, 2], stride=[2, 1])
)");
  plan_forward(R"(
    buf0 = extern_kernels.mm(primals_1, primals_2)
    assert_size_stride(buf0, (8, 4), (8, 1), 'torch.ops.aten.mm.default')
    buf1 = torch.ops.aten.sort.stable(buf0)
    del buf0
    buf2 = buf1[0]
    assert_tensor_metadata(buf2, (8, ), (1, ), torch.float16, 'torch.ops.aten.sort.stable')
    del buf2
    buf3 = buf1[1]
    buf4 = extern_kernels.mm(buf3, primals_2)
    del buf1
    buf5 = torch.ops.mine.log.default(buf3, buf4)
    return (buf4, )
)");
  EXPECT_THAT(blocks(), ElementsAre("240 B 0-1: buf0 0-1", "16 B 1-2: buf2 1-1", "160 B 1-3: buf3 1-3",
                                    "128 B 2-3: buf4 2-3"));
  EXPECT_THAT(plan_.unsized, IsEmpty());
}

TEST_F(InductorMemory, FreesOnlyTheInputsThatAreDonated) {
  plan(R"(def call(args):
    sum_1, sin, permute, tangents_1 = args
    buf0 = empty_strided_cuda((8, ), (1, ), torch.float32)
    k.run(sin, permute, tangents_1, buf0)
    del sin
    del permute, tangents_1
    buf1 = empty_strided_cuda((40, ), (1, ), torch.float32)
    k.run(buf0, buf1)
    del buf0, buf1
    k.run(sum_1)
)",
       kBackwardFolder);
  EXPECT_EQ(plan_.donated_bytes, 128);
  EXPECT_THAT(plan_.live_bytes, ElementsAre(32, 64, -128));
  EXPECT_EQ(plan_.peak_bytes, 64);
}

TEST_F(InductorMemory, FollowsBuffersThroughPartitions) {
  plan(R"(def partition_0(args):
    buf0, = args
    buf1 = empty_strided_cuda((2, ), (1, ), torch.uint8)
    k.run(buf0, buf1)
    del buf0
    buf2 = empty_strided_cuda((4, ), (1, ), torch.uint8)
    k.run(buf1, buf2)
    return (buf2, )
def call(args):
    primals_1, primals_2 = args
    buf0 = empty_strided_cuda((), (), torch.uint8)
    k.run(buf0)
    partition0_args = [buf0]
    del buf0
    (buf2,) = self.partitions[0](partition0_args)
    del partition0_args
    k.run(buf2)
    return (buf2, )
)");
  EXPECT_THAT(plan_.live_bytes, ElementsAre(1, 3, 6, 4));
  EXPECT_THAT(plan_.unsized, IsEmpty());
}

TEST_F(InductorMemory, NamesWhatItCannotSize) {
  plan_forward(R"(
    buf0 = empty_strided_cuda((u0, 4), (4, 1), torch.float32)
    buf1 = empty_strided_cuda((4611686018427387904, 4), (4, 1), torch.float32)
    buf2 = empty_strided_cuda((2**4096, ), (1, ), torch.float32)
    buf3 = empty_strided_cuda((-4, ), (1, ), torch.float32)
    buf4 = empty_strided_cuda((4, ), (1, ), torch.quint4x2)
    buf5 = empty_strided_cuda((0, u0), (u0, 1), torch.float32)
    buf6 = empty_strided_cuda((3, ), (1, ), torch.float32)
    buf7 = torch.ops.mine.op.default(buf6, buf8)
    return (buf7, )
)");
  EXPECT_THAT(plan_.unsized, ElementsAre("buf8", "buf0", "buf1", "buf2", "buf3", "buf4", "buf7"));
  EXPECT_EQ(plan_.peak_bytes, 12);
}

TEST_F(InductorMemory, KeepsTheSumOfHugeBuffersInRange) {
  std::string body;
  for (int i = 0; i < 20'000; ++i)
    body +=
        fmt::format("\n    buf{} = empty_strided_cuda(({}, ), (1, ), torch.int64)", i, std::int64_t{1} << 47);
  plan_forward(body + "\n    k.run(buf0)\n");
  EXPECT_EQ(plan_.peak_bytes, std::int64_t{1} << 60);
  EXPECT_EQ(plan_.unsized.size(), 20'000U - 1024);
}

// The figures are the allocator's, from PyTorch 2.11 on an H100, to the nearest MiB.
TEST(InductorMemoryCorpus, AgreesWithMeasuredPeaks) {
  const char* named = std::getenv("FUSESCOPE_CORPUS");
  const auto debug =
      (named != nullptr ? named : source_path("../shared/corpus")) / std::filesystem::path("debug");
  if (list_graph_folders(debug).empty())
    GTEST_SKIP() << debug << " is not there; FUSESCOPE_CORPUS names another corpus";
  for (const auto& [folder, mebibytes] : {std::pair{"bert_infer_h100_2.11/model__0_inference_0.0", 648},
                                          {"experts_infer_h100_2.11/model__0_inference_0.0", 225},
                                          {"llama_decode_h100_2.11/model__0_inference_0.0", 0},
                                          {"llama_train_h100_2.11/model__0_forward_1.0", 1580},
                                          {"llama_train_h100_2.11/model__0_backward_3.1", 125},
                                          {"unet_infer_h100_2.11/model__0_inference_0.0", 320}}) {
    const MemoryPlan plan = record_of(debug / folder).memory;
    EXPECT_NEAR(static_cast<double>(plan.peak_bytes) / (1 << 20), mebibytes, 1) << folder;
    EXPECT_THAT(plan.unsized, IsEmpty()) << folder;
  }
}

}  // namespace
}  // namespace fusescope::inductor
