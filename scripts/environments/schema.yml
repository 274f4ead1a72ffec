# Installed without its dependencies, for onnx.proto alone. Linking libonnx instead would tie the
# build to one protobuf version, and the CUDA builds of LibTorch need another.
channels:
  - conda-forge
dependencies:
  - onnx=1.21
