
#include "corpus/base/text.h"
#include "corpus/formats/zip.h"
#include "fuzzer/output/export.h"
#include "fuzzer/output/own_files.h"
#include "fuzzer/state/relative_paths.h"
#include "harnesses/domains/table/table_codec.h"

namespace dxp::output {
namespace {

using Members = std::vector<std::pair<std::string, std::string>>;

// EncodeNpy takes floats, which hold neither text nor every index.
void AddArray(const std::string& name, const std::string& type, const Shape& shape,
              std::string_view data, Members& members) {
  constexpr size_t kAlignment = 64;
  std::string bytes =
      fmt::format("{:10}{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", "", type,
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  bytes.append(kAlignment - ((bytes.size() + 1) % kAlignment), ' ') += '\n';
  const size_t length = bytes.size() - 10;
  bytes.replace(0, 10,
                {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, static_cast<char>(length),
                 static_cast<char>(length >> 8)});
  members.emplace_back(name + ".npy", std::move(bytes.append(data)));
}

// With no shape, the array is a list.
template <typename T>
void Add(const std::string& name, const std::vector<T>& values, Members& members,
         Shape shape = {}) {
  const char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
  if (shape.empty()) shape = {std::ssize(values)};
  AddArray(name, fmt::format("<{}{}", kind, sizeof(T)), shape,
           {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}, members);
}

void AddTexts(const std::string& name, const Cells& texts, Members& members) {
  std::vector<std::u32string> wide;
  size_t width = 1;
  for (const std::string& text : texts) {
    // By way of JSON, which replaces the bytes of a file's name that are not UTF-8.
    wide.push_back(Path(Json::parse(ToLine(text)).get<std::string>()).u32string());
    width = std::max(width, wide.back().size());
  }
  std::string data;
  for (std::u32string& text : wide) {
    text.resize(width);
    data.append(reinterpret_cast<const char*>(text.data()), width * sizeof(char32_t));
  }
  AddArray(name, fmt::format("<U{}", width), {std::ssize(texts)}, data, members);
}

// As scipy.sparse.save_npz writes a CSR matrix.
void AddSets(const analysis::Review& review, const std::vector<Example>& examples,
             Members& members) {
  std::vector<int32_t> indices;
  std::vector<int64_t> starts = {0};
  for (const Example& example : examples) {
    const Values features = review.open(*example.source).values;
    indices.insert(indices.end(), features.begin(), features.end());
    starts.push_back(std::ssize(indices));
  }
  AddArray("format", "|S3", {}, "csr", members);
  Add("shape", Shape{std::ssize(examples), review.space.size()}, members);
  Add("indptr", starts, members);
  Add("indices", indices, members);
  Add("data", Values(indices.size(), 1), members);
}

// Cells that did not change keep digits that a float would lose.
void AddRows(const analysis::Review& review, const std::vector<Example>& examples,
             Members& members) {
  const Schema& schema = SchemaOf(review.space);
  std::vector<double> all;
  for (const Example& example : examples) {
    const Input input = review.open(*example.source);
    const Cells cells = RowOf(schema, *input.origin.root).cells;
    const size_t start = all.size();
    all.insert(all.end(), input.values.begin(), input.values.end());
    for (size_t i = 0; i < cells.size(); ++i) {
      const Column& column = schema.columns[i];
      if (column.is_choice()) continue;
      const bool changed = column.Differs(input.values, input.origin.root->values);
      all[start + column.first] =
          column.Read(changed ? column.Spell(input.values, cells[i]) : cells[i]).value();
    }
  }
  Cells names;
  for (const Column& column : schema.columns) {
    for (size_t i = 0; i < column.width(); ++i)
      names.push_back(column.one_hot ? column.name + '=' + column.categories[i] : column.name);
  }
  Add("x", all, members, {std::ssize(examples), review.space.size()});
  AddTexts("columns", names, members);
}

template <typename T>
void AddDense(const analysis::Review& review, const std::vector<Example>& examples,
              Members& members) {
  constexpr size_t kMostBytes = size_t{4000} << 20;  // It is put together in memory.
  Shape shape = review.space.shape;
  shape.insert(shape.begin(), std::ssize(examples));
  if (Volume(shape) * sizeof(T) > kMostBytes) {
    throw InputError("{} would make an NPZ of over {} MiB. Export fewer, or images to a folder.",
                     Count(examples.size(), "finding"), kMostBytes >> 20);
  }
  std::vector<T> all;
  all.reserve(Volume(shape));
  for (const Example& example : examples) {
    const Values values = review.open(*example.source).values;
    all.insert(all.end(), values.begin(), values.end());
  }
  Add("x", all, members, shape);
}

}  // namespace

std::string EncodeNpz(const analysis::Review& review, const std::vector<Example>& examples) {
  Members members;
  const InputKind kind = review.space.kind;
  if (kind == InputKind::kImage) AddDense<uint8_t>(review, examples, members);
  if (kind == InputKind::kTensor) AddDense<float>(review, examples, members);
  if (kind == InputKind::kTable) AddRows(review, examples, members);
  if (kind == InputKind::kSet) AddSets(review, examples, members);

  std::vector<int64_t> labels;
  std::vector<int64_t> truths;
  Values outputs;
  Values margins;
  Cells artifacts;
  Cells seeds;
  for (const auto& [source, label, targets] : examples) {
    labels.push_back(label);
    truths.push_back(source->true_label.value_or(kNoLabel));
    outputs.insert(outputs.end(), targets.begin(), targets.end());
    margins.push_back(source->margin);
    artifacts.push_back(source->file.filename());
    seeds.push_back(state::WithRelativePaths(source->seed));
  }
  if (review.has_classes) {
    Add("y", labels, members);
    Add("true_label", truths, members);
    if (!review.class_names.empty()) AddTexts("classes", review.class_names, members);
  } else {
    Add("y", outputs, members, {std::ssize(examples), review.classes});
  }
  Add("margin", margins, members);
  AddTexts("artifact", artifacts, members);
  AddTexts("seed", seeds, members);
  std::string archive = WriteZip(members);
  // An archive ends with the length of its comment, which the seal then is.
  archive[archive.size() - 2] = kSealBytes;
  return Sealed(std::move(archive));
}

}  // namespace dxp::output
