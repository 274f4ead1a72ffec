#include <absl/strings/escaping.h>
#include <zlib.h>

#include "corpus/formats/gzip.h"
#include "corpus/formats/origin.h"
#include "corpus/formats/png.h"
#include "harnesses/constraints.h"
#include "tests/fuzz/targets.h"

namespace dxp::fuzz {
namespace {

std::string WithPngChecksums(std::string png) {
  auto* bytes = reinterpret_cast<Bytef*>(png.data());
  for (size_t at = 8; IsPng(png) && at + 12 <= png.size();) {
    size_t length = 0;
    for (int i = 0; i < 4; ++i) length = (length << 8) | bytes[at + i];
    if (length > png.size() - at - 12) break;
    const uLong sum = crc32(0, bytes + at + 4, length + 4);
    for (int i = 0; i < 4; ++i) bytes[at + 8 + length + i] = sum >> (24 - (8 * i));
    at += length + 12;
  }
  return png;
}

void FuzzNamed(HarnessSpec spec, const std::string& features, const std::string& seeds) {
  spec.input.features = Save("features", features);
  const SeedSources sources{.paths = {Save("seeds", seeds)}};
  NamedDomain domain = *LoadNamedDomain(spec, {Consumer()}, sources, {});
  Preprocessing steps;
  domain.prepare(steps);
  const std::vector<Sample> samples = LoadSeeds(sources, domain.space, {}).samples;
  if (domain.constrain) domain.constraints = domain.constrain(samples);
  const Sample& sample = samples[seeds.size() % samples.size()];
  const Input input{sample.values, sample.origin.value_or(Origin{sample.root})};
  domain.space.codec->Changes(input);
  for (const auto& constraint : domain.constraints) Exercise(*constraint, input, domain.space);
}

}  // namespace

void FuzzArrays(std::string_view bytes) {
  const Shape shapes[] = {{-1, 1, 8, 8}, {-1, 8, 8, 3}, {-1, 6}, {}};
  const Consumer consumer{.port = {.shape = shapes[bytes.size() % std::size(shapes)]}};
  LoadSeeds({.paths = {Save("seeds", WithPngChecksums(std::string(bytes)))}}, {consumer}, {}, {});
}

void FuzzOrigin(std::string_view bytes) {
  static const Space kSpace{InputKind::kImage, {12, 12, 1}};
  const size_t end = std::min(bytes.size(), bytes.find('\n') + 1);
  const Origin origin = DecodeOrigin(std::string(bytes.substr(0, end)) + Gzip(bytes.substr(end)),
                                     kSpace.size(), "origin");
  if (std::ranges::count(ConstraintNames(), origin.rule.constraint) == 0) return;
  Exercise(*MakeConstraint(origin.rule.constraint, kSpace, {}), {origin.root->values, origin},
           kSpace);
}

void FuzzTable(std::string_view bytes) {
  std::vector<std::string> parts = Parts(bytes, 3);
  constexpr std::string_view kMark = "@ORIGIN@";
  if (const size_t at = parts[1].find(kMark); at != std::string::npos)
    parts[1].replace(at, kMark.size(), "dxp1:" + absl::WebSafeBase64Escape(Gzip(parts[2])));
  HarnessSpec spec{.input = {.kind = "table"}};
  if (bytes.size() % 4 == 0) spec.constraints = {"protected"};
  if (bytes.size() % 4 == 1) spec.bounds["max_total_change"] = 2;
  FuzzNamed(spec, parts[0], parts[1]);
}

void FuzzSet(std::string_view bytes) {
  const std::vector<std::string> parts = Parts(bytes, 2);
  FuzzNamed({}, parts[0], parts[1]);
}

}  // namespace dxp::fuzz
