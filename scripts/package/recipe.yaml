# scripts/package/conda.sh builds this. The libraries are those of scripts/environments/cpu.yml.
package:
  name: dxp-fuzz
  version: ${{ env.get("DXP_VERSION") }}

source:
  path: ../..

build:
  number: 0
  script:
    - >-
      cmake -S . -B build -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_INSTALL_LIBDIR=lib
      -DCMAKE_PREFIX_PATH="$PREFIX" -DDXP_BUILD_TESTS=OFF
      -DDXP_ONNX_PROTO="${{ env.get("DXP_ONNX_PROTO") }}"
    - cmake --build build --parallel ${{ env.get("CMAKE_BUILD_PARALLEL_LEVEL", default="$CPU_COUNT") }}
    - cmake --install build --prefix "$PREFIX" --component programs --strip

requirements:
  build:
    - clangxx 22.*
    - gxx 15.*
    - sysroot_linux-64 2.28.*
    - compiler-rt 22.*
    - cmake 4.4.*
    - ninja 1.*
  host:
    - libtorch 2.14.1.* cpu_mkl*
    - onnxruntime-cpp 1.24.2.* *cpu*
    - libprotobuf 7.35.1.*
    - libabseil
    - tbb-devel 2023.1.*
    - xxhash 0.8.3.*
    - libpng 1.6.*
    - libjpeg-turbo 3.*
    - leptonica 1.87.*
    - libsndfile 1.2.*
    - soxr 0.1.*
    - zlib 1.3.*
    - libiconv 1.*
    - libzip 1.12.*
    - nlohmann_json 3.12.*
    - fmt 12.1.*
    - tomlplusplus 3.3.*
    - libhwy 1.4.*
    - highs 1.15.*
    - nanoflann 1.6.*
  run:
    - libtorch * cpu_mkl*
    - libstdcxx >=15
    - libgcc >=15

tests:
  - package_contents:
      bin:
        - dxp-fuzz
        - dxp-libfuzzer
      files:
        - share/man/man1/dxp-fuzz.1
        - share/bash-completion/completions/dxp-fuzz
        - share/zsh/site-functions/_dxp-fuzz
        - share/fish/vendor_completions.d/dxp-fuzz.fish
  - script:
      - dxp-fuzz -version
      - dxp-fuzz -demo=demo -runs=5000 -error_exitcode=0

about:
  summary: A libFuzzer-style fuzzer that finds inputs on which neural networks disagree
  license: Apache-2.0
  license_file:
    - LICENSE
    - harnesses/demo/files/README.txt
