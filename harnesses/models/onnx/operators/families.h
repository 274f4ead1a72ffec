// The table of each file in this folder.
#pragma once

#include "harnesses/models/onnx/operator.h"

namespace dxp::onnx {

using Family = std::span<const Operator>;

Family ActivationOperators();
Family ArithmeticOperators();
Family IntegerOperators();
Family LinearOperators();
Family NormalizationOperators();
Family PoolingOperators();
Family QuantizationOperators();
Family ShapeOperators();
Family SlicingOperators();
Family ValueOperators();

inline constexpr Family (*kFamilies[])() = {
    ActivationOperators,    ArithmeticOperators, IntegerOperators,      LinearOperators,
    NormalizationOperators, PoolingOperators,    QuantizationOperators, ShapeOperators,
    SlicingOperators,       ValueOperators,
};

}  // namespace dxp::onnx
