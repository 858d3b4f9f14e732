#!/usr/bin/env bash
# Makes the wheel to hand out, which carries the libraries that it links, in the folder given or in build-wheel/dist/.
set -euo pipefail
# shellcheck source=assets/setup.sh
source "$(dirname "$(readlink -f "$0")")/setup.sh"

destination=${1:-$root/build-wheel/dist}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install_for_wheel
say "Building in $root/build-wheel"
CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) pip wheel --verbose --no-cache-dir --no-deps --wheel-dir "$scratch" "$root" >&2

# OpenGL's libraries belong with the machine's driver.
say "Adding the libraries"
auditwheel repair --exclude 'libEGL.so.*' --exclude 'libOpenGL.so.*' --wheel-dir "$scratch/repaired" "$scratch"/*.whl >&2

mkdir -p "$destination"
for wheel in "$scratch"/repaired/*.whl; do
  mv "$wheel" "$destination/"
  echo "$destination/${wheel##*/}"
done
