#pragma once

#include <dxp_onnx.pb.h>

#include "corpus/base/files.h"
#include "harnesses/models/import/onnx/file/onnx_file.h"

namespace dxp::onnx {

// Reads a model's tensors, from the file itself or from weight files in its folder. It allocates
// only for data that is there, and throws BadFile for the rest.
class TensorReader {
 public:
  TensorReader(Path model, uint64_t hash) : model_(std::move(model)), hash_(hash) {}

  Literal Read(const schema::TensorProto& proto);
  Literal Read(const schema::SparseTensorProto& proto);

  // The model's hash, continued over all external data that was read.
  uint64_t hash() const { return hash_; }

 private:
  Path Locate(const std::string& location) const;
  std::string ReadExternal(const schema::TensorProto& proto, double expected_bytes);

  Path model_;
  uint64_t hash_;
  int64_t external_bytes_ = 0;
};

}  // namespace dxp::onnx
