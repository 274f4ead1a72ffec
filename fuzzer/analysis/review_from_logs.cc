#include "fuzzer/analysis/review_from_logs.h"

#include <cmath>
#include <set>

#include "corpus/base/text.h"
#include "corpus/formats/origin.h"
#include "corpus/formats/sound.h"
#include "fuzzer/analysis/causes.h"
#include "fuzzer/state/relative_paths.h"
#include "fuzzer/state/replay_command.h"
#include "harnesses/domains/text/text_domain.h"

namespace dxp::analysis {
namespace {

// One finding as its log line and its file tell it, with no model or harness at hand.

struct Opened {
  Input input;
  Space space;
};

std::vector<Reply> RepliesOf(const Json& fields, size_t models) {
  std::vector<Reply> replies(models);
  for (size_t model = 0; model < models; ++model) {
    replies[model].label = fields.at("labels").at(model);
    if (!fields.contains("outputs")) continue;
    for (const Json& output : fields["outputs"].at(model)) {
      replies[model].outputs.push_back(output.is_null() ? NAN : output.get<float>());
    }
  }
  return replies;
}

// `flags` go into the replay command. Throws an InputError if a field has the wrong type.
Case CaseOf(const state::Logged& logged, size_t models, const std::vector<std::string>& flags) {
  const Json& fields = logged.line.fields;
  std::vector<std::string> words = {"dxp-fuzz", logged.file.string()};
  words.insert(words.end(), flags.begin(), flags.end());
  std::ranges::transform(words, words.begin(), ShellWord);
  try {
    Case one{.file = logged.file,
             .kind = fields.at("kind"),
             .bucket = logged.line.bucket,
             .seed = fields.at("seed"),
             .seed_hash = logged.line.seed,
             .seed_label = fields.at("seed_label"),
             .constraint = fields.at("constraint"),
             .margin = logged.line.margin,
             .replies = RepliesOf(fields, models),
             .cells = fields.value("changes", std::vector<std::string>()),
             .distance = logged.line.untouched ? 0 : NAN,
             .replay = fmt::to_string(fmt::join(words, " "))};
    if (const Json truth = fields.value("true_label", Json()); truth.is_number_integer())
      one.true_label = truth.get<int>();
    const std::string extension = logged.file.extension();
    if (fields.contains("text")) {
      one.change = Count(std::exchange(one.cells, {}).size(), "edit");
      const auto input =
          Exists(one.file) ? ReadTextArtifact(ReadFile(one.file), one.file) : std::nullopt;
      one.passages =
          input ? PassagesOf(*input) : std::vector<Passage>{{fields["text"], fields["text"]}};
    } else if (extension == ".wav" || extension == ".npz") {
      one.change = fmt::to_string(fmt::join(std::exchange(one.cells, {}), "; "));
    }
    if (!one.cells.empty()) one.change = Count(one.cells.size(), "feature") + " changed";
    for (size_t model = 0; fields.contains("answers") && model < one.replies.size(); ++model)
      one.replies[model].words = fields["answers"].at(model);
    return one;
  } catch (const Json::exception&) {
    throw InputError("the log's line for {} is no finding of these models. Mend or remove it.",
                     logged.file.string());
  }
}

// Reads an image or a tensor with its seed. Throws an InputError.
Opened OpenArtifact(const Path& file) {
  Decoded decoded = Decode(ReadFile(file), file.string());
  if (!decoded.origin) throw InputError("{} does not carry its seed.", file.string());
  NpyArray& array = decoded.blocks[0].array;
  const bool image = decoded.blocks[0].content == Block::Content::kImage;
  return {{std::move(array.values), std::move(*decoded.origin)},
          {.kind = image ? InputKind::kImage : InputKind::kTensor,
           .shape = array.shape,
           .whole = image}};
}

void OpenSounds(Review& review) {
  review.open = [](const Case& one) {
    Sound sound = DecodeSound(ReadFile(one.file), one.file.string());
    Origin origin = DecodeOrigin(sound.origin, sound.samples.size(), one.file.string());
    return Input{std::move(sound.samples), std::move(origin)};
  };
  for (const Case& one : review.cases) {
    if (review.space.rate == 0 && Exists(one.file))
      review.space.rate = DecodeSound(ReadFile(one.file), one.file.string()).rate;
  }
}

// Sets `change` and `distance`.
void Measure(const Opened& opened, Case& one) {
  const Values& values = opened.input.values;
  const Values& seed = opened.input.origin.root->values;
  const bool image = opened.space.kind == InputKind::kImage;
  const size_t channels = image ? opened.space.shape[2] : 1;
  size_t changed = 0;
  float largest = 0;
  one.distance = 0;
  for (size_t place = 0; place < values.size(); place += channels) {
    float change = 0;
    for (size_t i = place; i < place + channels; ++i) {
      one.distance += std::abs(values[i] - seed[i]);
      change = std::max(change, std::abs(values[i] - seed[i]));
    }
    changed += change > 0 ? 1 : 0;
    largest = std::max(largest, change);
  }
  if (changed == 0) return;
  one.change =
      fmt::format("{} by up to {:.3g}", Count(changed, image ? "pixel" : "value"), largest);
}

// A bucket in place of a cause, where there are only logs.

std::string ClassName(int label, const Review& review) {
  return label >= 0 && label < review.class_names.size() ? review.class_names[label]
                                                         : std::to_string(label);
}

std::string TitleOf(const Case& one, const Review& review) {
  const bool sided = review.oracle == "regression" || review.oracle == "steering";
  std::vector<std::string> answers;
  for (size_t model = 0; model < review.models.size(); ++model) {
    const std::string& name = review.models[model];
    const int label = one.replies[model].label;
    if (label == kNoLabel) {
      answers.push_back(name + (one.kind == "error" ? " fails" : " gives NaN or Inf"));
    } else if (review.has_classes) {
      answers.push_back(name + " says " + ClassName(label, review));
    } else if (sided && !std::isinf(one.margin)) {
      answers.push_back(name + (label == 1 ? " goes up" : " goes down"));
    }
  }
  if (answers.empty()) answers.emplace_back("the outputs lie apart");
  const std::string seeds = one.kind == "seed" ? "Untouched seeds"
                            : review.has_classes
                                ? "Seeds of class " + ClassName(one.seed_label, review)
                                : "Changed seeds";
  return fmt::format("{}: {}", seeds, fmt::join(answers, ", "));
}

std::vector<std::string> ExplanationOf(const Json& fields) {
  if (const Json node = fields.value("node", Json()); node.is_string()) {
    return {fmt::format("The first bad node is {}.", node.get<std::string>())};
  }
  if (const Json error = fields.value("error", Json()); error.is_string()) {
    return {"The runtime says: " + state::WithRelativePaths(error.get<std::string>())};
  }
  return {};
}

// Words for the bucket whose worst finding is `one`, with these `fields` in the log.
Cause BucketOf(const Case& one, const Json& fields, const Review& review) {
  return {.title = TitleOf(one, review),
          .explanation = ExplanationOf(fields),
          .buckets = 1,
          .margin = one.margin};
}

// Sets `seeds` and `distance` from its cases.
void SumUp(Cause& bucket, const Review& review) {
  std::set<uint64_t> seeds;
  std::vector<double> distances;
  for (const size_t place : bucket.cases) {
    const Case& one = review.cases[place];
    seeds.insert(one.seed_hash);
    if (!std::isnan(one.distance)) distances.push_back(one.distance);
  }
  std::ranges::sort(distances);
  bucket.seeds = seeds.size();
  bucket.distance = distances.empty() ? NAN : distances[distances.size() / 2];
}

// Distances need every file decoded, which for photos stops at about 1,800 of them.
constexpr int64_t kMostMeasuredValues = int64_t{1} << 28;

// The flags that a line records. It lacks the harness file and the features file.
std::vector<std::string> FlagsOf(const Json& fields, const Review& review) {
  std::vector<std::string> sources;
  for (const Json& model : fields.at("models")) sources.push_back(model.at("source"));
  std::vector flags{fmt::format("-models={}", fmt::join(sources, ","))};
  if (review.oracle != "top1") {
    const bool top_k = review.oracle.starts_with("top");
    flags.push_back(top_k ? "-top_k=" + review.oracle.substr(3) : "-oracle=" + review.oracle);
  }
  if (const Json least = fields.value("min_margin", Json()); least.is_number()) {
    const bool is_margin = review.has_classes || review.oracle == "boxes" ||
                           review.oracle == "tokens" || review.oracle == "ctc";
    flags.push_back((is_margin ? "-min_margin=" : "-tolerance=") + ToLine(least));
  }
  return flags;
}

// Takes the models, the oracle and the kind of input from a line, and returns its flags.
std::vector<std::string> ReadSetting(const state::Logged& logged, Review& review) try {
  const Json& fields = logged.line.fields;
  review.models.clear();
  for (const Json& model : fields.at("models")) review.models.push_back(model.at("name"));
  review.oracle = fields.at("oracle");
  const std::set<std::string> of_outputs = {"regression", "steering", "cosine", "relative", "nan"};
  review.has_positions = fields.contains("answers");
  review.has_classes =
      !fields.contains("outputs") && !review.has_positions && !of_outputs.contains(review.oracle);
  if (fields.contains("changes")) {
    const std::string extension = logged.file.extension();
    review.space.kind = fields.contains("text") ? InputKind::kText
                        : extension == ".txt"   ? InputKind::kSet
                        : extension == ".wav"   ? InputKind::kSound
                        : extension == ".npz"   ? InputKind::kArrays
                                                : InputKind::kTable;
  }
  return FlagsOf(fields, review);
} catch (const Json::exception&) {
  throw InputError("the log's line for {} names no models or oracle. Mend or remove it.",
                   logged.file.string());
}

void MeasureCases(Review& review) {
  review.open = [](const Case& one) { return OpenArtifact(one.file).input; };
  int64_t values = 0;
  size_t unmeasured = 0;
  std::vector<std::string> errors;
  for (Case& one : review.cases) {
    if (values > kMostMeasuredValues) {
      ++unmeasured;
      continue;
    }
    try {
      const Opened opened = OpenArtifact(one.file);
      if (values == 0) review.space = opened.space;
      values += opened.space.size();
      Measure(opened, one);
    } catch (const InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  if (unmeasured > 0) {
    review.notes.push_back(fmt::format(
        "To save time, the distance from the seed is not measured for the {} of least margin.",
        Count(unmeasured, "finding")));
  }
  if (!errors.empty()) {
    review.notes.push_back(fmt::format("{} could not be read. The first: {}",
                                       Count(errors.size(), "artifact"), errors[0]));
  }
}

std::string SummaryOf(const Review& review) {
  if (review.cases.empty()) return "The logs hold no findings.";
  return fmt::format("The logs hold {} in {}; finding their causes needs the models.",
                     Count(review.cases.size(), "finding"), Count(review.causes.size(), "bucket"));
}

}  // namespace

Review ReviewFromLogs(const std::string& prefix) {
  Review review{.artifact_prefix = prefix};
  review.from_logs = true;
  const std::optional<state::CampaignRecord> record = RecordOrNotes(prefix, review.notes);
  if (record) {
    review.models = record->models;
    review.class_names = record->class_names;
    review.noise = record->noise;
    review.verdicts = record->verdicts;
  } else if (state::Workdir(prefix).Logs().empty()) {
    throw InputError("there is no {}, so no campaign has saved findings there.",
                     state::Workdir(prefix).Log().string());
  }
  std::vector<state::Logged> lines = state::ReadLogs(state::Workdir(prefix));
  std::ranges::stable_sort(lines, {}, [](const state::Logged& logged) {
    return std::pair(logged.line.untouched, -logged.line.margin);
  });
  std::vector<std::string> flags;
  if (!lines.empty()) flags = ReadSetting(lines[0], review);
  if (record) {
    flags = record->flags;
  } else if (!lines.empty()) {
    review.notes.emplace_back(
        "The log does not name the campaign's -harness, -features and preprocessing flags. Add "
        "them to the replay commands.");
  }

  std::ranges::transform(review.models, review.models.begin(), state::WithRelativePaths);

  std::map<std::string, size_t> buckets;
  for (const state::Logged& logged : lines) {
    Case one = CaseOf(logged, review.models.size(), flags);
    const auto [known, is_new] = buckets.try_emplace(one.bucket, review.causes.size());
    if (is_new) review.causes.push_back(BucketOf(one, logged.line.fields, review));
    one.cause = known->second;
    review.causes[one.cause].cases.push_back(review.cases.size());
    review.cases.push_back(std::move(one));
  }
  if (review.space.kind == InputKind::kImage) MeasureCases(review);
  if (review.space.kind == InputKind::kSound) OpenSounds(review);
  for (Cause& cause : review.causes) {
    SumUp(cause, review);
    // Where a process died, the other models' answers are not known.
    if (!IsFatalBucket(review.cases[cause.cases[0]].bucket)) CountWrong(review, cause);
  }
  review.summary = SummaryOf(review);
  return review;
}

void AddFatalCauses(const config::HarnessConfig& settings, const std::vector<state::Logged>& fatal,
                    Review& review) {
  if (fatal.empty()) return;
  std::map<std::string, Cause> by_error;
  for (const state::Logged& logged : fatal) {
    Case one = CaseOf(logged, review.models.size(), state::VerdictFlags(settings));
    one.change = "it ends the process";
    Cause& cause = by_error[logged.line.fields.value("error", "")];
    const auto failed = std::ranges::find(one.replies, kNoLabel, &Reply::label);
    if (failed != one.replies.end()) cause.model = review.models[failed - one.replies.begin()];
    cause.cases.push_back(review.cases.size());
    review.cases.push_back(std::move(one));
  }
  for (auto& [error, cause] : by_error) {
    std::set<std::string> buckets;
    for (const size_t i : cause.cases) buckets.insert(review.cases[i].bucket);
    cause.title = state::WithRelativePaths(error);
    cause.explanation = {"This is from the log. The inputs are not run again, except by a replay."};
    cause.buckets = buckets.size();
    cause.margin = INFINITY;
    SumUp(cause, review);
    review.causes.insert(review.causes.begin(), std::move(cause));
  }
  for (size_t place = 0; place < review.causes.size(); ++place) {
    for (const size_t i : review.causes[place].cases) review.cases[i].cause = place;
  }
  review.summary = fmt::format("{} with {}; the worst: {}.", Count(review.cases.size(), "finding"),
                               Count(review.causes.size(), "cause"), review.causes[0].title);
}

std::optional<state::CampaignRecord> RecordOrNotes(const std::string& prefix,
                                                   std::vector<std::string>& notes) {
  const auto note = [&](const std::string& message) {
    if (std::ranges::count(notes, message) == 0) notes.push_back(message);
  };
  try {
    return state::ReadCampaignRecord(state::Workdir(prefix), {.warning = note});
  } catch (const InputError& error) {
    note(error.what());
    return std::nullopt;
  }
}

}  // namespace dxp::analysis
