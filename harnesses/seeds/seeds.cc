#include "harnesses/seeds/seeds.h"

#include <fmt/ranges.h>

#include "corpus/codec.h"
#include "corpus/random.h"
#include "harnesses/models/input_fit.h"
#include "harnesses/seeds/framing.h"

namespace dxp {
namespace {

constexpr size_t kSamplesThatDecide = 8;
constexpr size_t kMostWarnings = 10;

// Walks the sources, and has `read` turn each file into at most so many samples.
class Loader {
 public:
  using Reader = std::function<std::vector<Sample>(const SampleSource&, size_t)>;

  // `settle` is called with all samples so far, after each file.
  Loader(Reader read, std::function<void(std::vector<Sample>&)> settle)
      : read_(std::move(read)), settle_(std::move(settle)) {}

  std::vector<Sample> Load(const SeedSources& sources, const Messages& messages) && {
    room_ = sources.max_seeds;
    for (const Path& path : sources.data_sets) ReadPath(path, /*data_set=*/true);
    for (const Path& path : sources.paths) ReadPath(path, /*data_set=*/false);
    if (samples_.empty()) {
      if (!unreadable_.empty()) throw InputError("{}", unreadable_[0]);
      std::vector<std::string> places(sources.data_sets.begin(), sources.data_sets.end());
      places.insert(places.end(), sources.paths.begin(), sources.paths.end());
      throw InputError(
          "there are no seeds in {}. Name a folder of inputs, or use -seed_inputs=FILE.",
          places.empty() ? "the arguments" : fmt::to_string(fmt::join(places, ", ")));
    }
    for (size_t i = 0; i < std::min(unreadable_.size(), kMostWarnings); ++i) {
      messages.warning(unreadable_[i] + " It is skipped.");
    }
    if (unreadable_.size() > kMostWarnings) {
      messages.warning(fmt::format("{} more files cannot be read, and are skipped.",
                                   unreadable_.size() - kMostWarnings));
    }
    return std::move(samples_);
  }

 private:
  void ReadPath(const Path& path, bool data_set) {
    std::error_code unknown;
    if (!std::filesystem::is_directory(path, unknown)) {
      Read({path, path.filename().string(), data_set});
      return;
    }
    for (const Path& file : ListFiles(path)) {
      try {
        Read({file, file.lexically_relative(path).string()});
      } catch (const Mismatch&) {
        throw;
      } catch (const InputError& error) {
        unreadable_.emplace_back(error.what());
      }
    }
  }

  void Read(const SampleSource& source) {
    for (Sample& sample : read_(source, room_)) {
      if (!sample.origin && room_ == 0) break;
      if (!sample.origin) --room_;
      samples_.push_back(std::move(sample));
    }
    settle_(samples_);
  }

  Reader read_;
  std::function<void(std::vector<Sample>&)> settle_;
  size_t room_ = 0;
  std::vector<Sample> samples_;
  std::vector<std::string> unreadable_;
};

void SettleRange(const std::vector<Sample>& samples, const std::vector<Consumer>& consumers,
                 const InputSpec& spec, Space& space) {
  space.low = std::numeric_limits<float>::max();
  space.high = -space.low;
  for (const Sample& sample : samples) {
    const auto [low, high] =
        std::ranges::minmax(sample.origin ? sample.origin->root->values : sample.values);
    if (!spec.range.empty() &&
        (low < static_cast<float>(spec.range[0]) || high > static_cast<float>(spec.range[1]))) {
      throw InputError("{} has values from {} to {}, outside the range {} to {}.",
                       sample.file.string(), low, high, spec.range[0], spec.range[1]);
    }
    space.low = std::min(space.low, low);
    space.high = std::max(space.high, high);
    // Our own files hold floats, whatever their seeds held.
    const auto is_whole = [](float value) { return value == std::floor(value); };
    space.whole &= sample.origin ? std::ranges::all_of(sample.values, is_whole) : sample.whole;
  }
  space.whole |= std::ranges::all_of(consumers,
                                     [](const Consumer& one) {
                                       return one.port.whole() &&
                                              one.spec.preprocessing.scale.value_or(1) == 1;
                                     }) &&
                 std::ranges::all_of(samples[0].values, [](float x) { return x == std::floor(x); });
  if (spec.range.empty()) return;
  space.low = space.whole ? std::ceil(spec.range[0]) : spec.range[0];
  space.high = space.whole ? std::floor(spec.range[1]) : spec.range[1];
}

}  // namespace

LoadedSeeds LoadSeeds(const SeedSources& sources, const Space& space, const Messages& messages) {
  const auto read = [&](const SampleSource& source, size_t most) {
    const std::string bytes = ReadFile(source.file);
    std::vector<Sample> samples;
    for (Record& record :
         space.codec->Decode(bytes, source.file, source.name, std::max<size_t>(most, 1))) {
      const Origin& origin = record.input.origin;
      samples.push_back({space.kind, space.shape, space.whole, std::move(record.input.values),
                         record.has_origin ? source.name : origin.root->name, source.file,
                         bytes.size(), record.has_origin ? std::optional(origin) : std::nullopt,
                         record.has_origin ? nullptr : origin.root});
    }
    return samples;
  };
  return {space, Loader(read, [](std::vector<Sample>&) {}).Load(sources, messages)};
}

LoadedSeeds LoadSeeds(const SeedSources& sources, const std::vector<Consumer>& consumers,
                      const InputSpec& spec, const Messages& messages) {
  // Samples are fitted as they come, so that large photographs do not pile up.
  std::optional<Framing> framing;
  size_t fitted = 0;
  size_t scaled = 0;
  const auto fit = [&](std::vector<Sample>& samples) {
    if (!framing) framing.emplace(samples, consumers, spec);
    for (; fitted < samples.size(); ++fitted) scaled += framing->Fit(samples[fitted]) ? 1 : 0;
  };
  std::vector<Sample> samples =
      Loader([&](const SampleSource& source,
                 size_t most) { return ReadSamples(source, consumers, most); },
             [&](std::vector<Sample>& all) {
               if (all.size() >= kSamplesThatDecide) fit(all);
             })
          .Load(sources, messages);
  fit(samples);

  Space space{framing->kind(), framing->shape()};
  if (scaled > 0) {
    messages.info(fmt::format("{} seed(s) were scaled to {}; budgets are measured from the result.",
                              scaled, Describe(space.kind, space.shape)));
  }
  if (space.kind == InputKind::kTensor) SettleRange(samples, consumers, spec, space);
  return {space, std::move(samples)};
}

std::optional<LoadedSeeds> InventSeeds(const Consumer& consumer, const InputSpec& spec) {
  constexpr int64_t kUsualSide = 224;
  constexpr int64_t kUsualLength = 16;
  const Shape& declared = consumer.port.shape;
  Space space;
  if (const auto port = AsImagePort(consumer.port, consumer.spec.preprocessing.layout)) {
    const Shape& crop = consumer.spec.preprocessing.crop;
    const Shape size = !crop.empty() ? crop : !spec.size.empty() ? spec.size : Shape(2, kUsualSide);
    space.shape = {port->height > 0 ? port->height : size[0],
                   port->width > 0 ? port->width : size[1], port->channels};
  } else if (!declared.empty()) {
    const bool batched = declared.size() > 1 && declared[0] <= 1;
    space = {InputKind::kTensor, Shape(declared.begin() + (batched ? 1 : 0), declared.end()), 0, 1,
             consumer.port.whole()};
    std::ranges::replace(space.shape, -1, kUsualLength);
  } else if (!spec.size.empty()) {
    space.shape = {spec.size[0], spec.size[1], 3};
  } else {
    return std::nullopt;
  }
  Sample noise{space.kind, space.shape, space.whole, Values(space.size())};
  Rng rng(1);
  for (float& value : noise.values) value = std::round(rng.Uniform(space.low, space.high));
  return LoadedSeeds{space, {noise}};
}

}  // namespace dxp
