#include "fuzzer/html/logged_case.h"

#include <cmath>

#include "corpus/formats/formats.h"
#include "corpus/base/text.h"

namespace dxp {
namespace {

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

}  // namespace

Case CaseOf(const Logged& logged, size_t models, const std::vector<std::string>& flags) {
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
    if (!one.cells.empty()) one.change = Count(one.cells.size(), "feature") + " changed";
    return one;
  } catch (const Json::exception&) {
    throw InputError("the log's line for {} is no finding of these models. Mend or remove it.",
                     logged.file.string());
  }
}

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

}  // namespace dxp
