#include "harnesses/models/graph/input_binder.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <cmath>
#include <ranges>

#include "corpus/base/error.h"
#include "corpus/base/text.h"
#include "harnesses/models/api/input_roles.h"
#include "harnesses/models/graph/fields.h"

namespace dxp::inline graph {
namespace {

// skl2onnx writes "hours-per-week" as "hours_per_week", and tf2onnx adds ":0".
std::string Letters(std::string_view name) {
  std::string key = Lower(name.ends_with(":0") ? name.substr(0, name.size() - 2) : name);
  std::erase_if(key,
                [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; });
  return key;
}

std::optional<size_t> FindSource(const std::vector<Field>& given, const Field& input) {
  auto found = std::ranges::find(given, input.name, &Field::name);
  if (found == given.end()) {
    found = std::ranges::find(given, Letters(input.name),
                              [](const Field& one) { return Letters(one.name); });
  }
  return found == given.end() ? std::nullopt : std::optional<size_t>(found - given.begin());
}

// A matrix with a row for each category that is given.
at::Tensor Recoding(const std::string& path, const Field& given, const Field& input) {
  const at::Tensor matrix = at::zeros({given.depth(), input.depth()}, at::kDouble);
  for (int64_t row = 0; row < given.depth(); ++row) {
    const std::string& category = given.categories[row];
    const auto known = std::ranges::find(input.categories, category);
    if (input.is_string()) {
      if (known != input.categories.end()) matrix[row][known - input.categories.begin()] = 1;
    } else if (const std::optional<double> number = ParseNumber(category)) {
      matrix[row][0] = *number;
    } else {
      throw InputError("{} takes a number as `{}`, but that column holds `{}`.", path, input.name,
                       category);
    }
  }
  return matrix;
}

// `data` is rows x the shape of one input. Open sizes are those of its last axes, as a mask's are.
at::Tensor MakeUp(const Field& input, const at::Tensor& data) {
  const InputRole role = RoleOf(input.name);
  const bool cache = role == InputRole::kZeros && input.shape.size() > 2;
  Shape shape = input.shape;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] >= 0) continue;
    const int64_t like = shape.size() == 2 ? axis + 1 : data.dim() - std::ssize(shape) + axis;
    shape[axis] = cache ? 0 : data.size(like);
  }
  shape.insert(shape.begin(), data.size(0));
  if (role == InputRole::kPositions) return at::arange(shape.back(), data.options()).expand(shape);
  const int64_t value = role == InputRole::kMask ? 1
                        : role == InputRole::kLength
                            ? data.size(std::min<int64_t>(2, data.dim() - 1))
                            : 0;
  return at::full(shape, value, data.options());
}

}  // namespace

InputBinder::InputBinder(const std::string& path, const Port& port, std::vector<Field> given)
    : given_(std::move(given)), inputs_(port.inputs), packs_(!inputs_.empty()) {
  if (!packs_) inputs_ = {{port.name, port.shape, port.type}};
  main_ = std::ranges::find(inputs_, port.name, &Field::name) - inputs_.begin();
  for (const Field& input : inputs_) sources_.push_back(FindSource(given_, input));

  // A converter may rename the inputs. Then they pair in their order, each with one of its role.
  for (size_t input = 0; input < inputs_.size(); ++input) {
    for (size_t source = 0; source < given_.size() && !sources_[input]; ++source) {
      const bool free = std::ranges::count(sources_, std::optional(source)) == 0;
      const bool is_column = Volume(given_[source].shape) == 1 && given_.size() > 1;
      if (free && !is_column && RoleOf(given_[source].name) == RoleOf(inputs_[input].name))
        sources_[input] = source;
    }
  }

  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Field& input = inputs_[i];
    if (!sources_[i] && (i == main_ || RoleOf(input.name) == InputRole::kData)) {
      throw InputError(
          "{} has the inputs {}, but the seeds hold nothing for `{}`. Save them as an NPZ file or "
          "a table with those names, or fix its values in a harness file.",
          path, fmt::join(inputs_ | std::views::transform(&Field::name), ", "), input.name);
    }
    const bool is_category = sources_[i] && given_[*sources_[i]].is_string();
    if (input.is_string() && !is_category) {
      throw InputError("{} takes strings as `{}`, but the seeds hold numbers there.", path,
                       input.name);
    }
    recodings_.push_back(is_category ? Recoding(path, given_[*sources_[i]], input) : at::Tensor());
  }
}

at::Tensor InputBinder::Convert(size_t input, const at::Tensor& array) const {
  const Field& field = inputs_[input];
  const at::Tensor& recoding = recodings_[input];
  at::Tensor values = recoding.defined() ? array.matmul(recoding.to(array.options())) : array;
  if (field.shape.empty() && !packs_) return values;
  Shape shape = field.shape;
  if (!packs_ && shape.size() > 1) shape[0] = 1;
  if (!recoding.defined() && values.dim() == std::ssize(shape) + 1) {
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] < 0) shape[axis] = values.size(axis + 1);
    }
  }
  shape.insert(shape.begin(), values.size(0));
  if (field.is_string()) shape.push_back(field.depth());
  return values.reshape(shape);
}

at::Tensor InputBinder::operator()(const std::vector<at::Tensor>& arrays) const {
  const at::Tensor data = Convert(main_, arrays[main()]);
  if (!packs_) return data.flatten(0, 1);
  std::vector<at::Tensor> bound;
  bound.reserve(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i)
    bound.push_back(sources_[i] ? Convert(i, arrays[*sources_[i]]) : MakeUp(inputs_[i], data));
  return Pack(inputs_, bound);
}

std::string InputBinder::Describe() const {
  constexpr std::array kMadeUp = {"", " (ones)", " (zeros)", " (counted up)", " (the length)"};
  constexpr size_t kMostNames = 12;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(inputs_.size(), kMostNames); ++i) {
    const std::string& name = inputs_[i].name;
    names.push_back(name + (sources_[i] ? "" : kMadeUp.at(static_cast<size_t>(RoleOf(name)))));
  }
  if (inputs_.size() > kMostNames)
    names.push_back(fmt::format("and {} more", inputs_.size() - kMostNames));
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace dxp::inline graph
