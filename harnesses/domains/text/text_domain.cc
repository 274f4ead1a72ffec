#include "harnesses/domains/text/text_domain.h"

#include "corpus/base/text.h"
#include "corpus/formats/codec.h"
#include "corpus/formats/csv.h"
#include "harnesses/domains/text/edit_constraint.h"
#include "harnesses/domains/text/text_files.h"
#include "harnesses/models/runtimes/tokenizer.h"

namespace dxp::inline domains {
namespace {

constexpr std::string_view kOriginMark = "\n# dxp_origin ";
constexpr int kVersion = 1;
constexpr int kUsualEdits = 3;
constexpr int kMostEdits = 100;
constexpr int64_t kUsualLongest = 512;

// The lengths that the models take, in tokens.
struct Lengths {
  int64_t fixed = -1;
  int64_t longest = kUsualLongest;
};

class TextCodec : public Codec {
 public:
  TextCodec(std::unique_ptr<Tokenizer> tokenizer, Lengths lengths)
      : tokenizer_(std::move(tokenizer)), lengths_(lengths) {}

  std::vector<Record> Decode(std::string_view bytes, const Path& file, const std::string& name,
                             size_t most) const override {
    if (std::optional<Input> input = ReadTextArtifact(bytes, file)) {
      Check({TextOf(input->values), file.string() + ":1"});
      Check({TextOf(input->origin.root->values), file.string() + ":2"});
      return {{std::move(*input), true}};
    }
    const std::vector<Line> lines =
        ReadTexts(TableText(bytes, file.string()), file, std::max<size_t>(most, 2));
    std::vector<Record> records;
    for (const Line& line : lines | std::views::take(std::min(most, lines.size()))) {
      Check(line);
      records.push_back({Untouched(
          MakeRoot(ValuesOfText(line.text),
                   lines.size() == 1 ? name : fmt::format("{}#{}", name, records.size())))});
    }
    return records;
  }

  std::string Encode(const Input& input) const override {
    const auto& [root, rule] = input.origin;
    const Json origin = {{"version", kVersion},          {"root", root->name},
                         {"text", TextOf(root->values)}, {"constraint", rule.constraint},
                         {"bounds", rule.bounds},        {"parameters", rule.parameters}};
    return fmt::format("{}{}{}\n", TextOf(input.values), kOriginMark, ToLine(origin));
  }

  std::string extension() const override { return ".txt"; }

  std::vector<std::string> Changes(const Input& input) const override {
    std::vector<std::string> changes;
    for (const auto& [before, after] : PassagesOf(input)) {
      if (before != after) changes.push_back(fmt::format("{:?} → {:?}", before, after));
    }
    return changes;
  }

  // The ids and their mask, after their two lengths unless the models fix those.
  Values Expand(std::span<const float> values) const override {
    Values row = tokenizer_->Ids(TextOf(values));
    const size_t count = row.size();
    const size_t length = lengths_.fixed > 0 ? lengths_.fixed : count;
    row.resize(length, tokenizer_->padding());
    row.insert(row.end(), count, 1);
    row.resize(2 * length, 0);
    if (lengths_.fixed < 0) row.insert(row.begin(), 2, length);
    return row;
  }

  bool Fits(const Values& text) const {
    const auto count = std::ssize(tokenizer_->Ids(TextOf(text)));
    return count > 0 && count <= lengths_.longest;
  }

 private:
  void Check(const Line& line) const {
    constexpr size_t kMostBytesOfToken = 200;
    const bool huge = line.text.size() > kMostBytesOfToken * lengths_.longest;
    const auto count = huge ? 0 : std::ssize(tokenizer_->Ids(line.text));
    if (huge || count > lengths_.longest) {
      throw InputError(
          "{}: the text is too long. It has {}, and the models take {} tokens. Shorten it.",
          line.where, huge ? Count(line.text.size(), "byte") : Count(count, "token"),
          lengths_.longest);
    }
    if (count == 0) throw InputError("{}: the text is empty to the tokenizer.", line.where);
  }

  std::unique_ptr<Tokenizer> tokenizer_;
  Lengths lengths_;
};

// A model's table may have a few spare rows, to make its size a round number.
void CheckVocabulary(const Tokenizer& tokenizer, const std::string& source, const Consumer& model) {
  const int64_t rows = model.port.vocabulary;
  const auto tokens = std::ssize(tokenizer.tokens());
  if (!model.port.whole() && !model.port.token_ids && !model.port.shape.empty()) {
    throw InputError("{} takes {} as `{}`, and no token ids. Leave -tokenizer out.",
                     model.spec.path, model.port.type, model.port.name);
  }
  if (rows == 0 || (tokens <= rows && rows - tokens <= std::max<int64_t>(64, rows / 40))) return;
  throw InputError(
      "the tokenizer {} does not fit {}: it has {}, and the model has {}. Name the model's own.",
      source, model.spec.path, Count(tokens, "token"), Grouped(rows));
}

std::string SourceOfTokenizer(const HarnessSpec& spec, const ModelSpec& reference) {
  if (!spec.input.tokenizer.empty()) return spec.input.tokenizer;
  const Path beside = FileBeside(reference, "tokenizer.json");
  if (!beside.empty()) return beside;
  throw InputError(
      "the seeds are texts, so {} needs its tokenizer: -tokenizer=FOLDER, or its name on the "
      "Hugging Face Hub.",
      reference.path);
}

}  // namespace

std::optional<Input> ReadTextArtifact(std::string_view bytes, const Path& file) {
  const std::string text = TableText(bytes, file.string());
  const size_t end = text.find('\n');
  if (end == std::string::npos || !std::string_view(text).substr(end).starts_with(kOriginMark))
    return std::nullopt;
  try {
    const Json origin = Json::parse(text.substr(end + kOriginMark.size()));
    if (origin.at("version") != kVersion) {
      throw InputError("{} has an origin of version {}. Use a later dxp-fuzz.", file.string(),
                       ToLine(origin["version"]));
    }
    return Input{ValuesOfText(text.substr(0, end)),
                 {MakeRoot(ValuesOfText(origin.at("text").get<std::string>()), origin.at("root")),
                  {origin.at("constraint"), origin.at("bounds"), origin.at("parameters")}}};
  } catch (const Json::exception&) {
    throw InputError("{}:2 is a damaged origin. Without that line, the text is a new seed.",
                     file.string());
  }
}

std::unique_ptr<Region> RegionOfEdits(const Input& input) {
  const auto& [root, rule] = input.origin;
  const auto bound = rule.bounds.find("max_edits");
  const double most =
      bound == rule.bounds.end() ? kUsualEdits : std::clamp<double>(bound->second, 1, kMostEdits);
  return MakeEdits(most, std::nullopt, [](const Values&) { return true; })
      ->Open(root, rule.parameters);
}

NamedDomain LoadTextDomain(const HarnessSpec& spec, const std::vector<Consumer>& consumers) {
  ChosenConstraints(spec, {}, {std::string(kEdits)}, "texts");
  const double most = BoundOf(spec, "max_edits").value_or(kUsualEdits);
  if (most < 1 || most > kMostEdits)
    throw InputError("-max_edits must be from 1 to {}.", kMostEdits);
  Lexicon lexicon{spec.input.synonyms.empty() ? Synonyms() : ReadSynonyms(spec.input.synonyms)};
  const std::string source = SourceOfTokenizer(spec, consumers[0].spec);
  auto tokenizer = std::make_unique<Tokenizer>(source);

  // A word that is common enough to be one token marks its start with a space or U+2581, or not at
  // all.
  for (const std::string& token : tokenizer->tokens())
    lexicon.words.insert(Lower(Trim(token.starts_with("\u2581") ? token.substr(3) : token)));

  Lengths lengths{.longest = tokenizer->longest() > 0 ? tokenizer->longest() : kUsualLongest};
  for (const Consumer& model : consumers) {
    CheckVocabulary(*tokenizer, source, model);
    const int64_t length = model.port.shape.empty() ? -1 : model.port.shape.back();
    if (length > 0 && lengths.fixed > 0 && length != lengths.fixed) {
      throw InputError("{} takes {} tokens, but another model takes {}. Export them alike.",
                       model.spec.path, length, lengths.fixed);
    }
    if (length > 0) lengths = {length, length};
  }

  NamedDomain domain{.example = ValuesOfText("This is an example."),
                     .vocabulary = tokenizer->tokens()};
  const auto codec = std::make_shared<TextCodec>(std::move(tokenizer), lengths);
  const Shape shape{1, lengths.fixed};
  domain.space = {.kind = InputKind::kText,
                  .shape = {std::ssize(domain.example)},
                  .codec = codec,
                  .fields = {{"input_ids", shape, "int64"}, {"attention_mask", shape, "int64"}},
                  .varies = lengths.fixed < 0};
  domain.constraints.push_back(MakeEdits(
      most, std::move(lexicon), [codec](const Values& text) { return codec->Fits(text); }));
  return domain;
}

}  // namespace dxp::inline domains
