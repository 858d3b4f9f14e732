// Graph breaks and recompilations.
#include <algorithm>

#include "app/core/findings/search.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::step {
namespace {

bool mentions(const trace::CompileEvent& event, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return has(event.reason, word); });
}

Finding break_remedy(const trace::CompileEvent& event) {
  if (mentions(event, {"print"})) {
    return {
        .remedy = "torch._dynamo.config.reorderable_logging_functions.add(print)",
        .advice = "The text is then printed after the graph. Or move the call out of the compiled function."};
  }
  if (mentions(event, {"Tensor.item", "tolist", "_local_scalar_dense"})) {
    return {.remedy = "torch._dynamo.config.capture_scalar_outputs = True",
            .advice = "The number then stays in the graph. Better still, keep it as a tensor."};
  }
  if (mentions(event, {"branching", "Data-dependent", "data-dependent"}))
    return {.remedy = "torch.where(condition, a, b)",
            .advice = "Use it, or torch.cond, in place of the `if` on a tensor."};
  if (mentions(event, {"Dynamic shape operator", "dynamic shape"})) {
    return {.remedy = "torch._dynamo.config.capture_dynamic_output_shape_ops = True",
            .advice = "An op whose result's size depends on the data then stays in the graph."};
  }
  return {.remedy = "torch.compile(model, fullgraph=True)",
          .advice =
              "PyTorch then stops at the break, and says how to avoid it. Or move that line out of the "
              "compiled function."};
}

Finding recompile_remedy(const trace::CompileEvent& event) {
  if (mentions(event, {"size mismatch"})) {
    const std::string_view name = before(after(event.reason, "tensor '"), "'");
    const std::string_view axis = before(after(event.reason, "at index "), ".");
    return {.remedy = fmt::format("torch._dynamo.mark_dynamic({}, {})", name.empty() ? "x" : name,
                                  axis.empty() ? "0" : axis),
            .advice =
                "Call it before the first step, so that the graph is compiled once for any size. Or pad the "
                "input to one size."};
  }
  if (mentions(event, {"stride mismatch"}))
    return {.remedy = "x.contiguous()", .advice = "Pass the input in the same layout each time."};
  if (mentions(event, {"dtype mismatch"}))
    return {.remedy = "x.to(dtype)", .advice = "Pass the input with the same dtype each time."};
  if (mentions(event, {"requires_grad mismatch"}))
    return {.remedy = "x.requires_grad_()",
            .advice = "Pass the input in the same way each time. A first layer's often needs no gradient."};
  if (mentions(event, {"grad_mode", ".training"})) {
    return {.remedy = "with torch.compiler.set_stance(\"force_eager\"):",
            .advice =
                "Training and evaluation each need a graph. Run a short evaluation under this, and it is not "
                "compiled."};
  }
  return {.remedy = "torch.as_tensor(value)",
          .advice = "A Python value that changes is a constant in the graph. Pass it as a tensor."};
}

// The parts of a function on either side of a break fail their guards together, and the first names the
// input.
std::vector<trace::CompileEvent> without_echoes(const std::vector<trace::CompileEvent>& events) {
  std::vector<trace::CompileEvent> kept;
  std::map<std::string, std::size_t> positions;
  for (const trace::CompileEvent& event : events) {
    const std::string_view cause =
        event.reason.starts_with("tensor '") ? after(event.reason, "' ") : event.reason;
    const auto [first, is_new] =
        positions.try_emplace(fmt::format("{} {}", line_key(event.source), cause), kept.size());
    if (is_new) {
      kept.push_back(event);
    } else {
      kept[first->second].count = std::max(kept[first->second].count, event.count);
      kept[first->second].seconds += event.seconds;
    }
  }
  return kept;
}

}  // namespace

void find_compile_events(Search& search) {
  for (const trace::CompileEvent& event : search.report.graph_breaks) {
    Finding finding = break_remedy(event);
    finding.kind = "graph-break";
    finding.title = "The graph breaks: " + event.reason;
    finding.origin.source = event.source;
    finding.evidence = "Nothing fuses across this line, and Python runs between the two graphs.";
    search.add(std::move(finding), {});
  }
  for (const trace::CompileEvent& event : without_echoes(search.report.recompilations)) {
    Finding finding = recompile_remedy(event);
    finding.kind = "recompile";
    finding.title = "It was compiled again: " + event.reason;
    finding.origin.source = event.source;
    finding.evidence = counted(event.count, "recompilation") +
                       (event.seconds > 0 ? fmt::format(" took {:.1f} s.", event.seconds) : ".");
    search.add(std::move(finding), {});
  }
}

}  // namespace fusescope::step
