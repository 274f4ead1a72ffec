// Everything that is under test, ready to run: the models, the inputs' space with its valid
// changes, and what counts as a finding.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "harnesses/domains/constraint.h"
#include "harnesses/models/api/twin_check.h"
#include "harnesses/models/load/model_file.h"
#include "harnesses/oracles/oracle.h"
#include "harnesses/outputs.h"
#include "harnesses/seeds/seeds.h"

namespace dxp::inline harnesses {

struct LayerFault : Fault {
  size_t model = 0;
};

// The verdict of the untouched models, each in its own runtime.
struct Confirmed {
  Verdict verdict;
  Matrix scores;
  std::string detail;  // The first bad node for NaN; the runtime's message for an error.
  // Set if the finding is not the oracle's, but lies in one of the other outputs. The verdict's
  // labels are then still those of the main output.
  std::optional<OutputFault> other;
  std::optional<LayerFault> layer;  // For Verdict::Kind::kLayer.
};

struct Harness {
  Space space;
  std::vector<std::unique_ptr<Model>> models;
  std::vector<std::unique_ptr<Constraint>> constraints;
  std::unique_ptr<Oracle> oracle;
  OracleSpec oracle_spec;
  std::vector<std::string> class_names;
  std::vector<Consumer> consumers;
  OtherOutputs other_outputs;
  std::string device;           // Where gradients are computed: "cpu" or "cuda:N".
  size_t unreadable_files = 0;  // Among the seeds.
  HarnessSpec spec;
  OtherSizes other_sizes;
  std::unique_ptr<Constraint> of_whole_rows;  // As in NamedDomain.

  // The layer checks are made when they are first asked for, from a few seeds.
  struct Twins {
    std::vector<Values> seeds;
    Messages messages;
    std::mutex mutex;
    std::map<size_t, std::unique_ptr<TwinCheck>> checks;
  };
  std::shared_ptr<Twins> twins = std::make_shared<Twins>();

  // Compares a model other than the first with the first, layer by layer.
  const TwinCheck& Twin(size_t model) const;

  // The first that an input shows in any twin.
  std::optional<LayerFault> FindLayerFault(std::span<const float> input) const;

  // What each model says, in words.
  std::vector<std::string> Answers(const Confirmed& confirmed) const;

  // Whether findings are differences between models, and not faults of each by itself.
  bool compares_models() const;

  int classes() const { return models[0]->info().classes; }

  // "281 (tabby)", "7", or "nan".
  std::string NameOf(int label) const;

  bool has_classes() const { return oracle->reads() != Oracle::Reads::kOutputs; }

  // Whether findings lie where a model gives up the seed's label.
  bool by_labels() const { return oracle->reads() == Oracle::Reads::kLabels; }

  // Without a reference, the input is taken as an untouched seed.
  Confirmed Confirm(std::span<const float> input, const Reference* seed = nullptr) const;

  // A row for each model. Zeros fill a shorter list of boxes, and NaN the row of a model that
  // failed.
  Matrix ScoresOf(const std::vector<Confirmation>& answers) const;

  // The same from the runtimes' answers, one for each model. It does not name the node of a NaN.
  Confirmed Judge(const std::vector<Confirmation>& answers, const Reference* seed = nullptr) const;

  // A short sentence for each thing that could not be checked so far.
  std::vector<std::string> Unchecked() const;

  // Reads a file of one input, such as an artifact. One without an origin is its own root. Throws
  // an InputError that names the file.
  Input Read(const Path& file) const;

  // The region that an input with this origin lies in under today's constraints, or null.
  std::unique_ptr<Region> RegionOf(const Input& input) const;
};

// Models are tried on a few inputs while they load. Any input may crash or hang a runtime, so the
// caller gets to choose those inputs and to watch the calls.
struct Probes {
  std::vector<Values> seeds;  // At least one.
  bool noise = true;          // Whether the checks may add an input that is far from any seed.
  bool checks = true;         // Whether checks.h applies at all.
};

struct Probing {
  // Optional. `models` is a hash of all the models' files.
  std::function<Probes(const std::vector<Sample>& samples, uint64_t models)> choose;
  ProbeRunner run = RunPlainly;
};

struct LoadOptions {
  std::string device = "auto";
  Messages messages;
  Probing probing;
  std::optional<LoadedSeeds> seeds;  // If set, they take the place of the sources.
};

struct LoadedHarness {
  Harness harness;
  std::vector<Sample> samples;
};

// Loads the models and the seeds, fits them to each other, and checks them (checks.h).
// Throws an InputError.
LoadedHarness LoadHarness(const HarnessSpec& spec, const SeedSources& sources,
                          const LoadOptions& options);

}  // namespace dxp::inline harnesses
