// Gathers the evidence for the verdicts: it has each twin's layers and each runtime checked on the
// inputs that it is given, and counts the seeds that keep their answers.
#pragma once

#include "fuzzer/engine/decide_verdict.h"
#include "fuzzer/engine/model_call.h"
#include "harnesses/models/verdict/runtime_check.h"

namespace dxp::engine {

// What some inputs show.
struct Inspection {
  struct OfTwin {
    Readings readings;
    std::string failure;  // Of our graphs.
  };

  std::vector<InputPtr> inputs;
  std::vector<OfTwin> twins;
  std::map<size_t, InputPtr> strays;  // By model: an input on which its runtime leaves its file.
};

class Assessor {
 public:
  // The harness and the monitor must outlive it.
  Assessor(const Harness& harness, config::VerdictConfig config, CallMonitor& monitor)
      : harness_(harness), config_(std::move(config)), monitor_(monitor) {}

  // Probes the layers, and tries the runtimes on a few untouched seeds. It comes first.
  void Begin(const std::vector<InputPtr>& seeds);

  // Whether Inspect has anything to do.
  bool has_twins() const;

  // Any thread may call it. Only untouched seeds may be measured.
  struct Depth {
    bool measure = false;
    bool runtimes = false;
  };
  Inspection Inspect(std::vector<InputPtr> inputs, Depth depth) const;

  // `save` is offered each input that shows a cause which has no file yet, and returns the file.
  using Save = std::function<std::string(const Input&)>;
  void Take(const Inspection& inspection, const Save& save = {});

  // `confirmed` is null if the models agree.
  void CountSeed(const Matrix& scores, const Confirmed* confirmed, std::optional<int> true_label);

  // Loads the models for each other size that the seeds have, while `has_time`, and judges them.
  void TryOtherSizes(const std::function<bool()>& has_time);

  // Runs the first seed again, after all other inputs.
  void CheckState();

  state::Verdicts Verdicts(const CampaignFacts& facts) const;

  const std::vector<TwinEvidence>& twins() const { return twins_; }
  const std::set<std::string>& unchecked() const { return unchecked_; }

 private:
  const std::string& NameOf(size_t model) const { return harness_.models[model]->info().name; }
  void AddDoubt(size_t model, const verdict::RuntimeDoubt& doubt, const std::string& artifact);
  void TakeLayers(const Inspection& inspection, TwinEvidence& twin, const Save& save);
  void TrySize(const Shape& shape, const std::vector<Sample>& seeds, TwinEvidence& twin);

  const Harness& harness_;
  config::VerdictConfig config_;
  CallMonitor& monitor_;
  std::vector<TwinEvidence> twins_;
  std::vector<const TwinCheck*>
      checks_;  // For each twin; null where there is an obstacle at the start.
  std::vector<verdict::RuntimeCheck> runtimes_;  // By model.
  std::set<size_t> doubted_;                     // The models whose runtime has left its file.
  InputPtr first_seed_;
  std::vector<Values> first_scores_;
  std::set<std::string> unchecked_;
};

// The verdicts from stored findings and their seeds alone. It leaves the seeds uncounted, since
// those with findings are no fair sample. Files that cannot be read are passed over.
state::Verdicts AssessArtifacts(const Harness& harness, const std::vector<Path>& files,
                                const state::BucketExamples& buckets,
                                const config::VerdictConfig& config, CallMonitor& monitor);

}  // namespace dxp::engine
