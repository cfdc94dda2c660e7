# What the build needs, for those who cannot install system packages. tools/setup puts it into
# .cache/conda; see docs/install.md.
name: commreplay
channels:
  - conda-forge
  - nodefaults
dependencies:
  # These releases work without the environment's activation scripts.
  - c-compiler >=2
  - cxx-compiler >=2
  # What is built then runs on glibc 2.28, which RHEL 8 has.
  - sysroot_linux-64 =2.28
  - cmake >=3.24
  - ninja
  - pkg-config
  - ccache
  - mold
  - cereal
  - cli11
  - elfutils
  - fmt
  - isa-l
  - libabseil
  - libarchive
  - libprotobuf
  - nlohmann_json
  - openmpi >=5
  - simdjson
  - tomlplusplus
  - zstd
  # For tools/package.
  - liblzma-static
  - libopenssl-static
  - patchelf
  # For the tests.
  - gmock
  - gtest
  - zlib
  - time
  # For tools/fetch-gpu-headers and the tests' .venv.
  - python >=3.11,<3.14
  - pip
