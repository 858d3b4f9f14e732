// The files that Fusescope writes and reads back: data, schedules, commands and sweeps.

#include <algorithm>
#include <array>
#include <bit>

#include "app/core/apply/recorded_command.h"
#include "app/core/apply/secrets.h"
#include "app/core/document/schedule_file.h"
#include "engine/compile.h"
#include "engine/import/import.h"
#include "engine/support/error.h"
#include "engine/support/read_content.h"
#include "engine/support/text.h"
#include "profiler/data/data_file.h"
#include "profiler/store/sweep_file.h"
#include "tests/fuzz/harness/samples.h"
#include "tests/fuzz/harness/targets.h"

namespace fusescope::fuzz {
namespace {

/// An input may be a header, kNextFile and the data, so that a mutated header still has the right length.
std::string as_safetensors(std::string_view input) {
  const std::size_t end = input.find(kNextFile);
  if (!input.starts_with("{\"") || end == std::string_view::npos) return std::string(input);
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{end});
  return std::string(length.begin(), length.end()).append(input.substr(0, end)).append(input.substr(end + 1));
}

/// Its sizes follow from the data's shapes, from values that are read or computed, and from number arguments.
constexpr std::string_view kGraphOfData =
    R"py(def forward(self, v: "f32[s0]", counts: "i64[2]", step: "Sym(s1)", rate: "Sym(zf0)"):
    first = counts[0]
    a: "Sym(u0)" = first.item()
    torch._check(a >= 0)
    head = torch.arange(a)
    positive = v > 0
    total = positive.sum()
    b: "Sym(u1)" = total.item()
    ones = torch.ones(b)
    tail = ones[step:]
    scaled: "f32[s0]" = v * rate
    return (head, tail, scaled)
)py";

}  // namespace

void feed_safetensors(std::string_view input) {
  const std::string content = as_safetensors(input);
  const StoredTensors tensors = parse_safetensors(content, "data");
  ensure(parse_safetensors(to_safetensors(tensors), "saved") == tensors, "the tensors changed when saved");
  ImportOptions options;
  options.data = view_safetensors(content, "data");
  DataFile(import_content(kGraphOfData, "sample.py", options).graph, content, "data");
}

Seeds safetensors_seeds() {
  const std::string data = kNextFile + std::string(28, '\1');
  const std::string three = '\3' + std::string(7, '\0');
  return {to_safetensors({{"input.v", {DType::F32, {7}, std::string(28, '\0')}}}),
          to_safetensors({{"input.v", {DType::F32, {7}, std::string(28, '\1')}},
                          {"input.counts", {DType::I64, {2}, three + three}},
                          {"input.step", {DType::I64, {}, three}},
                          {"input.rate", {DType::F64, {}, three}}}),
          R"({"__metadata__":{"a":"b"},"input.v":{"dtype":"F32","shape":[7],"data_offsets":[0,28]}})" + data,
          R"({"output.2":{"dtype":"F32","shape":[7],"data_offsets":[0,28]}})" + data};
}

// A schedule's file, or decisions with spaces between them.
void feed_schedule(std::string_view input) {
  const Schedule schedule =
      input.starts_with('{')
          ? load_schedule(scratch_folder().write("schedule.json", std::string(input)), sample_graph())
                .schedule
          : parse_decisions_text(input);
  std::ignore = compile(sample_graph(), schedule, {});
}

Seeds schedule_seeds() {
  Seeds seeds = split(read_content(testing::source_path("tests/fuzz/seeds/decisions.txt")), '\n');
  const std::string path = scratch_folder().path() / "saved.json";
  const AnchoredSchedule dropped{parse_decisions_text("gone~1.fuse=off"),
                                 parse_decisions_text("exp.donate=on"),
                                 {{"gone~1", {.op = "aten.sin.default"}}}};
  for (const char* text : {"exp.fuse=off", "exp.apart=div x.donate=on *.block=128"}) {
    save_schedule(path, sample_graph(), parse_decisions_text(text), dropped);
    seeds.push_back(read_content(path));
  }
  return seeds;
}

void feed_command(std::string_view input) {
  const std::string line = parse_recorded_command(input, false).line;
  const auto is_visible = [](char c) { return c >= ' ' && c <= '~'; };
  ensure(std::ranges::all_of(line, is_visible), "a stranger's command has a hidden character");
  without_secrets(line);
}

Seeds command_seeds() {
  return {
      R"({"version": 1, "id": "0", "steps": 5, "command": "A_KEY=b sh -c 'python t.py --token c s3://d@e/f'"})"};
}

void feed_sweep(std::string_view input) { parse_sweep(input, "sweep.json"); }

Seeds sweep_seeds() {
  Seeds seeds;
  for (const std::string& text : contents_in("assets/sweeps", ".json")) {
    Sweep sweep = parse_sweep(text, "sweep.json");
    sweep.setup.graph_content = seeds.empty() ? "\xFF" : "graph";
    if (sweep.trials.size() > 3) sweep.trials.erase(sweep.trials.begin() + 1, sweep.trials.end() - 2);
    seeds.push_back(sweep_to_json(sweep));
  }
  return seeds;
}

}  // namespace fusescope::fuzz
