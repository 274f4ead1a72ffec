#pragma once

// Decides for one finding which model is to blame, and where.

#include <map>
#include <mutex>

#include "fuzzer/analysis/model_pair.h"
#include "fuzzer/state/verdict.h"

namespace dxp::analysis {

struct Blame {
  enum class Kind {
    kLayer,      // One layer differs from its twin's, or gives NaN.
    kRounding,   // The roundings of a quantised model add up.
    kSpread,     // Many layers differ a little, as after fine-tuning.
    kEnding,     // The aligned layers agree, and what follows them does not.
    kRuntime,    // The graphs agree, and the runtimes do not.
    kOutvoted,   // The model has no twin among those that it differs from.
    kSensitive,  // No two models differ; one changes its answer.
    kFailure,    // An error, or a NaN whose place is not known.
    kOutput,     // An output other than the main one differs, or has NaN.
  };

  Kind kind = Kind::kOutvoted;
  size_t model = 0;
  Place place;
  std::string detail;        // The first bad node, the runtime's message, or the constraint.
  bool by_majority = false;  // Whether more models give another answer than its own.
  bool by_label = false;     // Whether the true label, and not a vote, shows it to be wrong.
  const ModelPair* pair = nullptr;
  std::optional<Localization> located;
  std::optional<Fault> fault;  // What the layer checks or the verdict say is wrong.
};

// A finding as the runtimes judge it now. It holds no input, since there may be many.
struct Observation {
  Confirmed confirmed;
  Reference seed;
  std::optional<int> true_label;
};

// May be used from several threads.
class Blamer {
 public:
  // `seeds` are a few on which the models agree, if there are any. `misses` has for each model the
  // number of findings in which it leaves the true label or, without one, the seed's.
  Blamer(const Harness& harness, std::vector<Values> seeds, std::vector<size_t> misses,
         const state::Verdicts& verdicts)
      : harness_(harness),
        seeds_(std::move(seeds)),
        misses_(std::move(misses)),
        verdicts_(verdicts) {}

  Blame Find(const Input& input, const Observation& judged) const;

 private:
  Blame Intervene(const Input& input, const Observation& judged) const;
  void FollowVerdict(Blame& blame) const;
  Blame FindFailure(const Input& input, const Observation& judged) const;
  const ModelPair* PairOf(size_t reference, size_t suspect) const;
  const ModelPair* Orient(size_t other, size_t model, bool outvoted) const;

  const Harness& harness_;
  std::vector<Values> seeds_;
  std::vector<size_t> misses_;
  const state::Verdicts& verdicts_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<size_t, size_t>, std::unique_ptr<ModelPair>> pairs_;
};

}  // namespace dxp::analysis
