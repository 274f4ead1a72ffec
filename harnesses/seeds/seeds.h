// Reads data sets, folders and files into inputs of one space.
#pragma once

#include <limits>

#include "harnesses/seeds/sample.h"
#include "harnesses/settings/harness_spec.h"

namespace dxp::inline seeds {

struct SeedSources {
  // Files must be readable. In a folder, one that is not is skipped with a warning.
  std::vector<Path> data_sets;
  std::vector<Path> paths;
  size_t max_seeds = std::numeric_limits<size_t>::max();  // Files with an origin do not count.
  // The bytes that images and tensors without an origin may take. The rest are spilled.
  size_t memory = std::numeric_limits<size_t>::max();
  size_t enough = std::numeric_limits<size_t>::max();  // No file is begun after so many samples.
  bool lenient = false;  // Whether any file of `paths` that cannot be read is skipped, silently.
  std::function<void(double)> progress;       // Optional; it is told the share that has been read.
  std::function<void(size_t)> on_unreadable;  // Is told how many files were skipped.
};

// A campaign's inputs have one shape. These are a few seeds as they came, of other shapes that the
// models take too, with the smallest and the largest among them.
struct OtherSizes {
  std::map<Shape, std::vector<Sample>> seeds;
  size_t left_out = 0;  // Tensors, which cannot be scaled, and so are not searched.
};

struct LoadedSeeds {
  Space space;
  std::vector<Sample> samples;  // At least one, in the order of their sources.
  OtherSizes other_sizes;
};

// Throws an InputError if there are none, or if one does not suit the models.
LoadedSeeds LoadSeeds(const SeedSources& sources, const std::vector<Consumer>& consumers,
                      const InputSpec& spec, const Messages& messages);

// The same for a space that has a codec.
LoadedSeeds LoadSeeds(const SeedSources& sources, const Space& space, const Messages& messages);

// Noise of a shape that the model takes, for when there are no seeds. Nothing if the model does
// not declare its shape.
std::optional<LoadedSeeds> InventSeeds(const Consumer& consumer, const InputSpec& spec);

}  // namespace dxp::inline seeds
