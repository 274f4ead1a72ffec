#include "harnesses/domains/arrays/arrays_codec.h"

#include <fmt/ranges.h>

#include <cmath>
#include <ranges>

#include "corpus/base/error.h"
#include "corpus/base/text.h"
#include "corpus/formats/origin.h"
#include "corpus/formats/zip.h"
#include "harnesses/models/api/input_roles.h"

namespace dxp::inline domains {
namespace {

// The field's shape for an input of this one, if it takes that.
std::optional<Shape> Fitted(const Field& field, Shape shape) {
  if (std::ranges::count(field.shape, -1) == 0 && Volume(shape) == Volume(field.shape)) {
    Shape wanted = field.shape;
    std::erase(wanted, 1);
    std::erase(shape, 1);
    return shape == wanted || shape.size() == 1 ? std::optional(field.shape) : std::nullopt;
  }
  if (shape.size() + 1 == field.shape.size()) shape.insert(shape.begin(), 1);
  const auto allows = [](int64_t declared, int64_t size) {
    return declared < 0 || declared == size;
  };
  return std::ranges::equal(field.shape, shape, allows) ? std::optional(shape) : std::nullopt;
}

// An array holds a row for each seed, or one input that all seeds share.
struct Rows {
  const NpyArray* array;
  Shape shape;
  int64_t count = 1;
};

class ArraysCodec : public Codec {
 public:
  explicit ArraysCodec(std::vector<Field> fields) : fields_(std::move(fields)) {}

  std::vector<Record> Decode(std::string_view bytes, const Path& file, const std::string& name,
                             size_t most) const override {
    if (!IsZip(bytes))
      throw InputError("{} is no NPZ file with the arrays {}.", file.string(), Names());
    const ZipReader archive(bytes, file.string());
    const std::vector<Block> arrays = ReadArrays(archive, file.string());
    std::vector<Rows> all;
    int64_t count = 1;
    for (const Field& field : fields_)
      count = std::max(count, all.emplace_back(RowsOf(field, arrays, file)).count);
    for (size_t i = 0; i < all.size(); ++i) {
      if (all[i].count == 1 || all[i].count == count) continue;
      throw InputError("{} has {} of `{}`, but {} of another array.", file.string(),
                       Count(all[i].count, "row"), fields_[i].name, Grouped(count));
    }
    if (archive.Has(kOriginMember)) {
      Values values = Pack(all, 0, file);
      Origin origin = DecodeOrigin(archive.Read(kOriginMember), values.size(), file.string());
      if (!std::equal(values.begin(), values.begin() + CountOpenSizes(fields_),
                      origin.root->values.begin()))
        throw InputError("{} has a damaged origin record.", file.string());
      return {{{std::move(values), std::move(origin)}, true}};
    }
    std::vector<Record> records;
    for (int64_t row = 0; row < count && records.size() < most; ++row)
      records.push_back({Untouched(
          MakeRoot(Pack(all, row, file), count == 1 ? name : fmt::format("{}#{}", name, row)))});
    return records;
  }

  // It can be given to a runtime as it is: session.run(None, {name: file[name] for name in
  // inputs}).
  std::string Encode(const Input& input) const override {
    std::vector<std::pair<std::string, std::string>> members;
    for (const auto& [shape, first, size] : PlacesOf(fields_, input.values)) {
      const Field& field = fields_[members.size()];
      const bool is_half = field.type.ends_with("float16");
      members.emplace_back(field.name + ".npy",
                           EncodeNpy(shape, std::span(input.values).subspan(first, size),
                                     is_half ? "float32" : field.type));
    }
    members.emplace_back(kOriginMember, EncodeOrigin(input.origin, {.kind = InputKind::kArrays}));
    return WriteZip(members);
  }

  std::string extension() const override { return ".npz"; }

  std::vector<std::string> Changes(const Input& input) const override {
    std::vector<std::string> changes;
    const std::vector<FieldPlace> places = PlacesOf(fields_, input.values);
    for (size_t field = 0; field < places.size(); ++field) {
      size_t count = 0;
      float largest = 0;
      for (int64_t i = places[field].first; i < places[field].first + places[field].size; ++i) {
        const float change = std::abs(input.values[i] - input.origin.root->values[i]);
        count += change > 0 ? 1 : 0;
        largest = std::max(largest, change);
      }
      if (count == 0) continue;
      changes.push_back(fields_[field].name + ": " +
                        (fields_[field].token_ids ? Count(count, "token") + " swapped"
                                                  : fmt::format("{}, by at most {:.4g}",
                                                                Count(count, "value"), largest)));
    }
    return changes;
  }

 private:
  std::string Names() const {
    return fmt::to_string(fmt::join(fields_ | std::views::transform(&Field::name), ", "));
  }

  Rows RowsOf(const Field& field, const std::vector<Block>& arrays, const Path& file) const {
    const Block* block = ArrayFor(field, fields_, arrays);
    if (block == nullptr)
      throw InputError("{} lacks the array `{}`. The models take {}.", file.string(), field.name,
                       Names());
    const Shape& shape = block->array.shape;
    if (block->array.values.empty())
      throw InputError("{} holds no values in `{}`.", file.string(), block->member);
    if (!shape.empty()) {
      if (const auto row = Fitted(field, {shape.begin() + 1, shape.end()}))
        return {&block->array, *row, shape[0]};
    }
    if (const auto whole = Fitted(field, shape)) return {&block->array, *whole};
    throw InputError("{} holds `{}` as {}, but the models take {} for one input.", file.string(),
                     block->member, Describe(shape), Describe(field.shape));
  }

  Values Pack(const std::vector<Rows>& all, int64_t row, const Path& file) const {
    Values values;
    for (size_t i = 0; i < all.size(); ++i) {
      for (size_t axis = 0; axis < all[i].shape.size(); ++axis) {
        if (fields_[i].shape[axis] < 0) values.push_back(all[i].shape[axis]);
      }
    }
    for (const Rows& rows : all) {
      const int64_t size = Volume(rows.shape);
      const auto first = rows.array->values.begin() + (rows.count > 1 ? row * size : 0);
      values.insert(values.end(), first, first + size);
    }
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
      throw InputError("{} holds NaN or Inf in row {}.", file.string(), row);
    return values;
  }

  std::vector<Field> fields_;
};

}  // namespace

const Block* ArrayFor(const Field& field, const std::vector<Field>& fields,
                      const std::vector<Block>& arrays) {
  const auto same = std::ranges::find(arrays, Lower(field.name),
                                      [](const Block& one) { return Lower(one.member); });
  if (same != arrays.end()) return &*same;
  const InputRole role = RoleOf(field.name);
  const auto has_role = [&](const std::string& name) { return RoleOf(name) == role; };
  if (std::ranges::count_if(fields, has_role, &Field::name) > 1 ||
      std::ranges::count_if(arrays, has_role, &Block::member) != 1)
    return nullptr;
  return &*std::ranges::find_if(arrays, has_role, &Block::member);
}

std::shared_ptr<const Codec> MakeArraysCodec(std::vector<Field> fields) {
  return std::make_shared<ArraysCodec>(std::move(fields));
}

}  // namespace dxp::inline domains
