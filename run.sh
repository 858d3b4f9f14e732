#!/usr/bin/env bash
# Installs what is missing, builds, and starts fusescope with the arguments, or on an example with none.
set -euo pipefail
# shellcheck source=assets/setup.sh
source "$(dirname "$(readlink -f "$0")")/assets/setup.sh"

install_for_running
folder=$(build_folder default)
build default "$folder" programs
fusescope=$folder/bin/fusescope

if (($# > 0)); then exec "$fusescope" "$@"; fi

example=$(realpath --relative-base=. "$root/assets/examples/rmsnorm_mlp.fx.txt")
if [[ -n ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]]; then exec "$fusescope" "$example"; fi

picture=$(realpath --relative-base=. "$folder/screenshot.png")
say "There is no display, so here is the example without a window. Its plan:"
"$fusescope" plan "$example"
say "Running and checking it:"
"$fusescope" run "$example"
say "Drawing the window into a file:"
"$fusescope" screenshot "$example" -o "$picture"
say "Done: with no display, the example was planned, run and checked, and its screenshot is $picture"
say "Next, try: $0 try $example --all"
