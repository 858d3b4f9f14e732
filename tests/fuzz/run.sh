#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh SECONDS [TARGET...]
# Fuzzes each target (by default, all) for that much CPU time, and goes on after a fault. Corpora, faults and logs
# stay in build-fuzz/work/TARGET, where the next run carries on. The exit status is 1 if there are faults.
set -euo pipefail
# shellcheck source=assets/setup.sh
source "$(dirname "$(readlink -f "$0")")/../../assets/setup.sh"
cd "$root"
seconds=${1:?how many seconds for each target?}
fuzzer=build-fuzz/bin/fusescope-fuzzer
export ASAN_OPTIONS=${ASAN_OPTIONS:-malloc_context_size=2:quarantine_size_mb=32}
export UBSAN_OPTIONS=${UBSAN_OPTIONS:-print_stacktrace=1}

sources_of() {
  case $1 in
    fx) echo engine/import/{fx,python,aten}/*.cpp engine/graph/{dtype.cpp,pointwise_ops.def} ;;
    onnx) echo engine/import/onnx/*.cpp ;;
    pt2_*) echo engine/import/{pt2/*,model/*,python/*,aten/{views,pointwise}}.cpp ;;
    inductor) echo engine/inductor/*.cpp ;;
    trace) echo profiler/trace/*.cpp app/core/attribution/*.cpp ;;
    safetensors) echo profiler/{support/safetensors,data/data_file}.cpp ;;
    schedule) echo engine/knobs/knobs.{def,cpp} app/core/document/schedule_file.cpp tests/fuzz/harness/samples.cpp ;;
    command) echo app/core/apply/{recorded_command,secrets}.cpp ;;
    sweep) echo profiler/store/sweep{,_import}.cpp engine/knobs/knobs.{def,cpp} ;;
    protocol) echo profiler/protocol/protocol.cpp ;;
  esac
}

# The words in a parser's string literals, in their order, leaving out its sentences.
dictionary_of() {
  sources_of "$1" | xargs grep -hv -e '^#include' -e 'Error(' -e 'format(' | grep -o '"[^"]*"' |
    grep -oE '[A-Za-z_][A-Za-z_0-9]{0,50}' | awk '!seen[$0]++ { print "\"" $0 "\"" }'
}

fuzz_until_fault() (
  local work=build-fuzz/work/$1
  ulimit -S -t "$2"
  "$fuzzer" --target="$1" --corpus="$work/corpus" --faults="$work/faults" -dict="$work/dictionary" \
    -artifact_prefix="$work/faults/" -max_len=16000 -timeout=20 -rss_limit_mb=2048 -reload=0 \
    -print_final_stats=1 -print_funcs=0 "$work/corpus" || true
)

fuzz() {
  local target=$1 work=build-fuzz/work/$1 left=$seconds spent TIMEFORMAT='%0U %0S'
  mkdir -p "$work"/{corpus,faults}
  dictionary_of "$target" >"$work/dictionary"
  while ((left > 0)); do
    spent=$({ time fuzz_until_fault "$target" "$left" >>"$work/log" 2>&1; } 2>&1)
    echo "cpu seconds: $((${spent/ /+}))" >>"$work/log"
    left=$((left - ${spent/ /-} - 1))
  done
}

# Of all the runs so far.
report() {
  local work=build-fuzz/work/$1 faults
  faults=$(find "$work/faults" -type f ! -name 'slow-*' | wc -l)
  awk -v target="$1" -v faults="$faults" '/^cpu seconds/ { cpu += $3 } /number_of_executed/ { runs += $2 }
    $3 == "cov:" { edges = $4 }
    END { printf "%s: %d CPU seconds, %d runs, %d edges, %d faults\n", target, cpu, runs, edges, faults }' "$work/log"
  ((faults == 0))
}

install_for_fuzzing
cmake --preset fuzz >/dev/null
cmake --build --preset fuzz
shift
(($# > 0)) || mapfile -t all < <("$fuzzer")
status=0
for target in "$@" "${all[@]}"; do
  fuzz "$target"
  report "$target" || status=1
done
exit "$status"
