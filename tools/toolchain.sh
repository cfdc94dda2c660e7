# shellcheck shell=bash
# Sourced by the other scripts, from the root of the checkout: chooses between the system's
# toolchain and the conda environment that tools/setup may have made.

# tools/package keeps one of its own, so as not to change the choice for the checkout.
conda_prefix=${COMMREPLAY_CONDA_PREFIX:-$PWD/.cache/conda}
# A copy of environment.yml, written once the environment is whole.
conda_stamp=$conda_prefix/installed.yml
build_jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

uses_conda() { [[ -f "$conda_stamp" && "${COMMREPLAY_PACKAGES:-auto}" =~ ^(auto|conda)$ ]]; }

use_toolchain() {
  uses_conda || return 0
  export PATH=$conda_prefix/bin:$PATH CMAKE_PREFIX_PATH=$conda_prefix
  # A cluster's modules often name another compiler and another MPI.
  export CC=$conda_prefix/bin/cc CXX=$conda_prefix/bin/c++ MPI_HOME=$conda_prefix
}

# CMake remembers the compiler and the libraries that it found first.
forget_other_toolchain() {
  [[ -f build/CMakeCache.txt ]] || return 0
  local was=system now=system
  if grep -q '^CMAKE_CXX_COMPILER:.*/\.cache/conda/' build/CMakeCache.txt; then was=conda; fi
  if uses_conda; then now=conda; fi
  [[ $was == "$now" ]] && return
  echo "build/ was configured with the $was toolchain; configuring it afresh" >&2
  rm -rf build/CMakeCache.txt build/CMakeFiles build/build.ninja
}

# configure [OPTION...]
# Every script configures build/ with the same flags, so that each reuses the others' objects.
# Warnings are errors on the system that CI uses; other compilers bring warnings of their own.
configure() {
  local werror=OFF
  if ! uses_conda && grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then werror=ON; fi
  use_toolchain
  forget_other_toolchain
  cmake -S . -B build -G Ninja --log-level=NOTICE -DCOMMREPLAY_WERROR=$werror "$@"
}

# The first of this host's sources that is Debian's main archive.
debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
    awk '$1 ~ /^(bookworm|trixie|forky|sid|(old)?stable|testing|unstable)$/ && $2 == "main" &&
         !found++ { print $3 }'
}
