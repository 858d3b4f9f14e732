#include "tests/app/cli/fixture.h"
#include "tests/support/debug_folder.h"

namespace fusescope::testing {
namespace {

class InductorCli : public Cli {
 protected:
  InductorCli() {
    write_debug_run(folder_);
    // It stands in for a training script: it leaves what PyTorch would, and only if it was asked to.
    write_script("train", R"sh(echo "trained $*"; echo 'its own warning' >&2
[ "$TORCH_COMPILE_DEBUG$TORCHINDUCTOR_FORCE_DISABLE_CACHES" = 11 ] || exit 9
case $TORCH_LOGS in *fusion*) tee "$TORCH_LOGS_OUT" < run/torch_logs.txt >&2;; esac
graphs=$TORCH_COMPILE_DEBUG_DIR/torch_compile_debug/run_1/torchinductor
mkdir -p "$graphs" && cp -r run/model* "$graphs"
exit "$1")sh");
  }
};

TEST_F(InductorCli, PlanSetsInductorBesideUs) {
  const Json plan = json("plan run");
  EXPECT_EQ(plan.at("graphs").size(), 2U);
  EXPECT_EQ(plan.at("inductor").at("kernels").at(2).at("nodes"), Json({"sum_1", "div"}));
  EXPECT_EQ(plan.at("inductor").at("kernels").at(2).at("verdict"), "differs");
  EXPECT_EQ(plan.at("saved_for_backward").at("tensors").at(0).at("line"), 3);
  EXPECT_EQ(json("plan run --from-inductor").at("launches").size(), 4U);
  EXPECT_EQ(json("plan run --from-inductor --set sin.apart=auto").at("launches").size(), 3U);
  EXPECT_THAT(fusescope("plan run --graph 1").out, ::testing::HasSubstr("Saved for backward: 160 B"));
  EXPECT_TRUE(json("plan g").at("inductor").is_null());
  expect_error("plan g --from-inductor", 2, "TORCH_COMPILE_DEBUG");
}

TEST_F(InductorCli, PlanGivesInductorsPeakBesideOurs) {
  using ::testing::HasSubstr;
  const std::string partial = fusescope("plan run").out;
  EXPECT_THAT(partial, HasSubstr("as planned and not measured: Inductor at least 128 B, Fusescope "));
  EXPECT_THAT(partial, HasSubstr("no known size: buf2, buf3, buf4."));

  write_in(folder_, kForwardFolder + std::string("/output_code.py"), R"(def call(args):
    primals_1, primals_2 = args
    buf0 = empty_strided_cuda((8, 4), (4, 1), torch.float32)
    extern_kernels.mm(primals_1, primals_2, out=buf0)
    buf4 = empty_strided_cuda((8, 4), (4, 1), torch.float32)
    extern_kernels.mm(buf0, primals_2, out=buf4)
    return (buf4, )
)");
  const std::string text = fusescope("plan run").out;
  EXPECT_THAT(text, HasSubstr("Inductor 256 B, Fusescope "));
  EXPECT_THAT(text, HasSubstr("in its kernel 1, extern_kernels.mm."));
  EXPECT_THAT(text, ::testing::ContainsRegex("128 B +mm_1 .buf4. +net.py:4"));
  const Json plan = json("plan run").at("inductor");
  EXPECT_EQ(plan.at("peak_bytes"), 256);
  EXPECT_EQ(plan.at("peak_at"), 1);
  EXPECT_EQ(plan.at("live_bytes"), Json({128, 256}));
  EXPECT_EQ(plan.at("unsized"), Json::array());
  EXPECT_EQ(plan.at("buffers").at(1), Json::parse(R"({"bytes": 128, "first": 1, "last": 1, "donated": false,
    "output": true, "holds": [{"buffer": "buf4", "node": "mm_1", "first": 1, "last": 1, "in_place": false}]})"));
}

TEST_F(InductorCli, WhyQuotesTheLog) {
  fs::rename(folder_.path() / "run/torch_logs.txt", folder_.path() / "fusion.log");
  EXPECT_THAT(fusescope("why run sin div").out, ::testing::HasSubstr("--log"));
  EXPECT_THAT(fusescope("why run sin div --log fusion.log").out,
              ::testing::HasSubstr("memory deps did not match"));
  EXPECT_EQ(json("why run sin div --log fusion.log").at("inductor").at("quoted_from"), "fusion.log:9");
  expect_error("why run sin div --log missing.log", 2, "missing.log");
}

TEST_F(InductorCli, WhySaysWhereAnUnknownNameMayBeFrom) {
  expect_error("why run sin op3", 2, "no node called 'op3'. Inductor's op3 is the node 'div'");
  expect_error("why run buf1 div", 2, "Inductor's buffers are not nodes");
  expect_error("why run tangents_1 div", 2, "This is graph 0 of 0 to 1; --graph N opens another");
  EXPECT_THAT(fusescope("why g sin buf1").err, ::testing::EndsWith("has no node called 'buf1'\n"));
}

TEST_F(InductorCli, ABackwardDonatesWhatItsLogSays) {
  const auto donated = [&](const std::string& options) {
    std::vector<std::string> names;
    const Json plan = json("plan run --graph 1 " + options);
    for (const Json& buffer : plan.at("buffers")) {
      if (buffer.at("donated")) names.push_back(buffer.at("name"));
    }
    return names;
  };
  EXPECT_THAT(donated(""), ::testing::ElementsAre("sin"));
  EXPECT_THAT(donated("--set sin.donate=off"), ::testing::IsEmpty());
  EXPECT_EQ(json("check run --graph 1").at("check"), "passed");
  write_in(folder_, kBackwardFolder + std::string("/fx_graph_transformed.py"),
           std::string("# donated: sum_1\n") + kBackwardGraph);
  EXPECT_THAT(donated(""), ::testing::ElementsAre("sum_1"));
}

TEST_F(InductorCli, CaptureKeepsTheCommandsOutputAndStatus) {
  const Answer answer = fusescope("capture -o out -- ./train 7 --json");
  EXPECT_EQ(answer.status, 7);
  EXPECT_THAT(answer.out, ::testing::StartsWith("trained 7 --json\n"));
  EXPECT_THAT(answer.out, ::testing::HasSubstr("model__0_backward_3.1"));
  EXPECT_THAT(answer.err, ::testing::HasSubstr("its own warning"));
  EXPECT_THAT(answer.err, ::testing::Not(::testing::HasSubstr("cannot fuse")));
  EXPECT_FALSE(json("why out sin div").at("inductor").at("quote").is_null());
  EXPECT_THAT(fusescope("capture -o out -- ./train 0").err, ::testing::HasSubstr("not empty"));
  EXPECT_EQ(fusescope("capture --json -- ./train 0").json().at("graphs").at(1).at("saved_bytes"), 160);
}

TEST_F(InductorCli, CaptureSaysWhenThereIsNothing) {
  EXPECT_THAT(fusescope("capture -o out -- true").err, ::testing::HasSubstr("nothing was compiled"));
  EXPECT_EQ(fusescope("capture -o out -- sh -c 'kill -TERM $$'").status, 128 + 15);
  const Answer missing = fusescope("capture -o out -- ./absent");
  EXPECT_EQ(missing.status, 2);
  EXPECT_THAT(missing.err, ::testing::HasSubstr("cannot run './absent'"));
  EXPECT_FALSE(fs::exists(folder_.path() / "out"));
}

}  // namespace
}  // namespace fusescope::testing
