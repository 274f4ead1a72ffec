#include "harnesses/file/template.h"

#include <fmt/ranges.h>

#include "corpus/base/json.h"
#include "harnesses/domains/table/table_domain.h"
#include "harnesses/models/api/input_fit.h"
#include "harnesses/outputs.h"

namespace dxp::inline harness_file {
namespace {

// One setting: live if the user has given it, else commented out with an example. JSON's strings,
// numbers and lists are valid TOML.
template <typename T>
std::string Line(const std::string& key, bool given, const T& value, const Json& example,
                 const std::string& comment) {
  const std::string setting =
      fmt::format("{}{} = {}", given ? "" : "# ", key, ToLine(given ? Json(value) : example));
  return fmt::format("{:<34} # {}\n", setting, comment);
}

template <typename T>
std::string Line(const std::string& key, const T& value, const Json& example,
                 const std::string& comment) {
  return Line(key, !value.empty(), value, example, comment);
}

std::string ImageLines(const Inspection& model, const Path& folder) {
  const Preprocessing& steps = model.spec.preprocessing;
  const std::optional<ImagePort> port = AsImagePort(model.declared, steps.layout);
  const Shape size = port && port->height > 0 ? Shape{port->height, port->width} : Shape{224, 224};
  const char* layout = !port || port->channels_first ? "nchw" : "nhwc";
  const std::string config =
      steps.file.empty() ? "" : std::filesystem::proximate(steps.file, folder).string();
  return Line("preprocess", config, "config.json", "From timm or Hugging Face.") +
         Line("resize", steps.keeps_aspect ? Shape() : steps.resize, size,
              "Height and width, for this model alone.") +
         Line("filter", steps.filter.has_value(),
              kFilterNames[static_cast<size_t>(steps.filter.value_or(Filter::kBilinear))],
              "bilinear", "Or bicubic, lanczos or nearest.") +
         Line("crop", steps.crop, size, "The centre, after resizing.") +
         Line("channels", steps.bgr, "bgr", "rgb", "Or \"bgr\".") +
         Line("layout", steps.layout != Layout::kAuto,
              steps.layout == Layout::kChannelsLast ? "nhwc" : "nchw", layout,
              R"("nchw" or "nhwc"; told from the shape if left out.)");
}

Json Nested(const FixedInput& input, size_t depth, size_t& next) {
  if (depth == input.shape.size()) return input.values[next++];
  Json list = Json::array();
  for (int64_t i = 0; i < input.shape[depth]; ++i) list.push_back(Nested(input, depth + 1, next));
  return list;
}

template <typename Map, typename Render>
std::string InlineTable(const std::string& key, const Map& map, const Render& render,
                        const std::string& example, const std::string& comment) {
  std::vector<std::string> pairs;
  pairs.reserve(map.size());
  for (const auto& [name, value] : map)
    pairs.push_back(ToLine(name) + " = " + ToLine(render(value)));
  const std::string setting = map.empty()
                                  ? fmt::format("# {} = {{ {} }}", key, example)
                                  : fmt::format("{} = {{ {} }}", key, fmt::join(pairs, ", "));
  return fmt::format("{:<34} # {}\n", setting, comment);
}

std::string ArrayLines(const HarnessSpec& spec) {
  std::string text =
      Line("size", spec.input.size, {224, 224}, "Image seeds are scaled and cropped to this.") +
      Line("range", spec.input.range, {0, 1}, "A tensor's least and largest value.") +
      Line("constraint", spec.constraints, ConstraintNames(), "What may change.");
  if (!spec.bounds.contains("linf")) text += Line("linf", false, 0, 8, "In the input's own units.");
  return text;
}

std::string Relative(const std::string& path, const Path& folder) {
  return Exists(path) ? std::filesystem::proximate(path, folder).string() : path;
}

std::string BoundLine(const HarnessSpec& spec, const std::string& name, int example,
                      const std::string& comment) {
  return spec.bounds.contains(name) ? "" : Line(name, false, 0, example, comment);
}

std::string TextLines(const HarnessSpec& spec, const Path& folder) {
  return Line("tokenizer", Relative(spec.input.tokenizer, folder), "tokenizer/",
              "A folder, or a name on the Hub.") +
         Line("synonyms", Relative(spec.input.synonyms, folder), "synonyms.txt",
              "A group of words on each line.") +
         BoundLine(spec, "max_edits", 3, "For each text.");
}

std::string SoundLines(const HarnessSpec& spec, const Path& folder) {
  return Line("tokenizer", Relative(spec.input.tokenizer, folder), "tokenizer/",
              "For the letters of a transcript.") +
         Line("sample_rate", spec.input.rate > 0, spec.input.rate, 16000, "What the models take.") +
         Line("constraint", spec.constraints, {"snr", "gain"}, "What may change.") +
         BoundLine(spec, "snr", 30, "In decibels.") + BoundLine(spec, "gain", 6, "In decibels.");
}

std::string FeatureLines(const HarnessSpec& spec, bool table, const Path& folder) {
  std::string text = Line("kind", spec.input.kind, table ? "table" : "set",
                          "Told from the features if left out.") +
                     Line("features", Relative(spec.input.features, folder), "features.csv",
                          "The names of the input's values, in the models' order.");
  if (!table) {
    text += Line("addable", spec.input.addable, Json::array({"*"}),
                 "Patterns of the names that may be added.");
    return text + BoundLine(spec, "max_added", 20, "For each seed.");
  }
  text += Line("constraint", spec.constraints, "columns", "Or \"protected\".");
  return text + BoundLine(spec, "max_change", 2, "For each cell, in standard deviations.") +
         BoundLine(spec, "max_total_change", 10, "For all cells of a row together.") +
         BoundLine(spec, "max_columns", 3, "How many cells of a row may change.");
}

std::string ModelSection(const Inspection& model, const Path& folder) {
  const ModelSpec& spec = model.spec;
  const Preprocessing& steps = spec.preprocessing;
  const bool image = !model.space || model.space->kind == InputKind::kImage;
  const bool table = model.space && model.space->kind == InputKind::kTable;
  const bool colour = image && (!model.space || model.space->shape[2] == 3);
  const std::string path =
      IsCommand(spec.path) ? spec.path : std::filesystem::proximate(spec.path, folder).string();
  std::string text = fmt::format("\n[[model]]\npath = {}\n", ToLine(path));
  const auto gives = [](const ModelInfo& info) {
    return info.positions().oracle().empty() ? fmt::format("{} scores", info.classes)
                                             : DescribeContent(info.all_outputs[info.main_output]);
  };
  text += model.info ? fmt::format("# It is fed {}, and gives {}.\n", FirstLine(model.info->input),
                                   gives(*model.info))
                     : fmt::format("# It did not run: {}\n", model.problem);
  if (image) text += ImageLines(model, folder);
  text += Line("scale", steps.scale.has_value(), steps.scale.value_or(1),
               image && !model.declared.whole() ? Json("1/255") : Json(1),
               "The model sees (value * scale - mean) / std.");
  text += Line("mean", steps.mean, colour ? Json{0.485, 0.456, 0.406} : Json(0),
               table ? "One number, or one for each value; replaces the features file's."
                     : "One number, or one for each channel.");
  text += Line("std", steps.std, colour ? Json{0.229, 0.224, 0.225} : Json(1), "Likewise.");
  text += Line("input", spec.input, model.declared.name, "The input that is fuzzed.");
  text += Line("output", spec.output, 0, "The one output to compare, by name or index.");
  text += Line(
      "output_kind", spec.output_kind != OutputKind::kAuto,
      spec.output_kind == OutputKind::kLogits ? "logits" : "probabilities",
      model.info && model.info->outputs == OutputKind::kProbabilities ? "probabilities" : "logits",
      "Read from the graph if left out.");
  const bool layered = model.info && !model.info->layers.empty();
  text += Line("layers", spec.layers, Json::array({layered ? model.info->layers[0].name : "*"}),
               "Patterns of the layers that count; see -inspect=1.");
  const auto nested = [](const FixedInput& input) {
    size_t next = 0;
    return Nested(input, 0, next);
  };
  text +=
      InlineTable("fixed", spec.fixed_inputs, nested, "mask = 1", "Values of the other inputs.");
  return text + InlineTable("options", spec.options, std::identity(), "opt = \"none\"",
                            "For the model's runtime.");
}

}  // namespace

std::string HarnessTemplate(const HarnessSpec& spec, const std::vector<Inspection>& models,
                            const Path& folder) {
  std::string text =
      "# A harness file for dxp-fuzz: dxp-fuzz CORPUS SEEDS -harness=THIS_FILE\n"
      "# Paths are relative to this file. Lines that start with # show what can be set.\n"
      "version = 1\n";
  text += Line("classes", spec.class_names, "classes.txt", "A file with a name a line, or a list.");
  const OracleSpec& oracle = spec.oracle;
  text += Line("oracle", !oracle.is_open(), oracle.name, oracle.name,
               "What is a finding; -help lists the choices.");
  text += Line("tolerance", oracle.tolerance.has_value(), oracle.tolerance.value_or(0), 0.1,
               "For oracles that compare outputs.");
  text += Line("confidence", oracle.confidence.has_value(), oracle.confidence.value_or(0), 0.5,
               "For the oracles boxes and mask.");
  text += Line("top_k", oracle.top_k != OracleSpec().top_k, oracle.top_k, oracle.top_k,
               "For the oracle topk.");
  text += "\n[input]\n";
  const Path base = folder.empty() ? "." : folder;
  const InputKind kind = models[0].space ? models[0].space->kind : InputKind::kImage;
  text += kind == InputKind::kText    ? TextLines(spec, base)
          : kind == InputKind::kSound ? SoundLines(spec, base)
          : kind == InputKind::kTable || kind == InputKind::kSet
              ? FeatureLines(spec, kind == InputKind::kTable, base)
              : ArrayLines(spec);
  for (const auto& [name, bound] : spec.bounds) text += fmt::format("{} = {}\n", name, bound);
  for (const Inspection& model : models) text += ModelSection(model, base);
  return text;
}

}  // namespace dxp::inline harness_file
