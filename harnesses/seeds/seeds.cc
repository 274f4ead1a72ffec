#include "harnesses/seeds/seeds.h"

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "corpus/base/random.h"
#include "corpus/formats/codec.h"
#include "harnesses/models/api/input_fit.h"
#include "harnesses/seeds/framing.h"

namespace dxp::inline seeds {
namespace {

// Walks the data sets, folders and files that hold seeds.

// Turns a file into at most so many samples.
using SampleReader = std::function<void(const SampleSource&, size_t, const TakeSamples&)>;

namespace fs = std::filesystem;

constexpr size_t kMostWarnings = 10;

struct Listed {
  SampleSource source;
  bool in_folder = false;
  double weight = 0;  // In the progress.
  size_t turn = 0;    // Its place among the files of its own folder, from 1.
  size_t taken = 0;   // The seeds that it has given.
};

void List(const Path& path, bool data_set, std::vector<Listed>& files) {
  std::error_code unknown;
  if (IsFolder(path)) {
    for (const Path& file : ListFiles(path))
      files.push_back({{file, file.lexically_relative(path).string()}, true, 1});
    return;
  }
  constexpr double kUsualBytes = 1000;
  const size_t bytes = fs::file_size(path, unknown);
  files.push_back(
      {{path, path.filename().string(), data_set}, false, unknown ? 1 : 1 + (bytes / kUsualBytes)});
}

// Folders are often classes, so the first seeds must come from all of them. Puts the first file of
// each folder first, then the second of each, and so on; data sets stay in front. Returns the
// number of folders.
size_t TakeTurns(std::vector<Listed>& files) {
  std::map<std::string, size_t> counts;
  for (Listed& file : files) {
    if (!file.source.data_set) file.turn = ++counts[file.source.file.parent_path()];
  }
  std::ranges::stable_sort(files, {}, &Listed::turn);
  return counts.size();
}

void Report(const SeedSources& sources, const std::vector<std::string>& unreadable, bool any,
            const Messages& messages) {
  if (!any) {
    if (!unreadable.empty()) throw InputError("{}", unreadable[0]);
    std::vector<std::string> places(sources.data_sets.begin(), sources.data_sets.end());
    places.insert(places.end(), sources.paths.begin(), sources.paths.end());
    throw InputError("there are no seeds in {}. Name a folder of inputs, or use -seed_inputs=FILE.",
                     places.empty() ? "the arguments" : fmt::to_string(fmt::join(places, ", ")));
  }
  if (sources.lenient) return;
  if (sources.on_unreadable) sources.on_unreadable(unreadable.size());
  for (size_t i = 0; i < std::min(unreadable.size(), kMostWarnings); ++i) {
    messages.warning(unreadable[i] + " It is skipped.");
  }
  if (unreadable.size() > kMostWarnings) {
    messages.warning(fmt::format("{} more files cannot be read, and are skipped.",
                                 unreadable.size() - kMostWarnings));
  }
}

// `settle` is called with all samples so far, after each file or part of one. Throws an InputError
// if there are none.
std::vector<Sample> WalkSources(const SeedSources& sources, const Messages& messages,
                                const SampleReader& read,
                                const std::function<void(std::vector<Sample>&)>& settle) {
  std::vector<Listed> files;
  for (const Path& path : sources.data_sets) List(path, /*data_set=*/true, files);
  for (const Path& path : sources.paths) List(path, /*data_set=*/false, files);
  double total = 0;
  for (const Listed& file : files) total += file.weight;

  const bool limited = sources.max_seeds != SeedSources().max_seeds;
  const size_t folders = std::max<size_t>(limited ? TakeTurns(files) : 1, 1);
  // What one file may give at first, so that a file of many rows leaves room for other folders.
  const size_t fair = std::max<size_t>(sources.max_seeds / folders, 1);

  std::vector<Sample> samples;
  std::vector<std::string> unreadable;
  size_t room = sources.max_seeds;
  double done = 0;
  // Takes up to `most` seeds of a file, after those that it has given.
  const auto take = [&](Listed& file, size_t most) {
    const size_t before = file.taken;
    size_t met = 0;
    bool settling = false;  // A failure there is no fault of this file.
    try {
      read(file.source, before + most, [&](std::vector<Sample> part, double share) {
        for (Sample& sample : part) {
          if (sample.origin ? before > 0 : ++met <= before) continue;
          if (!sample.origin) {
            if (file.taken == before + most) break;
            ++file.taken;
            --room;
          }
          samples.push_back(std::move(sample));
        }
        settling = true;
        settle(samples);
        settling = false;
        if (sources.progress && before == 0)
          sources.progress((done + (share * file.weight)) / total);
      });
    } catch (const Mismatch&) {
      throw;
    } catch (const InputError& error) {
      if (settling || !(file.in_folder || sources.lenient)) throw;
      // Another process may have retired it since the folder was listed.
      std::error_code unknown;
      if (fs::exists(fs::symlink_status(file.source.file, unknown)))
        unreadable.emplace_back(error.what());
    }
  };
  for (Listed& file : files) {
    if (samples.size() >= sources.enough) break;
    take(file, file.source.data_set ? room : std::min(room, fair));
    done += file.weight;
  }
  for (Listed& file : files) {
    if (room > 0 && !file.source.data_set && file.taken == fair) take(file, room);
  }
  Report(sources, unreadable, !samples.empty(), messages);
  return samples;
}

constexpr size_t kSamplesThatDecide = 8;
constexpr size_t kSampleBytes = 1024;  // About what one takes beside its values.

// Each folder and data set keeps a sample in memory, which says where the seeds come from.
bool BeginsSource(const Sample& sample, std::set<Path>& folders) {
  return folders.insert(sample.file.parent_path()).second || sample.name.ends_with("#0");
}

void KeepOtherSize(const Sample& sample, OtherSizes& sizes) {
  // Each size costs the loading of the models.
  const auto [most_sizes, most_of_each] =
      sample.kind == InputKind::kImage ? std::pair(4U, 4U) : std::pair(8U, 32U);
  std::vector<Sample>& same = sizes.seeds[sample.shape];
  if (same.size() < most_of_each) same.push_back(sample);
  if (sizes.seeds.size() > most_sizes)
    sizes.seeds.erase(std::next(sizes.seeds.begin(), most_sizes / 2));
}

// The range of a tensor's values, and whether they are whole numbers.
class Range {
 public:
  explicit Range(const InputSpec& spec) : given_(spec.range) {}

  void Widen(const Sample& sample) {
    const auto [low, high] =
        std::ranges::minmax(sample.origin ? sample.origin->root->values : sample.values);
    if (!given_.empty() &&
        (low < static_cast<float>(given_[0]) || high > static_cast<float>(given_[1]))) {
      throw Mismatch("{} has values from {} to {}, outside the range {} to {}.",
                     sample.file.string(), low, high, given_[0], given_[1]);
    }
    low_ = std::min(low_, low);
    high_ = std::max(high_, high);
    // Our own files hold floats, whatever their seeds held.
    whole_ &= sample.origin ? AllWhole(sample.values) : sample.whole;
    if (!sample.origin && seed_file_.empty()) seed_file_ = sample.file;
  }

  // Only arrays of bytes in an image's shape are read as images, and divided by 255. Any other
  // array of pixels would reach the models 255 times too large, where they agree on nonsense.
  void RefuseUnscaledPixels(const Shape& shape, const std::vector<Consumer>& consumers) const {
    constexpr int64_t kFewestPixels = 64;
    constexpr float kMostForCounts = 16;  // Masks and boards are shaped like images too.
    constexpr float kWhite = 255;
    if (seed_file_.empty() || !whole_ || low_ < 0 || high_ > kWhite ||
        Volume(shape) < kFewestPixels)
      return;
    for (const auto& [model, port] : consumers) {
      const Preprocessing& steps = model.preprocessing;
      if (port.whole() || port.token_ids || steps.scale || !steps.mean.empty() ||
          !steps.std.empty())
        continue;
      if (AsImagePort(port, steps.layout) ? high_ <= kMostForCounts : high_ < kWhite - 1) continue;
      throw Mismatch(
          "{} holds integers from {} to {} that look like pixels, and {} would get them unscaled. "
          "Use -scale=1/255, or -scale=1 if it takes them as they are.",
          seed_file_.string(), low_, high_, model.path);
    }
  }

  void Settle(const Sample& first, const std::vector<Consumer>& consumers, Space& space) const {
    const auto takes_whole = [](const Consumer& one) {
      return one.port.whole() && one.spec.preprocessing.scale.value_or(1) == 1;
    };
    space.whole = whole_ || (std::ranges::all_of(consumers, takes_whole) && AllWhole(first.values));
    space.low = low_;
    space.high = high_;
    if (given_.empty()) return;
    space.low = space.whole ? std::ceil(given_[0]) : given_[0];
    space.high = space.whole ? std::floor(given_[1]) : given_[1];
  }

 private:
  static bool AllWhole(const Values& values) {
    return std::ranges::all_of(values, [](float value) { return value == std::floor(value); });
  }

  std::vector<double> given_;
  float low_ = std::numeric_limits<float>::max();
  float high_ = std::numeric_limits<float>::lowest();
  bool whole_ = true;
  Path seed_file_;  // The first that is not our own.
};

}  // namespace

LoadedSeeds LoadSeeds(const SeedSources& sources, const Space& space, const Messages& messages) {
  const auto read = [&](const SampleSource& source, size_t most, const TakeSamples& take) {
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
    take(std::move(samples), 1);
  };
  return {space, WalkSources(sources, messages, read, [](std::vector<Sample>&) {})};
}

LoadedSeeds LoadSeeds(const SeedSources& sources, const std::vector<Consumer>& consumers,
                      const InputSpec& spec, const Messages& messages) {
  // Samples are fitted as they come, so that large photographs do not pile up.
  std::optional<Framing> framing;
  size_t fitted = 0;
  size_t scaled = 0;
  Range range(spec);
  size_t held = 0;
  std::shared_ptr<SpillFile> spill_file;
  std::set<Path> folders;
  OtherSizes other_sizes;
  const auto fit = [&](std::vector<Sample>& samples) {
    if (!framing) framing.emplace(samples, consumers, spec);
    for (size_t next = fitted; next < samples.size(); ++next) {
      Sample& sample = samples[next];
      if (framing->IsOtherSize(sample)) {
        KeepOtherSize(sample, other_sizes);
        other_sizes.left_out += sample.kind == InputKind::kTensor ? 1 : 0;
        if (sample.kind == InputKind::kTensor) continue;
      }
      scaled += framing->Fit(sample) ? 1 : 0;
      if (sample.kind == InputKind::kTensor) range.Widen(sample);
      if (!sample.origin) held += kSampleBytes + (sample.values.size() * sizeof(float));
      if (sample.origin || held <= sources.memory || fitted < kSamplesThatDecide ||
          BeginsSource(sample, folders)) {
        if (fitted < next) samples[fitted] = std::move(sample);
        ++fitted;
        continue;
      }
      if (!spill_file) spill_file = std::make_shared<SpillFile>();
      samples[fitted - 1].spilled.push_back(spill_file->Put(sample.values, sample.name));
    }
    samples.resize(fitted);
  };
  bool told = false;  // A folder may hold thousands of archives that are all alike.
  const Messages once{.info = [&](const std::string& text) {
    if (!std::exchange(told, true)) messages.info(text);
  }};
  const auto read = [&](const SampleSource& source, size_t most, const TakeSamples& take) {
    ReadSamples(source, consumers, most, once, take);
  };
  std::vector<Sample> samples = WalkSources(sources, messages, read, [&](std::vector<Sample>& all) {
    if (all.size() >= kSamplesThatDecide) fit(all);
  });
  fit(samples);

  Space space{framing->kind(), framing->shape()};
  if (scaled > 0) {
    messages.info(fmt::format("{} seed(s) were scaled to {}; budgets are measured from the result.",
                              scaled, Describe(space.kind, space.shape)));
  }
  if (spill_file) {
    messages.info(fmt::format("the seeds take {} MB, so those past {} MB wait in {}.", held >> 20,
                              sources.memory >> 20, spill_file->folder().string()));
  }
  if (space.kind == InputKind::kTensor) {
    range.RefuseUnscaledPixels(space.shape, consumers);
    range.Settle(samples[0], consumers, space);
  }
  return {space, std::move(samples), std::move(other_sizes)};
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
  constexpr double kMostValues = 1 << 28;
  double values = 1;
  for (const int64_t size : space.shape) values *= std::max<int64_t>(size, 0);
  if (!(values >= 1 && values <= kMostValues)) {
    throw InputError("{} declares an input of {}, which is empty or too large.", consumer.spec.path,
                     Describe(space.shape));
  }
  Sample noise{space.kind, space.shape, space.whole, Values(space.size())};
  Rng rng(1);
  for (float& value : noise.values) value = std::round(rng.Uniform(space.low, space.high));
  return LoadedSeeds{space, {noise}};
}

}  // namespace dxp::inline seeds
