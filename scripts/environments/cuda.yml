# Compiler and libraries for the CUDA build. conda-forge's newest CUDA LibTorch that installs
# beside ONNX Runtime is 2.10. Findings are still confirmed on the CPU.
channels:
  - conda-forge
dependencies:
  - libtorch=2.10=cuda*
  - onnxruntime-cpp=*=*cpu*
  - libprotobuf
  - tbb-devel
  - xxhash=0.8.3
  - gtest
  - libpng=1.6
  - libjpeg-turbo=3
  - leptonica=1.87
  - libsndfile=1.2
  - soxr=0.1
  - zlib=1.3
  - libiconv=1
  - libzip
  - nlohmann_json=3.12
  - fmt=12.1
  - tomlplusplus=3.3
  - libhwy=1.4
  - highs=1.15
  - nanoflann=1.6
  - gxx=15
  - clangxx=22
  - cmake=4.4
  - ninja=1
  - mold=2
  - ccache=4
