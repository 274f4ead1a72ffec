// The differentiable part of ai.onnx.ml, as skl2onnx writes it.
#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/builder.h"
#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

Tensor Floats(const Op& op, const std::string& name, float fallback) {
  return at::tensor(op.Get(name, std::vector{fallback}));
}

Operand Features(const Op& op) { return op.Emit("Cast", {op.input(0)}, {{{"to", int64_t{1}}}}); }

void Scaler(Op& op) {
  const Operand centred = op.Emit("Sub", {Features(op), op.Constant(Floats(op, "offset", 0))});
  op.results = {op.Emit("Mul", {centred, op.Constant(Floats(op, "scale", 1))})};
}

void Normalizer(Op& op) {
  op.inputs = {Features(op)};
  op.types = {Type::kFloat};
  op.Compute([kind = op.String("norm", "MAX")](Inputs in) {
    const Tensor norm = kind == "MAX"
                            ? in[0].amax(-1, true)
                            : at::linalg_vector_norm(in[0], kind == "L1" ? 1 : 2, -1, true);
    return in[0] / at::where(norm == 0, 1, norm);
  });
}

void Binarizer(Op& op) {
  op.Compute([threshold = op.Float("threshold", 0)](Inputs in) {
    return (in[0] > threshold).to(in[0].scalar_type());
  });
}

void Imputer(Op& op) {
  if (!op.Has("imputed_value_floats")) op.Lack("integers");
  const auto missing = static_cast<float>(op.Float("replaced_value_float", 0));
  const Operand data = op.input(0);
  const Operand gaps = std::isnan(missing)
                           ? op.Emit("IsNaN", {data})
                           : op.Emit("Equal", {data, op.Constant(at::scalar_tensor(missing))});
  op.results = {op.Emit("Where", {gaps, op.Constant(Floats(op, "imputed_value_floats", 0)), data})};
}

void ArrayFeatureExtractor(Op& op) {
  op.Compute([](Inputs in) {
    return at::atleast_2d(in[0].index_select(-1, in.Indices(1, in[0]).flatten()));
  });
}

Tensor Numbers(const Names& strings) {
  std::vector<double> numbers;
  std::ranges::transform(strings, std::back_inserter(numbers), StringNumber);
  return at::tensor(numbers);
}

// An encoder lists its keys and values as strings, whole numbers or floats.
Tensor Listed(const Op& op, const std::string& list) {
  if (op.Has(list + "_strings")) return Numbers(op.Get<Names>(list + "_strings"));
  if (op.Has(list + "_floats")) return Floats(op, list + "_floats", 0).to(at::kDouble);
  if (op.Has(list + "_tensor")) return op.Get<Literal>(list + "_tensor").tensor.to(at::kDouble);
  return at::tensor(op.Ints(list + "_int64s")).to(at::kDouble);
}

Tensor Matches(const Tensor& values, const Tensor& keys) {
  return values.to(at::kDouble).unsqueeze(-1) == keys.to(values.device());
}

void OneHotEncoder(Op& op) {
  const Tensor categories = Listed(op, "cats");
  op.types = {Type::kFloat};
  const auto known = op.builder.one_hots.find(op.input(0).id);
  if (known == op.builder.one_hots.end()) {
    op.Compute([=](Inputs in) { return Matches(in[0].trunc(), categories).to(at::kFloat); });
    return;
  }
  op.inputs = {known->second.first};
  op.Compute([order = Matches(Numbers(known->second.second), categories).to(at::kFloat)](
                 Inputs in) { return in[0].matmul(order.to(in[0].device())); });
}

void LabelEncoder(Op& op) {
  const Type listed = op.Get("values_tensor", Literal{{}, Type::kInt64}).type;
  const bool floats = op.Has("values_floats") || listed == Type::kFloat || listed == Type::kDouble;
  const double otherwise = op.Has("default_tensor") ? Listed(op, "default").item<double>()
                           : floats                 ? op.Float("default_float", -0.0F)
                           : op.Has("values_strings") || listed == Type::kString
                               ? StringNumber(op.String("default_string", "_Unused"))
                               : op.Int("default_int64", -1);
  op.types = {floats ? Type::kFloat : Type::kInt64};
  op.Compute([=, keys = Listed(op, "keys"), values = Listed(op, "values")](Inputs in) {
    const auto [found, place] = Matches(in[0], keys).max(-1);
    return at::where(found, values.to(place.device()).take(place), otherwise)
        .to(floats ? at::kFloat : at::kLong);
  });
}

Operand Affine(const Op& op, int64_t units) {
  const Operand weight = op.Constant(Floats(op, "coefficients", 0).view({units, -1}));
  const Operand bias = op.Constant(Floats(op, "intercepts", 0));
  return op.Emit("Gemm", {Features(op), weight, bias}, {{{"transB", int64_t{1}}}});
}

Operand Transform(const Op& op, Operand scores) {
  const std::string kind = op.String("post_transform", "NONE");
  if (kind == "LOGISTIC") return op.Emit("Sigmoid", {scores});
  if (kind != "NONE" && kind != "SOFTMAX") op.Lack("post_transform=" + kind);
  Op softmax = op;
  softmax.node.name += ".softmax";
  return kind == "NONE" ? scores : softmax.Emit("Softmax", {scores});
}

void LinearRegressor(Op& op) { op.results = {Transform(op, Affine(op, op.Int("targets", 1)))}; }

void LinearClassifier(Op& op) {
  const int64_t classes = Floats(op, "intercepts", 0).numel();
  if (classes < 2) op.Lack("one row of coefficients");
  const Operand scores = Affine(op, classes);
  const Operand best =
      op.Emit("ArgMax", {scores}, {{{"axis", int64_t{1}}, {"keepdims", int64_t{0}}}});
  const Shape labels = op.Ints("classlabels_ints");
  op.results = {labels.empty()
                    ? Operand{best.id, Type::kString}
                    : op.Emit("Gather", {op.Constant(at::tensor(labels), Type::kInt64), best}),
                Transform(op, scores)};
}

// The runtime's maps are sorted by label, so our columns are too.
void ZipMap(Op& op) {
  const Shape numbers = op.Ints("classlabels_int64s");
  const auto words = op.Get<Names>("classlabels_strings");
  Shape order(words.empty() ? numbers.size() : words.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](int64_t a, int64_t b) {
    return words.empty() ? numbers[a] < numbers[b] : words[a] < words[b];
  });
  op.results = {op.input(0)};
  if (std::ranges::is_sorted(order)) return;
  op.results = {op.Emit("Gather", {op.input(0), op.Constant(at::tensor(order), Type::kInt64)},
                        {{{"axis", int64_t{-1}}}})};
}

constexpr Operator kOperators[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", Role::kOther, ArrayFeatureExtractor},
    {"ai.onnx.ml.Binarizer", Role::kOther, Binarizer},
    {"ai.onnx.ml.Imputer", Role::kOther, Imputer},
    {"ai.onnx.ml.LabelEncoder", Role::kOther, LabelEncoder},
    {"ai.onnx.ml.LinearClassifier", Role::kDense, LinearClassifier},
    {"ai.onnx.ml.LinearRegressor", Role::kDense, LinearRegressor},
    {"ai.onnx.ml.Normalizer", Role::kOther, Normalizer},
    {"ai.onnx.ml.OneHotEncoder", Role::kOther, OneHotEncoder},
    {"ai.onnx.ml.Scaler", Role::kOther, Scaler},
    {"ai.onnx.ml.ZipMap", Role::kOther, ZipMap},
};

}  // namespace

Family ClassicalOperators() { return kOperators; }

}  // namespace dxp::onnx
