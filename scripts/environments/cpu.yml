# Compiler and libraries for the default, CPU-only build.
channels:
  - conda-forge
dependencies:
  - libtorch=2.14.1=cpu_mkl*
  - onnxruntime-cpp=1.24.2=*cpu*
  - libprotobuf=7.35.1
  - tbb-devel=2023.1
  - xxhash=0.8.3
  - gtest=1.18
  - libpng=1.6
  - libjpeg-turbo=3
  - leptonica=1.87
  - zlib=1.3
  - libiconv=1
  - libzip=1.12
  - nlohmann_json=3.12
  - fmt=12.1
  - tomlplusplus=3.3
  - libhwy=1.4
  - highs=1.15
  - nanoflann=1.6
  - gxx=15
  - clangxx=22
  - clang-tools=22
  - compiler-rt=22
  - cmake=4.4
  - ninja=1
  - mold=2
  - ccache=4
