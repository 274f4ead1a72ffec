// The table of each file in this folder.
#pragma once

#include "harnesses/models/import/onnx/operators/operator.h"

namespace dxp::onnx {

using Family = std::span<const Operator>;

Family ActivationOperators();
Family ArithmeticOperators();
Family AttentionOperators();
Family ClassicalOperators();
Family ControlOperators();
Family DetectionOperators();
Family FusedOperators();
Family IndexingOperators();
Family IntegerOperators();
Family LinearOperators();
Family NormalizationOperators();
Family PoolingOperators();
Family QuantizationOperators();
Family RecurrentOperators();
Family ReductionOperators();
Family ResizeOperators();
Family SequenceOperators();
Family ShapeOperators();
Family SlicingOperators();
Family ValueOperators();

inline constexpr Family (*kFamilies[])() = {
    ActivationOperators,   ArithmeticOperators, AttentionOperators,     ClassicalOperators,
    ControlOperators,      DetectionOperators,  FusedOperators,         IndexingOperators,
    IntegerOperators,      LinearOperators,     NormalizationOperators, PoolingOperators,
    QuantizationOperators, RecurrentOperators,  ReductionOperators,     ResizeOperators,
    SequenceOperators,     ShapeOperators,      SlicingOperators,       ValueOperators,
};

}  // namespace dxp::onnx
