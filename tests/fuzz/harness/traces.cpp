// A measured step: an input is a trace, its record, a modules.json and a lines.json, for the graphs of
// debug_folder.h.

#include "app/core/report/make_report.h"
#include "tests/fuzz/harness/targets.h"
#include "tests/support/debug_folder.h"
#include "tests/support/trace_text.h"

namespace fusescope::fuzz {
namespace {

constexpr const char* kSeedRecord = R"json({"version": 1, "rank": 0, "world_size": 2, "step_us": [900, 950],
"graphs": [{"folder": "run/model__0_forward_1.0", "dims": {"s0": 8}, "module": "first"},
           {"folder": "run/model__0_backward_3.1", "dims": null, "backend": {"by": "fusescope",
             "launches": [{"name": "mm", "by": "library", "nodes": ["mm_2"], "why": "faster"},
                          {"name": "fused_mul", "by": "fusescope", "nodes": ["mul"], "why": "faster"}],
             "decisions": [{"decision": "mul.fuse=off", "followed": true, "why": ""}]}}],
"torch": "2.16.0", "compile_options": {"triton.cudagraphs": "True"},
"memory_bytes_per_s": 3.3e12, "allocated_bytes": 512, "resident": {"weights": 64, "cuda_graphs": 4096},
"code": {"train.py:9": "optimizer.step()"}, "notes": ["A note."],
"graph_breaks": [{"reason": "print", "file": "net.py", "line": 3, "code": "print(y)", "count": 1}],
"recompilations": [{"reason": "tensor 'x' size mismatch at index 0.", "line": 2, "seconds": 1.5}]})json";

const testing::TempDir& traced_capture() {
  static const testing::TempDir kFolder;
  if (std::filesystem::is_empty(kFolder.path())) testing::write_debug_run(kFolder);
  return kFolder;
}

std::string marked_trace() {
  testing::TraceText trace;
  for (int step = 0; step < 2; ++step) {
    trace.mark_step();
    trace.allocate(1, 4096);
    testing::call_forward(trace);
    testing::call_backward(trace);
    trace.begin("fusescope::line train.py:9", "cpu_op");
    trace.begin("Optimizer.step#AdamW.step");
    trace.op("aten::addmm", {{"ncclDevKernel_AllReduce", 40, 9}, {"Memcpy HtoD (Pageable -> Device)", 90}},
             "[8], [8, 4]");
    trace.synchronise();
    trace.end();
    trace.end();
    trace.allocate(1, -4096);
  }
  trace.mark_step();
  return trace.json();
}

std::string replayed_trace() {
  testing::TraceText trace;
  trace.replay(testing::forward_kernels());
  trace.begin(testing::kGraphCall);
  trace.replay(testing::forward_kernels());
  trace.end();
  return trace.json();
}

std::string cpu_trace() {
  testing::TraceText trace;
  trace.begin("ProfilerStep#1");
  trace.begin("fusescope::graph model__0_forward_1.0", "cpu_op");
  trace.allocate(1, 128, -1);
  for (const char* op : {"aten::mm", "aten::empty", "aten::mm"}) trace.cpu_op(op, 10);
  trace.end();
  trace.end();
  return trace.json();
}

}  // namespace

void feed_trace(std::string_view input) {
  std::vector<std::string> files = split(input, kNextFile);
  files.resize(4);
  const testing::TempDir& folder = traced_capture();
  folder.write("rank0.trace.json", files[0]);
  folder.write("rank0.step.json", files[1].empty() ? R"({"version": 1})" : files[1]);
  folder.write(std::string(testing::kForwardFolder) + "/modules.json", files[2]);
  folder.write(std::string(testing::kForwardFolder) + "/lines.json", files[3]);
  const step::Report report = step::make_report({.graph = folder.path()});
  for (const step::Grouping grouping :
       {step::Grouping::Kernel, step::Grouping::Module, step::Grouping::Line}) {
    for (const step::Row& row : rows_of(report, grouping))
      node_names(report, report.work.at(row.work.at(0)).origin);
  }
}

Seeds trace_seeds() {
  return {join({marked_trace(), kSeedRecord, R"({"mm": "first", "div": "norm"})",
                R"({"sin": {"file": "a.py", "line": 2, "function": "f", "code": "x"}})"},
               std::string(1, kNextFile)),
          replayed_trace(), cpu_trace()};
}

}  // namespace fusescope::fuzz
