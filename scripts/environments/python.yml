# Python tooling: linters, model export, training and the benchmark's peer.
# It is apart from the C++ environment because the two need different PyTorch versions.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch=2.10=cpu*
  - torchvision=0.25
  - onnx=1.21
  - onnxruntime=1.24.2=*cpu*
  - onnxscript
  - skl2onnx
  - timm
  - transformers
  - mlxtend=0.24
  - numpy=2
  - pillow
  - scipy
  - matplotlib-base
  - selenium
  - pytest
  - pytest-xdist
  - ruff=0.16
  - mypy=1.20
  - shellcheck=0.11
