#include "harnesses/domains/sound/sound_domain.h"

#include <cmath>

#include "corpus/formats/codec.h"
#include "corpus/formats/origin.h"
#include "corpus/formats/sound.h"
#include "harnesses/domains/sound/sound_constraints.h"
#include "harnesses/models/api/input_fit.h"
#include "harnesses/models/runtimes/tokenizer.h"

namespace dxp::inline domains {
namespace {

constexpr int kUsualRate = 16000;

class SoundCodec : public Codec {
 public:
  // A `length` of -1 stands for any.
  SoundCodec(int rate, int64_t length) : rate_(rate), length_(length) {}

  std::vector<Record> Decode(std::string_view bytes, const Path& file, const std::string& name,
                             size_t /*most*/) const override {
    Sound sound = DecodeSound(bytes, file.string());
    if (!sound.origin.empty()) {
      if (sound.rate != rate_ || (length_ > 0 && std::ssize(sound.samples) != length_)) {
        throw InputError(
            "{} comes from a campaign with another sample rate or length: it has {} samples at {} "
            "Hz.",
            file.string(), sound.samples.size(), sound.rate);
      }
      Origin origin = DecodeOrigin(sound.origin, sound.samples.size(), file.string());
      return {{{std::move(sound.samples), std::move(origin)}, true}};
    }
    Values samples = Resample(sound, rate_);
    if (length_ > 0) samples.resize(length_);
    if (length_ < 0 && std::ssize(samples) < rate_ / 10)
      throw InputError("{} is shorter than a tenth of a second.", file.string());
    return {{Untouched(MakeRoot(std::move(samples), name))}};
  }

  std::string Encode(const Input& input) const override {
    return EncodeWav(
        {input.values, rate_, EncodeOrigin(input.origin, {.kind = InputKind::kSound})});
  }

  std::string extension() const override { return ".wav"; }

  std::vector<std::string> Changes(const Input& input) const override {
    if (input.values == input.origin.root->values) return {};
    return {DescribeSoundChange(input, rate_)};
  }

 private:
  int rate_;
  int64_t length_;
};

// The samples that the models fix, or -1.
int64_t LengthOf(const std::vector<Consumer>& consumers) {
  int64_t length = -1;
  for (const auto& [spec, port] : consumers) {
    const auto axes = port.shape | std::views::drop(port.shape.size() > 1 ? 1 : 0);
    const auto is_long = [](int64_t size) { return size != 1; };
    if (!port.shape.empty() && std::ranges::count_if(axes, is_long) != 1) {
      throw InputError(
          "the seeds are sounds, but {} takes {}, which is no waveform. Export it with the step "
          "that "
          "computes its features, or save those as NPY seeds.",
          spec.path, DescribeOneInput(port));
    }
    if (!port.shape.empty()) length = std::max(length, *std::ranges::find_if(axes, is_long));
  }
  return length;
}

std::vector<std::string> LettersOf(const HarnessSpec& spec, const ModelSpec& reference) {
  if (!spec.input.tokenizer.empty()) return Tokenizer(spec.input.tokenizer).tokens();
  const Json ids = ConfigBeside(reference, "vocab.json");
  std::vector<std::string> letters(ids.size());
  for (const auto& [letter, id] : ids.items()) {
    if (!id.is_number_unsigned() || id >= letters.size()) return {};
    letters[id] = letter;
  }
  return letters;
}

}  // namespace

std::unique_ptr<Constraint> MakeSoundConstraint(const std::string& name, const Space& space,
                                                std::optional<double> bound) {
  return name == "snr" ? MakeNoise(space, bound) : MakeGain(space, bound);
}

NamedDomain LoadSoundDomain(const HarnessSpec& spec, const std::vector<Consumer>& consumers) {
  const auto& [reference, port] = consumers[0];
  const Json config = ConfigBeside(reference, "preprocessor_config.json");
  const Json stated = config.value("sampling_rate", Json(kUsualRate));
  const double rate = spec.input.rate > 0  ? spec.input.rate
                      : stated.is_number() ? stated.get<double>()
                                           : 0;
  if (!(rate >= 1000 && rate <= 192'000))
    throw InputError("the sample rate of {} is {:g}. Give one from 1000 to 192000 as -sample_rate.",
                     reference.path, rate);
  const int64_t length = LengthOf(consumers);

  NamedDomain domain{.vocabulary = LettersOf(spec, reference)};
  domain.space = {.kind = InputKind::kSound,
                  .shape = {length > 0 ? length : static_cast<int64_t>(rate)},
                  .low = -kFullScale,
                  .high = kFullScale - 1,
                  .codec = std::make_shared<SoundCodec>(rate, length),
                  .varies = length < 0,
                  .rate = static_cast<int>(rate)};
  for (int64_t i = 0; i < domain.space.size(); ++i)
    domain.example.push_back(std::round(1000 * std::sin(i / 10.0)));
  const std::vector<std::string> both{"snr", "gain"};
  for (const std::string& name : ChosenConstraints(spec, both, both, "sounds"))
    domain.constraints.push_back(MakeSoundConstraint(name, domain.space, BoundOf(spec, name)));

  // Hugging Face's extractors normalise what they call `input_values`, unless their config says no.
  const bool normalizes = config.value("do_normalize", Json(port.name == "input_values")) == true;
  domain.prepare = [normalizes, whole = port.whole()](Preprocessing& steps) {
    steps.normalizes = normalizes && steps.mean.empty() && steps.std.empty();
    steps.scale = steps.scale.value_or(1) / (whole ? 1 : kFullScale);
  };
  return domain;
}

}  // namespace dxp::inline domains
