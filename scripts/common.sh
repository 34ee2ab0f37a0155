# shellcheck shell=bash
# What the scripts share. They source this file.
set -euo pipefail

root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd -P)
jobs=${KERF_JOBS:-$(nproc)}

say() { printf 'kerf: %s\n' "$*" >&2; }
have() { command -v "$1" > /dev/null; }

fail() {
  say "$@"
  exit 1
}

# Prints the comment at the top of the running script, and exits with status $1.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  exit "$1"
}

# Installs Debian packages, or says which to install.
install_packages() {
  have apt-get || fail "these are missing, by their Debian names; install them and try again: $*"
  local as_root=() advice="as root, run: apt-get update && apt-get install $*"
  if ((EUID != 0)); then
    have sudo || fail "packages are missing; $advice"
    as_root=(sudo)
  fi
  say "installing with apt-get: $*"
  # One unreachable source fails the update, though the others may have all that is needed.
  "${as_root[@]}" apt-get update -qq || say "apt-get update failed; trying the package lists at hand"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2 ||
    fail "the installation failed; $advice"
}

# Prints the newest major version of CUDA to build with: 12 if the driver runs no later one, else 13.
newest_cuda_major() {
  if [[ $(nvidia-smi 2> /dev/null) == *"CUDA Version: 12."* ]]; then echo 12; else echo 13; fi
}

# Prints the first folder that has the headers and the NVRTC of a CUDA that suits kerf and the driver, or fails.
find_cuda() {
  local prefix folder major
  major=$(newest_cuda_major)
  for prefix in "${CUDAToolkit_ROOT:-}" "$root/.deps/cuda" "${CUDA_HOME:-}" "${CUDA_PATH:-}" \
    "${CONDA_PREFIX:-}" /usr/local/cuda /usr/local/cuda-13* /usr/local/cuda-12* /opt/cuda /usr; do
    [[ -n $prefix ]] || continue
    for folder in "$prefix" "$prefix"/targets/*-linux; do
      if is_usable_cuda "$folder" "$major"; then
        realpath -s -- "$folder"
        return
      fi
    done
  done
  return 1
}

# Whether the folder $1 holds CUDA 12.4 or later, of a major version up to $2.
is_usable_cuda() {
  local version nvrtc
  [[ -f $1/include/nvrtc.h && -f $1/include/cuda.h ]] || return 1
  version=$(sed -n 's/^#define CUDA_VERSION \([0-9]*\).*/\1/p' "$1/include/cuda.h")
  nvrtc=libnvrtc.so.$((version / 1000))
  ((version >= 12040 && version / 1000 <= $2)) &&
    [[ -f $1/lib64/$nvrtc || -f $1/lib/$nvrtc || -f $1/lib/$(uname -m)-linux-gnu/$nvrtc ]]
}

# Configures the folder $build: KERF_BUILD_DIR, or else $1 in the repository. Further arguments go to CMake.
configure() {
  build=$(realpath -m -- "${KERF_BUILD_DIR:-$root/$1}")
  shift
  local generator=()
  [[ -f $build/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S "$root" -B "$build" "${generator[@]}" --log-level=WARNING \
    -UKERF_CUDA_INCLUDE_DIR -DCUDAToolkit_ROOT:PATH="$(find_cuda)" -DKERF_BUILD_PROGRAMS=ON \
    -DKERF_UNITY_BUILD="${KERF_UNITY_BUILD:-ON}" "$@"
}

build_targets() { cmake --build "$build" --parallel "$jobs" --target "$@"; }
