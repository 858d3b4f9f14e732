#!/usr/bin/env bash
# Installs what is missing, builds, and starts fusescope with the arguments, or on the recorded step with none.
set -euo pipefail
# shellcheck source=assets/setup.sh
source "$(dirname "$(readlink -f "$0")")/assets/setup.sh"

install_for_running
folder=$(build_folder default)
build default "$folder" programs
fusescope=$folder/bin/fusescope

if (($# > 0)); then exec "$fusescope" "$@"; fi

step=$(realpath --relative-base=. "$root/assets/examples/step")
if [[ -n ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]]; then exec "$fusescope" "$step"; fi

example=$(realpath --relative-base=. "$root/assets/examples/rmsnorm_mlp.fx.txt")
picture=$(realpath --relative-base=. "$folder/screenshot.png")
say "There is no display, so here is the recorded step without a window:"
"$fusescope" "$step"
say "Running and checking a small graph:"
"$fusescope" run "$example"
say "Drawing the window into a file:"
"$fusescope" screenshot "$step" -o "$picture"
say "Done: with no display, the step was reported and a graph was checked. The window's picture is $picture"
say "Next, try: $0 report $step --by line"
