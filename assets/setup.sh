# shellcheck shell=bash
# What run.sh, tests/run.sh and .ci/run share: installing packages and building. They source it.
# It prints only to stderr, so that a program's output can be piped.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
export CCACHE_BASEDIR=$root  # so that the build folders share their objects

build_packages=(
  g++ cmake ninja-build pkg-config
  libfmt-dev nlohmann-json3-dev libcli11-dev libsqlite3-dev libboost-context-dev libxxhash-dev zlib1g-dev
  libcereal-dev libutfcpp-dev libzip-dev libprotobuf-dev protobuf-compiler libonnx-dev
  libimgui-dev libglfw3-dev libfreetype-dev libfontconfig-dev libstb-dev libdtl-dev
  libgl-dev libopengl-dev libegl-dev libegl-mesa0 libgl1-mesa-dri libglx-mesa0
)
test_packages=(git libgtest-dev libgmock-dev python3 python3-venv python3-dev xvfb xauth xdotool)
# PyTorch is not pinned, as the tests must pass with the one that users install today.
python_packages=(torch numpy==2.4.6 onnx==1.24.0 ml_dtypes==0.7.0 expecttest safetensors)
oldest_python_packages=(torch==2.11.0 numpy expecttest)
# cuDNN's frontend is only on PyPI. cuDNN itself comes from there when the CUDA toolkit has none, or an older one.
cudnn_frontend_version=1.18.0
cudnn_version=9.19.0.56
# The tests of completion and the desktop entry are skipped without these.
desktop_packages=(bash-completion zsh fish desktop-file-utils)
fuzz_packages=(clang-19 libclang-rt-19-dev llvm-19)
wheel_tools=(auditwheel==6.8.2 patchelf==0.19.3.0)
font_packages=(fonts-inter fonts-jetbrains-mono fonts-font-awesome)
# Without these the build is slower and the text is plainer.
optional_packages=(ccache "${font_packages[@]}")

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints those of the packages that are not installed, nor provided by one that is.
missing_packages() {
  local present package
  present=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides} \n' | sed -n 's/^installed//p' | tr , ' ')
  for package in "$@"; do
    [[ $present == *" $package "* ]] || echo "$package"
  done
}

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@" >&2 </dev/null
}

# Installs those of the packages that are missing, and along with them the optional ones.
install_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu, so nothing is installed. docs/building.md lists what is needed."
    return
  fi
  local missing=() package
  for package in $(missing_packages "$@"); do missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0

  local by_hand="apt-get install ${missing[*]}"
  say "Missing packages: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo here; as root, run: $by_hand"
    say "Using sudo to install them"
  fi
  apt_get update || say "apt-get update failed; trying the package lists as they are"
  for package in $(missing_packages "${optional_packages[@]}"); do
    if [[ " $* " != *" $package "* ]] && apt-get --simulate install "$package" &>/dev/null; then missing+=("$package"); fi
  done
  say "Installing: ${missing[*]}"
  apt_get install -y --no-install-recommends "${missing[@]}" ||
    die "the packages could not be installed (on Ubuntu, is 'universe' enabled?); as root, run: $by_hand"
}

install_for_running() { install_packages "${build_packages[@]}"; }
install_for_testing() { install_packages "${build_packages[@]}" "${test_packages[@]}"; }
install_for_desktop_tests() { install_packages "${desktop_packages[@]}"; }
install_for_fuzzing() { install_packages "${build_packages[@]}" "${test_packages[@]}" "${fuzz_packages[@]}"; }

# Also puts pip and auditwheel, from build-wheel-tools/, on the PATH.
install_for_wheel() {
  install_packages "${build_packages[@]}" "${font_packages[@]}" python3-venv
  local tools=$root/build-wheel-tools
  [[ -x $tools/bin/pip ]] || PATH=/usr/bin:$PATH python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet "${wheel_tools[@]}" >&2 || die "these could not be installed: ${wheel_tools[*]}"
  PATH=$tools/bin:$PATH
}

# Names a Python with PyTorch in FUSESCOPE_PYTHON, unless that is set. Its arguments go to pip.
install_pytorch() {
  [[ ! -v FUSESCOPE_PYTHON ]] || return 0
  export FUSESCOPE_PYTHON=$root/build-python/bin/python
  [[ -x $FUSESCOPE_PYTHON ]] || {
    say "Installing PyTorch and ONNX for the tests into build-python/ (6 GB). FUSESCOPE_PYTHON= skips those tests"
    PATH=/usr/bin:$PATH python3 -m venv "$root/build-python"
  }
  "$FUSESCOPE_PYTHON" -m pip install --quiet --no-compile "$@" "${python_packages[@]}" >&2 ||
    die "PyTorch could not be installed; set FUSESCOPE_PYTHON to a Python that has it, or to nothing"
}

# Names a Python with the oldest PyTorch that the back end supports in FUSESCOPE_OLDEST_PYTHON, unless that is set.
install_oldest_pytorch() {
  [[ ! -v FUSESCOPE_OLDEST_PYTHON ]] || return 0
  export FUSESCOPE_OLDEST_PYTHON=$root/build-python-2.11/bin/python
  [[ -x $FUSESCOPE_OLDEST_PYTHON ]] || {
    say "Installing PyTorch 2.11 into build-python-2.11/ (5 GB). FUSESCOPE_OLDEST_PYTHON= skips its tests"
    PATH=/usr/bin:$PATH python3 -m venv "$root/build-python-2.11"
  }
  "$FUSESCOPE_OLDEST_PYTHON" -m pip install --quiet --no-compile "${oldest_python_packages[@]}" >&2 ||
    die "PyTorch 2.11 could not be installed; set FUSESCOPE_OLDEST_PYTHON to a Python that has it, or to nothing"
}

# download_for_cudnn PACKAGE FOLDER: moves that folder of a wheel into build-cudnn/, where CMake looks.
download_for_cudnn() (
  say "Installing $1 into build-cudnn/"
  install_packages python3-venv
  mkdir -p "$root/build-cudnn" && scratch=$(mktemp -d "$root/build-cudnn/download.XXXXXX") || exit
  trap 'rm -rf "$scratch"' EXIT
  # Nothing that Python runs is kept, so the wheel need not suit this machine's Python.
  PATH=/usr/bin:$PATH python3 -m venv "$scratch/venv" >&2 &&
    "$scratch/venv/bin/pip" install --quiet --disable-pip-version-check --retries 1 --no-deps --no-compile \
      --only-binary :all: --python-version 3.12 --target "$scratch/wheel" "$1" >&2 &&
    rm -rf "$root/build-cudnn/${2:?}" && mv "$scratch/wheel/$2" "$root/build-cudnn/"
)

# Installs what CMake's "Devices:" line, the argument, says is missing of cuDNN. Fails if it installed nothing.
install_cudnn() {
  [[ $1 =~ CUDA\ ([0-9]+).*no\ cuDNN ]] || return 1
  local cuda=${BASH_REMATCH[1]}
  if download_for_cudnn "nvidia-cudnn-frontend==$cudnn_frontend_version" include &&
    { [[ $1 == *frontend* ]] || download_for_cudnn "nvidia-cudnn-cu$cuda==$cudnn_version" nvidia; }; then
    return 0
  fi
  say "cuDNN could not be installed, so slower generated kernels will run attention and convolution"
  return 1
}

# One job a core, but no more than fit in memory at 1.5 GiB each.
job_count() {
  local cores kib limit jobs
  cores=$(nproc)
  kib=$(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo)
  limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || true)
  if [[ $limit =~ ^[0-9]+$ ]] && ((limit / 1024 < kib)); then kib=$((limit / 1024)); fi
  jobs=$((kib / (1536 * 1024)))
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((jobs < 1 ? 1 : jobs > cores ? cores : jobs))}"
}

# cached FOLDER VARIABLE
cached() { sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt"; }

# Whether the folder is new, or is set up to build what the default preset builds.
suits_default_preset() {
  [[ -f $1/CMakeCache.txt ]] || return 0
  [[ $(cached "$1" CMAKE_BUILD_TYPE) == Release ]] || return 1
  ! grep -Eqi '^FUSESCOPE_(CUDA|GUI|TESTS):BOOL=(OFF|0|NO|FALSE)$' "$1/CMakeCache.txt"
}

# Prints the folder to build the preset in. A build/ that its owner set up in another way is left alone.
build_folder() {
  if [[ $1 != default ]]; then
    echo "$root/build-$1"
  elif suits_default_preset "$root/build"; then
    echo "$root/build"
  else
    say "build/ has settings of its own and is left as it is; using build-release/"
    echo "$root/build-release"
  fi
}

# configure PRESET FOLDER. It runs every time, so that a toolkit installed since the last time is found.
configure() {
  local preset=$1 folder=$2 output
  if [[ -f $folder/CMakeCache.txt && ! $(cached "$folder" CMAKE_HOME_DIRECTORY) -ef $root ]]; then
    say "$folder was set up for sources in another place; setting it up again"
    rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
  fi
  local options=(--preset "$preset")
  [[ ! -f $folder/CMakeCache.txt ]] || options=()  # keep its generator and its other settings
  output=$(cd "$root" && cmake -S . -B "$folder" "${options[@]}" 2>&1) || die "CMake failed:"$'\n'"$output"
  if install_cudnn "$(grep '^-- Devices: ' <<<"$output")"; then
    output=$(cd "$root" && cmake -S . -B "$folder" 2>&1) || die "CMake failed:"$'\n'"$output"
  fi
  sed -n 's/^-- \(Devices: \)/==> \1/p' <<<"$output" >&2
}

# build PRESET FOLDER TARGET...
build() {
  configure "$1" "$2"
  say "Building in $2"
  cmake --build "$2" --parallel "$(job_count)" --target "${@:3}" >&2
}
