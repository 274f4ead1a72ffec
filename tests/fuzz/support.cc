#include "corpus/base/error.h"
#include "corpus/formats/codec.h"
#include "corpus/formats/formats.h"
#include "tests/fuzz/targets.h"

namespace dxp::fuzz {

std::vector<std::string> Parts(std::string_view bytes, size_t least) {
  constexpr std::string_view kBorder = "\n--part--\n";
  std::vector<std::string> parts;
  for (size_t end = 0; end != std::string_view::npos;) {
    end = bytes.find(kBorder);
    parts.emplace_back(bytes.substr(0, end));
    if (end != std::string_view::npos) bytes.remove_prefix(end + kBorder.size());
  }
  parts.resize(std::max(least, parts.size()));
  return parts;
}

Path Save(const Path& name, std::string_view bytes) {
  std::filesystem::remove(name);  // A rename over a file makes some file systems flush.
  WriteFile(name, bytes);
  return name;
}

void Require(bool condition, std::string_view what) {
  if (condition) return;
  fmt::print(stderr, "ERROR: {}\n", what);
  std::abort();
}

void Exercise(const Constraint& constraint, const Input& input, const Space& space) {
  Rng rng(1);
  const auto& [root, rule] = input.origin;
  const bool own = rule.constraint == constraint.name();
  const auto region =
      constraint.Open(root, own ? rule.parameters : constraint.Place(*root, {}, rng));
  if (!region) return;
  const Box& box = region->box();
  Point point = region->Contains(input.values) ? region->Locate(input.values) : box.rest;
  for (size_t i = 0; i < point.size(); ++i) {
    if (rng.Chance(0.5F)) point[i] = rng.Chance(0.5F) ? box.low[i] : box.high[i];
  }
  Input mutant{.origin = region->OriginAt(point)};
  region->Render(point, mutant.values);
  const std::string file = Encode(mutant, space);
  try {
    const Values read = space.codec ? space.codec->Decode(file, "mutant", "", 1).at(0).input.values
                                    : Decode(file, "mutant").blocks.at(0).array.values;
    Require(read == mutant.values, "a mutant changes in its file");
  } catch (const InputError& error) {
    Require(false, error.what());
  }
}

}  // namespace dxp::fuzz
