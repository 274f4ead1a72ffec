#include <ATen/ATen.h>

#include "harnesses/models/onnx/operator.h"

namespace dxp::onnx {
namespace {

Primitive ReadWindow(const FileNode& from, Primitive::Kind kind) {
  Primitive window{kind, from.Ints("kernel_shape"), from.Ints("strides", {1, 1}),
                   from.Ints("pads", {0, 0, 0, 0})};
  const bool plain = from.Get<std::string>("auto_pad", "NOTSET") == "NOTSET" &&
                     from.Ints("dilations", {1, 1}) == Shape{1, 1} && from.Int("group", 1) == 1 &&
                     from.Int("ceil_mode", 0) == 0 && window.pads.size() == 4 &&
                     window.pads[0] == window.pads[2] && window.pads[1] == window.pads[3];
  if (!plain) throw Unsupported("we lack this form of " + from.op);
  return window;
}

void Conv(const FileNode& from, Node& node) {
  node.primitive = ReadWindow(from, Primitive::Kind::kConvolution);
  node.kernel = Single([window = node.primitive](Inputs in) {
    return at::conv2d(in[0], in[1], in[2], window.strides, {window.pads[0], window.pads[1]});
  });
}

void MaxPool(const FileNode& from, Node& node) {
  node.primitive = ReadWindow(from, Primitive::Kind::kMaxPool);
  node.kernel = Single([pool = node.primitive](Inputs in) {
    return at::max_pool2d(in[0], pool.window, pool.strides, {pool.pads[0], pool.pads[1]});
  });
}

void Gemm(const FileNode& from, Node& node) {
  if (from.Int("transA", 0) != 0 || from.Get("alpha", 1.0F) != 1 || from.Get("beta", 1.0F) != 1) {
    throw Unsupported("we lack this form of Gemm");
  }
  const bool by_unit = from.Int("transB", 0) != 0;
  node.primitive = {.kind = Primitive::Kind::kDense, .weight_by_unit = by_unit};
  node.kernel = Single(
      [by_unit](Inputs in) { return at::linear(in[0], by_unit ? in[1] : in[1].t(), in[2]); });
}

void Softmax(const FileNode& from, Node& node) {
  const bool flattens = from.opset < 13;
  const int64_t axis = from.Int("axis", flattens ? 1 : -1);
  node.kernel = Single([=](Inputs in) {
    return flattens ? in[0].flatten(axis).softmax(-1).view(in[0].sizes()) : in[0].softmax(axis);
  });
}

constexpr Operator kOperators[] = {
    {"Conv", Role::kConvolution, Conv},
    {"Gemm", Role::kDense, Gemm},
    {"MaxPool", Role::kPool, MaxPool},
    {"Softmax", Role::kSoftmax, Softmax},
};

}  // namespace

std::span<const Operator> LayerOperators() { return kOperators; }

}  // namespace dxp::onnx
