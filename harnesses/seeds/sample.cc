#include "harnesses/seeds/sample.h"

#include <algorithm>
#include <cmath>

#include "corpus/base/text.h"
#include "corpus/formats/formats.h"
#include "corpus/formats/row_stream.h"
#include "harnesses/models/api/input_fit.h"

namespace dxp::inline seeds {
namespace {

Shape Squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Values Interleave(const Values& planes, int64_t channels) {
  Values image(planes.size());
  const size_t area = planes.size() / channels;
  for (size_t i = 0; i < planes.size(); ++i)
    image[((i % area) * channels) + (i / area)] = planes[i];
  return image;
}

void Divide(const Block& block, const Reading& reading, const Sample& file, size_t most,
            std::vector<Sample>& samples, size_t first_row = 0) {
  const int64_t size = Volume(reading.shape);
  const int64_t count = reading.rows ? block.array.shape[0] : 1;
  const std::string name = block.member.empty() ? file.name : file.name + ":" + block.member;
  for (int64_t row = 0; row < count && samples.size() < most; ++row) {
    Sample& sample = samples.emplace_back(file);
    sample.kind = reading.kind;
    sample.shape = reading.shape;
    sample.whole = !block.array.type.starts_with("float");
    const auto start = block.array.values.begin() + (row * size);
    sample.values.assign(start, start + size);
    if (reading.planar) sample.values = Interleave(sample.values, reading.shape[2]);
    const bool numbered = count > 1 || block.content == Block::Content::kRows;
    sample.name = numbered ? fmt::format("{}#{}", name, first_row + row) : name;
    if (!sample.whole &&
        !std::ranges::all_of(sample.values, [](float x) { return std::isfinite(x); })) {
      throw InputError("{} holds NaN or Inf{}.", file.file.string(),
                       numbered ? fmt::format(" in row {}", first_row + row) : "");
    }
  }
}

// Returns whether the file is a large data set, which has then been read.
bool StreamSamples(const SampleSource& source, const std::vector<Consumer>& consumers, size_t most,
                   const TakeSamples& take) {
  const std::unique_ptr<RowStream> stream = RowStream::Open(source.file);
  if (!stream) return false;
  const size_t rows = std::min(most, stream->rows());
  Block block{stream->is_idx() ? Block::Content::kRows : Block::Content::kArray, stream->Next(1)};
  block.array.shape[0] = static_cast<int64_t>(stream->rows());
  const Reading reading = *ReadingOf(block, source.data_set, consumers);
  if (!reading.rows || stream->rows() == 1) return false;
  block.content = Block::Content::kRows;
  block.array.shape[0] = 1;
  for (size_t done = 0; done < rows;) {
    if (done > 0) block.array = stream->Next(rows - done);
    std::vector<Sample> samples;
    Divide(block, reading, {.name = source.name, .file = source.file}, rows, samples, done);
    done += samples.size();
    take(std::move(samples), static_cast<double>(done) / rows);
  }
  return true;
}

std::vector<Sample> ReadWhole(const SampleSource& source, const std::vector<Consumer>& consumers,
                              size_t most, const Messages& messages) {
  const std::string bytes = ReadFile(source.file);
  if (most == 0 && LacksOrigin(bytes)) return {};
  most = std::max<size_t>(most, 1);
  const Decoded decoded = Decode(bytes, source.file.string(), most);
  const Sample file{
      .name = source.name, .file = source.file, .bytes = bytes.size(), .origin = decoded.origin};
  const auto [inputs, left_out, unsuited] = DivideArrays(decoded, source.data_set, consumers);
  std::vector<Sample> samples;
  for (const Division& division : inputs)
    Divide(*division.block, division.reading, file, most, samples);
  if (!left_out.empty()) {
    messages.info(fmt::format("{} holds arrays that are not taken as seeds: {}.",
                              source.file.string(), fmt::join(left_out, ", ")));
  }
  if (!samples.empty()) return samples;
  if (!unsuited) throw InputError("{} holds no inputs.", source.file.string());
  const auto takes = [&](const Consumer& one) {
    return one.Takes(unsuited->kind, unsuited->shape);
  };
  ThrowMismatch({.kind = unsuited->kind, .shape = unsuited->shape, .file = source.file},
                *std::ranges::find_if_not(consumers, takes));
}

std::vector<Reading> ReadingsOf(const Block& block, bool data_set, const Consumer& first) {
  const Shape& all = block.array.shape;
  if (all.empty()) return {};
  const Shape row(all.begin() + 1, all.end());
  std::vector<std::pair<Shape, bool>> divisions{{all, false}};
  if (!row.empty()) {
    const bool has_batch =
        first.port.shape.empty() ? data_set || all[0] == 1 : first.port.shape.size() == all.size();
    divisions.emplace(has_batch ? divisions.begin() : divisions.end(), row, true);
  }
  if (block.content == Block::Content::kRows) divisions = {{row, true}};

  std::vector<Reading> readings;
  const bool may_be_images =
      block.array.type == "uint8" && (block.content == Block::Content::kRows ||
                                      first.port.shape.empty() || first.port.shape.size() == 4);
  const auto is_depth = [](int64_t size) { return size == 1 || size == 3; };
  for (const auto& [shape, rows] : divisions) {
    if (!may_be_images) break;
    if (shape.size() == 2) readings.push_back({InputKind::kImage, {shape[0], shape[1], 1}, rows});
    if (shape.size() != 3) continue;
    if (is_depth(shape[2])) {
      readings.push_back({InputKind::kImage, shape, rows});
    } else if (is_depth(shape[0])) {
      readings.push_back({InputKind::kImage, {shape[1], shape[2], shape[0]}, rows, true});
    }
  }
  for (const auto& [shape, rows] : divisions) readings.push_back({InputKind::kTensor, shape, rows});
  return readings;
}

bool Suits(const Reading& reading, const std::vector<Consumer>& consumers) {
  return std::ranges::all_of(
      consumers, [&](const Consumer& one) { return one.Takes(reading.kind, reading.shape); });
}

// "y_test", "x_mean", "Labels", "testY".
bool IsNamedAsNoInput(const Division& division) {
  constexpr std::string_view kOfRows[] = {
      "y",     "label", "target",        "class", "classes", "output",
      "logit", "prob",  "probabilities", "score", "pred",    "prediction"};
  // A batch called "x_std" is more likely standardised than a deviation.
  constexpr std::string_view kOfAll[] = {"mean",   "mu",     "avg",   "median", "std",
                                         "stddev", "stdev",  "sigma", "var",    "variance",
                                         "scale",  "offset", "min",   "max"};
  std::string words;
  unsigned char last = 0;
  for (const unsigned char letter : division.block->member) {
    if (std::isupper(letter) != 0 && std::islower(last) != 0) words += ' ';
    words += std::isalpha(letter) != 0 ? static_cast<char>(letter) : ' ';
    last = letter;
  }
  return std::ranges::any_of(Split(Lower(words), ' '), [&](const std::string& word) {
    const auto is = [&](std::string_view name) {
      return word == name || word == std::string(name) + 's';
    };
    return std::ranges::any_of(kOfRows, is) ||
           (division.count() == 1 && std::ranges::any_of(kOfAll, is));
  });
}

// Does nothing if no array would be left.
template <typename Predicate>
void LeaveOut(DividedArrays& arrays, const Predicate& is_no_input) {
  if (std::ranges::all_of(arrays.inputs, is_no_input)) return;
  for (const Division& division : arrays.inputs) {
    if (is_no_input(division)) arrays.left_out.push_back(division.block->member);
  }
  std::erase_if(arrays.inputs, is_no_input);
}

}  // namespace

bool Consumer::Takes(InputKind kind, const Shape& shape) const {
  const std::optional<InputFit> fit = FitInput(port, spec.preprocessing, kind, shape);
  if (!fit || kind == InputKind::kImage) return fit.has_value();
  // Flattening keeps a tensor's meaning, but 32x32x3 read as 3x32x32 would be scrambled.
  const Shape given = Squeezed(shape);
  const Shape taken = Squeezed(fit->shape);
  return given == taken || given.size() <= 1 || taken.size() <= 1;
}

void ThrowMismatch(const Sample& sample, const Consumer& consumer) {
  throw Mismatch(
      "{} {} {}, but {} takes {}. {}", sample.file.string(),
      sample.name.find('#') == std::string::npos ? "is" : "holds",
      Describe(sample.kind, sample.shape), consumer.spec.path, DescribeOneInput(consumer.port),
      sample.kind == InputKind::kImage ? "Set `resize` in a harness file, or use other seeds."
                                       : "Save the seeds in that shape.");
}

void ReadSamples(const SampleSource& source, const std::vector<Consumer>& consumers, size_t most,
                 const Messages& messages, const TakeSamples& take) {
  if (!StreamSamples(source, consumers, most, take))
    take(ReadWhole(source, consumers, most, messages), 1);
}

std::optional<Reading> ReadingOf(const Block& block, bool data_set,
                                 const std::vector<Consumer>& consumers) {
  const std::vector<Reading> readings = ReadingsOf(block, data_set, consumers[0]);
  if (readings.empty()) return std::nullopt;
  const auto suited =
      std::ranges::find_if(readings, [&](const Reading& one) { return Suits(one, consumers); });
  return suited == readings.end() ? readings[0] : *suited;
}

DividedArrays DivideArrays(const Decoded& decoded, bool data_set,
                           const std::vector<Consumer>& consumers) {
  DividedArrays arrays;
  for (const Block& block : decoded.blocks) {
    if (block.array.values.empty()) continue;
    const bool image = block.content == Block::Content::kImage;
    if (image || decoded.origin) {
      arrays.inputs.push_back(
          {&block, {image ? InputKind::kImage : InputKind::kTensor, block.array.shape, false}});
      continue;
    }
    const std::optional<Reading> reading = ReadingOf(block, data_set, consumers);
    if (!reading) continue;
    // Images of another size may still be scaled to fit.
    if (decoded.blocks.size() == 1 || Suits(*reading, consumers)) {
      arrays.inputs.push_back({&block, *reading});
    } else if (!arrays.unsuited) {
      arrays.unsuited = reading;
    }
  }
  // The inputs are the array that does not suit, and the user must hear of that.
  if (arrays.unsuited && std::ranges::all_of(arrays.inputs, IsNamedAsNoInput))
    arrays.inputs.clear();
  LeaveOut(arrays, IsNamedAsNoInput);
  LeaveOut(arrays, [](const Division& division) { return division.count() == 1; });
  return arrays;
}

}  // namespace dxp::inline seeds
