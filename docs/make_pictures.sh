#!/usr/bin/env bash
# Draws the pictures of gui.md into FOLDER, with no display. Run it on a GPU, so that their times are measured.
#
#   docs/make_pictures.sh FOLDER [SIZE...]
#
# With no SIZE they are NAME.png, as the guide has them; else NAME-SIZE.png, for sizes such as 1280x720.
# FUSESCOPE names the program, THEME is dark or light, and ONLY is a pattern that names must match.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
program=$(realpath "${FUSESCOPE:-$root/build/bin/fusescope}")
mkdir -p "${1:?usage: docs/make_pictures.sh FOLDER [SIZE...]}"
folder=$(realpath "$1")
sizes=("${@:2}")
((${#sizes[@]} > 0)) || sizes=("")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$root"
PATH=$(dirname "$program"):$PATH

# One at a time: two programs on a GPU would spoil each other's times.
picture() {
  local name=$1 size
  [[ $name =~ ${ONLY:-.} ]] || return 0
  for size in "${sizes[@]}"; do
    "$program" screenshot "${@:2}" --theme "${THEME:-${theme:-dark}}" --size "${size:-1600x900}" \
      --store "$scratch/store.sqlite" --force -o "$folder/$name${size:+-$size}.png"
  done
}

picture step assets/examples/step
picture inductor_memory assets/examples/step --graph 0 --panel memory
block=assets/examples/rmsnorm_mlp.fx.txt
picture workbench $block --select add
picture inspector assets/examples/global_intermediate.fx.txt --panel inspector --select exp --set exp.memory=global
picture memory tests/data/bench/decoder_block.fx.txt --panel memory
theme=light picture code $block --panel code --select rsqrt
picture diff $block --panel diff --select mean --set mean.fuse=off
picture history $block --panel history --set mean.fuse=off --set sigmoid.fuse=off --set mean.fuse=auto
picture suggestions assets/examples/inplace.fx.txt --panel suggestions
picture sweeps assets/examples/num_stages.fx.txt --panel sweeps
picture profile tests/data/bench/gelu_mlp_backward.fx.txt --panel profile --select erf --set '*.vector=1' --set '*.block=32'
# Two ranks on one GPU make an all-reduce slow, so only a large matmul shows beside it.
cat >"$scratch/overlap.fx.txt" <<'GRAPH'
def forward(self, gradient: "bf16[4096, 256]", x: "bf16[8192, 8192]", weight: "bf16[8192, 8192]"):
    scaled = torch.ops.aten.mul.Tensor(gradient, 0.5)
    all_reduce = torch.ops._c10d_functional.all_reduce.default(scaled, 'sum', '0')
    mm = torch.ops.aten.mm.default(x, weight)
    relu = torch.ops.aten.relu.default(mm)
    wait_tensor = torch.ops._c10d_functional.wait_tensor.default(all_reduce)
    return (relu, wait_tensor)
GRAPH
picture timeline "$scratch/overlap.fx.txt" --panel timeline --ranks 2 --set all_reduce.overlap=on
picture roofline $block --panel roofline --select mean --set mean.fuse=off --set sigmoid.fuse=off
picture device assets/examples/all_reduce.fx.txt --panel device --worker 'CUDA_VISIBLE_DEVICES=0 fusescope-worker' --ranks 2
picture start --panel start
picture help $block --panel help
