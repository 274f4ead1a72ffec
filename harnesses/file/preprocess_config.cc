#include "harnesses/file/preprocess_config.h"

#include "corpus/base/error.h"
#include "corpus/base/json.h"
#include "corpus/base/text.h"

namespace dxp::inline harness_file {
namespace {

// The message goes on from the file's name.
using Problem = std::invalid_argument;

int64_t Side(double size) {
  constexpr double kLongest = 16384;
  if (!(size >= 1 && size <= kLongest)) throw Problem(fmt::format("has a side of {} pixels", size));
  return static_cast<int64_t>(size);
}

// A number stands for a square.
Shape SizeOf(const Json& size) {
  if (size.is_number()) return {Side(size), Side(size)};
  if (size.is_array() && size.size() == 2) return {Side(size[0]), Side(size[1])};
  return {Side(size.at("height")), Side(size.at("width"))};
}

std::vector<double> NumbersOf(const Json& numbers) {
  return numbers.is_array() ? numbers.get<std::vector<double>>()
                            : std::vector{numbers.get<double>()};
}

// Hugging Face writes null for what a processor does not use.
Json WithoutNulls(const Json& object) {
  Json kept = Json::object();
  for (const auto& [key, value] : object.items()) {
    if (!value.is_null()) kept[key] = value;
  }
  return kept;
}

Preprocessing ReadTimm(const Json& config) {
  const Json& input = config.at("input_size");
  Preprocessing steps{.crop = {Side(input.at(1)), Side(input.at(2))},
                      .mean = NumbersOf(config.at("mean")),
                      .std = NumbersOf(config.at("std"))};
  const double share = config.value("crop_pct", 0.875);
  for (const int64_t side : steps.crop) steps.resize.push_back(Side(side / share));
  const std::string name = Lower(config.value("interpolation", "bicubic"));
  const auto filter = std::ranges::find(kFilterNames, name);
  if (filter == kFilterNames.end())
    throw Problem("has the interpolation " + name + ", which we lack");
  steps.filter = static_cast<Filter>(filter - kFilterNames.begin());
  const std::string mode = Lower(config.value("crop_mode", "center"));
  steps.keeps_aspect = mode == "center";
  if (mode != "squash" && (mode != "center" || steps.crop[0] != steps.crop[1]))
    throw Problem("has the crop_mode " + mode + ", which we lack at that input_size");
  return steps;
}

void RefuseOtherSteps(const Json& config, const std::string& type) {
  constexpr std::string_view kSwitches[] = {"do_resize",      "do_center_crop",
                                            "do_rescale",     "do_normalize",
                                            "do_convert_rgb", "do_flip_channel_order"};
  constexpr std::string_view kLacking[] = {"include_top",       "rescale_offset",
                                           "size_divisor",      "max_size",
                                           "keep_aspect_ratio", "ensure_multiple_of"};
  for (const auto& [key, value] : config.items()) {
    const bool unknown = key.starts_with("do_") && std::ranges::count(kSwitches, key) == 0 &&
                         !key.ends_with("_labels") && !key.ends_with("_annotations");
    if ((unknown || std::ranges::count(kLacking, key) > 0) && value != false)
      throw Problem("has the step " + key + ", which we lack");
  }
  // These work out their sizes in code.
  if (type.starts_with("Levit") || type.starts_with("PoolFormer"))
    throw Problem("is for " + type + ", whose resizing we lack");
}

void ReadResize(const Json& config, const std::string& type, Preprocessing& steps) {
  const Json& given = config.at("size");
  const Json size = given.is_object() ? WithoutNulls(given) : given;
  const int filter = config.value("resample", static_cast<int>(Filter::kBilinear));
  if (filter < 0 || filter >= std::ssize(kFilterNames))
    throw Problem(fmt::format("has the filter {}, which we lack", filter));
  steps.filter = static_cast<Filter>(filter);
  if (size.contains("longest_edge")) throw Problem("limits the longest edge, which we cannot");

  // What a bare number means depends on the processor.
  const bool squashes = type.starts_with("DeiT") || type.starts_with("Beit");
  steps.keeps_aspect =
      size.contains("shortest_edge") ||
      (size.is_number() && (config.contains("crop_pct") || (!steps.crop.empty() && !squashes)));
  steps.resize = SizeOf(size.contains("shortest_edge") ? size["shortest_edge"] : size);
  if (!config.contains("crop_pct")) return;
  // ConvNeXt's processor, which ResNets use too, crops only below this size.
  constexpr int64_t kUncropped = 384;
  steps.keeps_aspect = steps.resize[0] < kUncropped;
  if (!steps.keeps_aspect) return;
  steps.crop = steps.resize;
  steps.resize = SizeOf(steps.crop[0] / config["crop_pct"].get<double>());
}

// The key `torchvision` is ours, for a transform that the Python package has restated.
Preprocessing ReadHuggingFace(const Json& config) {
  const std::string type =
      config.value("image_processor_type", config.value("feature_extractor_type", ""));
  RefuseOtherSteps(config, type);
  Preprocessing steps{.bgr = config.value("do_flip_channel_order", false),
                      .crop_rounds_down = !config.value("torchvision", false)};
  if (config.value("do_center_crop", false)) steps.crop = SizeOf(config.at("crop_size"));
  if (config.value("do_resize", true)) ReadResize(config, type, steps);
  if (!config.value("do_rescale", true)) {
    steps.scale = 1;
  } else if (config.value("rescale_factor", 1.0 / 255) != 1.0 / 255) {
    steps.scale = config["rescale_factor"];
  }
  if (config.value("do_normalize", config.contains("image_mean"))) {
    steps.mean = NumbersOf(config.at("image_mean"));
    steps.std = NumbersOf(config.at("image_std"));
  }
  return steps;
}

Preprocessing ReadSteps(const std::string& text) {
  constexpr int kDeepest = 32;
  const Json file = Json::parse(text, [](int depth, Json::parse_event_t, const Json&) {
    if (depth > kDeepest) throw Problem("is nested too deeply");
    return true;
  });
  const Json config = WithoutNulls(file.contains("pretrained_cfg") ? file["pretrained_cfg"] : file);
  if (config.contains("input_size")) return ReadTimm(config);
  if (config.contains("size") || config.contains("do_resize")) return ReadHuggingFace(config);
  throw Problem("is neither timm's config.json nor a preprocessor_config.json for images");
}

}  // namespace

void ReadPreprocessConfig(Path path, Preprocessing& steps) try {
  if (IsFolder(path))
    path /= Exists(path / "preprocessor_config.json") ? "preprocessor_config.json" : "config.json";
  Preprocessing read = ReadSteps(ReadText(path));
  if (read.scale == 0 || std::ranges::count(read.std, 0) > 0)
    throw Problem("has a scale or a deviation of 0");
  if (!read.crop.empty() && !read.resize.empty() &&
      (read.crop[0] > read.resize[0] || read.crop[1] > read.resize[1]))
    throw Problem("crops more than it has resized to");
  read.layout = steps.layout;
  read.file = path;
  steps = std::move(read);
} catch (const Problem& problem) {
  throw InputError("{} {}. Give the steps in a harness file instead.", path.string(),
                   FirstLine(problem.what()));
} catch (const Json::exception& error) {
  const std::string_view what = error.what();
  throw InputError("{} cannot be read as a preprocessing config: {}.", path.string(),
                   FirstLine(what.substr(what.find(' ') + 1)));
}

}  // namespace dxp::inline harness_file
