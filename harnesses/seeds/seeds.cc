#include "harnesses/seeds/seeds.h"

#include <fmt/ranges.h>

#include "corpus/random.h"
#include "harnesses/models/input_fit.h"
#include "harnesses/seeds/framing.h"

namespace dxp {
namespace {

constexpr size_t kSamplesThatDecide = 8;
constexpr size_t kMostWarnings = 10;

class Loader {
 public:
  Loader(const std::vector<Consumer>& consumers, const InputSpec& spec, size_t max_seeds)
      : consumers_(consumers), spec_(spec), room_(max_seeds) {}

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
        unreadable.emplace_back(error.what());
      }
    }
  }

  // Fits what has been read since the last call.
  void Fit() {
    if (!framing) framing.emplace(samples, consumers_, spec_);
    for (; fitted_ < samples.size(); ++fitted_) scaled += framing->Fit(samples[fitted_]) ? 1 : 0;
  }

  std::vector<Sample> samples;
  std::vector<std::string> unreadable;
  std::optional<Framing> framing;
  size_t scaled = 0;

 private:
  void Read(const SampleSource& source) {
    for (Sample& sample : ReadSamples(source, consumers_, std::max<size_t>(room_, 1))) {
      if (!sample.origin && room_ == 0) break;
      if (!sample.origin) --room_;
      samples.push_back(std::move(sample));
    }
    if (samples.size() >= kSamplesThatDecide) Fit();
  }

  const std::vector<Consumer>& consumers_;
  const InputSpec& spec_;
  size_t room_;
  size_t fitted_ = 0;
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

LoadedSeeds LoadSeeds(const SeedSources& sources, const std::vector<Consumer>& consumers,
                      const InputSpec& spec, const Messages& messages) {
  Loader loader(consumers, spec, sources.max_seeds);
  for (const Path& path : sources.data_sets) loader.ReadPath(path, /*data_set=*/true);
  for (const Path& path : sources.paths) loader.ReadPath(path, /*data_set=*/false);
  if (loader.samples.empty()) {
    if (!loader.unreadable.empty()) throw InputError("{}", loader.unreadable[0]);
    std::vector<std::string> places(sources.data_sets.begin(), sources.data_sets.end());
    places.insert(places.end(), sources.paths.begin(), sources.paths.end());
    throw InputError("there are no seeds in {}. Name a folder of inputs, or use -seed_inputs=FILE.",
                     places.empty() ? "the arguments" : fmt::to_string(fmt::join(places, ", ")));
  }
  loader.Fit();
  for (size_t i = 0; i < std::min(loader.unreadable.size(), kMostWarnings); ++i) {
    messages.warning(loader.unreadable[i] + " It is skipped.");
  }
  if (loader.unreadable.size() > kMostWarnings) {
    messages.warning(fmt::format("{} more files cannot be read, and are skipped.",
                                 loader.unreadable.size() - kMostWarnings));
  }

  Space space{loader.framing->kind(), loader.framing->shape()};
  if (loader.scaled > 0) {
    messages.info(fmt::format("{} seed(s) were scaled to {}; budgets are measured from the result.",
                              loader.scaled, Describe(space.kind, space.shape)));
  }
  if (space.kind == InputKind::kTensor) SettleRange(loader.samples, consumers, spec, space);
  return {space, std::move(loader.samples)};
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
