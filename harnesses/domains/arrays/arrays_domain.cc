// A lineage changes one array, under a constraint for tensors that sees only that array's values at
// the positions that count. Its rule's parameters are the array's number, then that constraint's.

#include "harnesses/domains/arrays/arrays_domain.h"

#include <fmt/ranges.h>

#include "harnesses/domains/arrays/arrays_codec.h"
#include "harnesses/domains/built_in.h"
#include "harnesses/domains/tokens.h"
#include "harnesses/models/api/input_roles.h"

namespace dxp::inline domains {
namespace {

using Places = std::vector<size_t>;

// A mask covers an array that begins with its shape.
Places OpenPlaces(const std::vector<Field>& fields, size_t field, const Values& row) {
  const std::vector<FieldPlace> all = PlacesOf(fields, row);
  const FieldPlace& own = all[field];
  const FieldPlace* mask = nullptr;
  for (size_t i = 0; i < all.size(); ++i) {
    if (IsMask(fields[i].name) &&
        std::ranges::mismatch(all[i].shape, own.shape).in1 == all[i].shape.end())
      mask = &all[i];
  }
  Places places;
  for (int64_t i = 0; i < own.size; ++i) {
    if (mask == nullptr || row[mask->first + (i * mask->size / own.size)] != 0)
      places.push_back(own.first + i);
  }
  if (places.empty()) places.push_back(own.first);
  return places;
}

Values Pick(std::span<const float> row, const Places& places) {
  Values values;
  values.reserve(places.size());
  for (const size_t place : places) values.push_back(row[place]);
  return values;
}

Origin WithArray(RootPtr root, Rule rule, int field) {
  rule.parameters.insert(rule.parameters.begin(), field);
  return {std::move(root), std::move(rule)};
}

class ArrayRegion : public Region {
 public:
  ArrayRegion(RootPtr seed, int field, Places places, std::unique_ptr<Region> inner)
      : Region(WithArray(std::move(seed), inner->origin().rule, field), {}),
        places_(std::move(places)),
        inner_(std::move(inner)) {
    box_ = inner_->box();
  }

  Origin OriginAt(const Point& point) const override {
    return WithArray(origin().root, inner_->OriginAt(point).rule, origin().rule.parameters[0]);
  }

  void Render(const Point& point, Values& values) const override {
    Values own;
    inner_->Render(point, own);
    values = Placed(own);
  }

  Point PullBack(const Point& point, std::span<const float> gradient) const override {
    return inner_->PullBack(point, Pick(gradient, places_));
  }

  Point Locate(const Values& values) const override {
    return inner_->Locate(Pick(values, places_));
  }

  bool Contains(const Values& values) const override {
    if (values.size() != root().size()) return false;
    const Values own = Pick(values, places_);
    return Placed(own) == values && inner_->Contains(own);
  }

 private:
  Values Placed(const Values& own) const {
    Values values = root();
    for (size_t i = 0; i < places_.size(); ++i) values[places_[i]] = own[i];
    return values;
  }

  Places places_;
  std::unique_ptr<Region> inner_;
};

// The values of one array in some rows, as a space of tensors.
Space SpaceOf(const Field& field, const std::vector<Sample>& parts) {
  Space space{
      InputKind::kTensor, {1}, INFINITY, -INFINITY, field.type.find("float") == std::string::npos};
  for (const Sample& part : parts) {
    space.shape[0] = std::max(space.shape[0], std::ssize(part.values));
    space.low = std::min(space.low, std::ranges::min(part.values));
    space.high = std::max(space.high, std::ranges::max(part.values));
  }
  return space;
}

class OfArrays : public Constraint {
 public:
  OfArrays(std::string name, std::vector<Field> fields, std::optional<double> bound,
           const std::vector<Sample>& samples)
      : name_(std::move(name)), fields_(std::move(fields)) {
    for (int i = 0; i < std::ssize(fields_); ++i) {
      if (RoleOf(fields_[i].name) != InputRole::kData || fields_[i].token_ids != (name_ == kTokens))
        continue;
      std::vector<Sample> parts;
      for (const Sample& sample : samples) {
        const Values& row =
            sample.origin && name_ != kTokens ? sample.origin->root->values : sample.values;
        parts.push_back({.values = Pick(row, OpenPlaces(fields_, i, row)), .name = sample.name});
      }
      const Space space = SpaceOf(fields_[i], parts);
      // A value that all seeds share, such as a sample rate, is a setting.
      if (space.low == space.high && samples.size() > 1) continue;
      inner_[i] = name_ == kTokens ? MakeTokens(space, bound, parts, /*by_place=*/false)
                                   : MakeConstraint(name_, space, bound);
    }
  }

  bool empty() const { return inner_.empty(); }

  std::string name() const override { return name_; }

  std::string Describe() const override {
    std::vector<std::string> parts;
    parts.reserve(inner_.size());
    for (const auto& [field, inner] : inner_)
      parts.push_back(fmt::format("in `{}`, {}", fields_[field].name, inner->Describe()));
    return fmt::to_string(fmt::join(parts, "; or "));
  }

  bool has_gradients() const override { return name_ != kTokens; }

  std::vector<int> Place(const Root& root, std::span<const float> /*hint*/,
                         Rng& rng) const override {
    const auto& [field, inner] = *std::next(inner_.begin(), rng.Below(inner_.size()));
    return WithArray(nullptr, {.parameters = inner->Place(root, {}, rng)}, field).rule.parameters;
  }

  std::unique_ptr<Region> Open(RootPtr root, const std::vector<int>& parameters) const override {
    if (parameters.empty() || !inner_.contains(parameters[0])) return nullptr;
    Places places = OpenPlaces(fields_, parameters[0], root->values);
    auto inner = inner_.at(parameters[0])
                     ->Open(MakeRoot(Pick(root->values, places), ""),
                            {parameters.begin() + 1, parameters.end()});
    if (!inner) return nullptr;
    return std::make_unique<ArrayRegion>(std::move(root), parameters[0], std::move(places),
                                         std::move(inner));
  }

 private:
  std::string name_;
  std::vector<Field> fields_;
  std::map<int, std::unique_ptr<Constraint>> inner_;  // By field.
};

}  // namespace

std::vector<Field> FieldsFromSeeds(const Port& port, const Path& seed) {
  if (port.inputs.size() < 2 || std::ranges::any_of(port.inputs, &Field::is_string)) return {};
  std::vector<Block> arrays;
  if (!seed.empty()) {
    const std::string bytes = ReadFile(seed);
    if (!IsZip(bytes)) return {};
    arrays = ReadArrays(ZipReader(bytes, seed.string()), seed.string());
  }
  std::vector<Field> fields;
  std::ranges::copy_if(port.inputs, std::back_inserter(fields), [&](const Field& field) {
    return RoleOf(field.name) == InputRole::kData || field.name == port.name ||
           ArrayFor(field, port.inputs, arrays) != nullptr;
  });
  return fields.size() > 1 ? fields : std::vector<Field>();
}

NamedDomain LoadArraysDomain(const HarnessSpec& spec, const std::vector<Field>& fields) {
  constexpr float kUsualLength = 16;
  NamedDomain domain{.example = Values(CountOpenSizes(fields), kUsualLength)};
  const FieldPlace last = PlacesOf(fields, domain.example).back();
  domain.example.resize(last.first + last.size, 1);
  domain.space = {.kind = InputKind::kArrays,
                  .shape = {std::ssize(domain.example)},
                  .whole = false,
                  .codec = MakeArraysCodec(fields),
                  .fields = fields,
                  .varies = CountOpenSizes(fields) > 0};
  const std::vector<std::string> both{"linf", std::string(kTokens)};
  domain.constrain = [=, names = ChosenConstraints(spec, both, both, "named arrays")](
                         const std::vector<Sample>& samples) {
    std::vector<std::unique_ptr<Constraint>> constraints;
    for (const std::string& name : names) {
      auto constraint = std::make_unique<OfArrays>(name, fields, BoundOf(spec, name), samples);
      if (!constraint->empty()) constraints.push_back(std::move(constraint));
    }
    if (constraints.empty())
      throw InputError(
          "no array of the seeds can change under {}. Use seeds that differ, or another "
          "constraint.",
          fmt::join(names, " or "));
    return constraints;
  };
  return domain;
}

std::unique_ptr<Region> RegionOfArrays(const Input& input, const std::vector<Field>& fields) {
  const auto& [root, rule] = input.origin;
  const auto bound = rule.bounds.find(rule.constraint);
  if (bound == rule.bounds.end() || (rule.constraint != "linf" && rule.constraint != kTokens))
    return nullptr;
  return OfArrays(rule.constraint, fields, bound->second,
                  {{.values = input.values}, {.values = root->values}})
      .Open(root, rule.parameters);
}

}  // namespace dxp::inline domains
