#!/usr/bin/env bash
# Records assets/examples/step again. Run it on a GPU, with PyTorch. FUSESCOPE names the program.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
program=$(realpath "${FUSESCOPE:-$root/build/bin/fusescope}")
example=$root/assets/examples/step
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Nothing of this machine is kept: not its paths or its name, nor the log and the runnable files, which hold its
# environment.
scrub() { sed -E "s|$example/||g; s|/tmp/[^\"' ]*/||g; s|torch_compile_debug/[^\"]*/||g; s|\"host_name\": \"[^\"]*\"|\"host_name\": \"\"|"; }

cd "$example"
"$program" capture -o "$scratch/step" -- python3 train.py
rm -rf model__* rank0.*
for graph in "$scratch"/step/torch_compile_debug/*/torchinductor/model__*; do
  mkdir "${graph##*/}"
  for file in fx_graph_transformed.py output_code.py ir_post_fusion.txt modules.json inductor_provenance_tracking_node_mappings.json; do
    [[ ! -f $graph/$file ]] || scrub <"$graph/$file" >"${graph##*/}/$file"
  done
done
scrub <"$scratch/step/rank0.step.json" >rank0.step.json
zcat "$scratch/step/rank0.trace.json.gz" | scrub | gzip -9n >rank0.trace.json.gz
