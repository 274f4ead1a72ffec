// Two CTC models disagree if they give different transcripts, and each prefers its own by the
// margin: its best path beats the best path that spells the other's. So frames that only shift a
// letter in time play no part. A model's label is the first model with its transcript.

#include "corpus/base/text.h"
#include "harnesses/oracles/built_in.h"
#include "harnesses/oracles/sequence.h"

namespace dxp::inline oracles {
namespace {

using Letters = std::vector<int>;

class Transcript : public Oracle {
 public:
  explicit Transcript(OracleSpec spec) : spec_(std::move(spec)), blank_(spec_.positions.blank) {}

  Reads reads() const override { return Reads::kOutputs; }

  std::string Describe() const override {
    return fmt::format("two models give different transcripts, each by a margin of {}",
                       spec_.min_margin);
  }

  float min_margin() const override { return spec_.min_margin; }

  std::vector<std::string> Answers(const Matrix& scores) const override {
    std::vector<std::string> answers;
    for (const Sequence& model : SequencesOf(scores, spec_.positions))
      answers.push_back(fmt::format("{:?}", Spell(Decode(model))));
    return answers;
  }

  // Lowers the first model's lead at the few frames where a flip would change its transcript first.
  Pressure Press(const Matrix& scores, const Reference& seed) const override {
    constexpr size_t kFrames = 3;
    const Sequence model(scores[0], spec_.positions);
    const Letters letters = Decode(model);
    std::vector<Sequence::Step> weakest = model.steps();
    std::ranges::stable_sort(weakest, {},
                             [&](const auto& step) { return model.Lead(step, step.second); });
    Pressure pressure{-INFINITY, Matrix(scores.rows(), scores.columns)};
    size_t pushed = 0;
    for (const Sequence::Step& step : weakest) {
      if (pushed == kFrames) break;
      if (Spell(Decode(model, &step)) == Spell(letters)) continue;
      pressure.nearness = std::max(pressure.nearness, -model.Lead(step, step.second));
      pressure.slopes[0][model.Place(step.position, step.best)] = -1;
      pressure.slopes[0][model.Place(step.position, step.second)] = 1;
      ++pushed;
    }
    const Verdict verdict = Compare(scores, seed);
    if (verdict.kind != Verdict::Kind::kAgreement) pressure.nearness = verdict.margin;
    pressure.nearness = std::max(pressure.nearness, -100.0F) - spec_.min_margin;
    return pressure;
  }

 private:
  // At the frame `flipped`, the second best letter is taken.
  Letters Decode(const Sequence& model, const Sequence::Step* flipped = nullptr) const {
    Letters letters;
    int last = blank_;
    for (const Sequence::Step& step : model.steps()) {
      const int letter =
          flipped != nullptr && flipped->position == step.position ? step.second : step.best;
      if (letter != last && letter != blank_) letters.push_back(letter);
      last = letter;
    }
    return letters;
  }

  // Words end at "|" in wav2vec2's vocabularies, and begin at U+2581 in SentencePiece's.
  std::string Spell(const Letters& letters) const {
    constexpr std::string_view kWordStart = "\u2581";
    std::string text;
    for (const int letter : letters) {
      std::string name = NameIn(spec_, letter);
      const bool starts = name.starts_with(kWordStart);
      const bool parts = name == "|" || name == " ";
      if ((spec_.names.empty() || starts || parts) && !text.ends_with(' ')) text += ' ';
      if (!parts) text += name.substr(starts ? kWordStart.size() : 0);
    }
    return std::string(Trim(text));
  }

  // How far the best path that spells these letters falls behind the model's own (Viterbi).
  float Regret(const Sequence& model, const Letters& letters) const {
    // Even states are the blanks around the letters.
    std::vector<float> costs((2 * letters.size()) + 1, INFINITY);
    costs[0] = 0;
    for (const Sequence::Step& step : model.steps()) {
      for (size_t state = costs.size(); state-- > 0;) {
        const bool is_letter = state % 2 == 1;
        float before = state > 0 ? std::min(costs[state], costs[state - 1]) : costs[state];
        if (is_letter && state > 1 && letters[state / 2] != letters[(state / 2) - 1])
          before = std::min(before, costs[state - 2]);
        costs[state] = before + model.Lead(step, is_letter ? letters[state / 2] : blank_);
      }
    }
    return std::min({costs.back(), costs[costs.size() - (letters.empty() ? 1 : 2)], 1e6F});
  }

  Verdict Compare(const Matrix& scores, const Reference& /*seed*/) const override {
    const std::vector<Sequence> models = SequencesOf(scores, spec_.positions);
    std::vector<Letters> letters;
    std::vector<std::string> texts;
    Verdict verdict;
    for (size_t second = 0; second < models.size(); ++second) {
      texts.push_back(Spell(letters.emplace_back(Decode(models[second]))));
      verdict.labels.push_back(std::ranges::find(texts, texts.back()) - texts.begin());
      for (size_t first = 0; first < second; ++first) {
        if (texts[first] == texts[second]) continue;
        verdict.kind = Verdict::Kind::kTie;
        verdict.margin = std::max(verdict.margin, std::min(Regret(models[first], letters[second]),
                                                           Regret(models[second], letters[first])));
      }
    }
    if (Reaches(verdict.margin, spec_.min_margin)) verdict.kind = Verdict::Kind::kDisagreement;
    return verdict;
  }

  OracleSpec spec_;
  int blank_;
};

}  // namespace

std::unique_ptr<Oracle> MakeTranscript(const OracleSpec& spec) {
  return std::make_unique<Transcript>(spec);
}

}  // namespace dxp::inline oracles
