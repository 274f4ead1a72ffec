// The oracle judges each model's main output. The rest of what the models return is paired here,
// checked for NaN and compared, in the models' own runtimes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harnesses/models/api/model.h"
#include "harnesses/oracles/oracle.h"

namespace dxp::inline harnesses {

// For each of `known`, the place of its partner in `others`: the one of the same name, else the
// next of the same shape, else the next of the same size.
std::vector<std::optional<size_t>> PairOutputs(const std::vector<OutputInfo>& known,
                                               const std::vector<OutputInfo>& others);

// "`boxes` (1x100x4)"
std::string Describe(const OutputInfo& output);

// What an output holds, in a few words.
std::string DescribeContent(const OutputInfo& output);

struct OutputFault {
  std::string output;
  std::vector<size_t> models;  // Those with NaN or Inf, or the one that departs from the first.
  float margin = 0;            // Infinite for NaN or Inf.
  std::string words;
};

// Immutable once made, so it may be used from several threads.
class OtherOutputs {
 public:
  struct Rules {
    OracleSpec oracle;
    bool compares = true;        // False under an oracle that judges each model by itself.
    bool main_only = false;      // Whether the user has named the one output to compare.
    bool classes_known = false;  // Whether the user has said that the main output holds classes.
  };

  OtherOutputs() = default;

  // Throws an InputError if outputs of one name cannot be compared.
  OtherOutputs(std::vector<ModelInfo> models, const Rules& rules);

  // Whether the main outputs' scores are all that there is to judge.
  bool empty() const { return !checks_; }

  // Whether any output is compared beside what the oracle does.
  bool compares() const { return !compared_.empty(); }

  // `answers` has one for each model, and none has failed.
  std::optional<OutputFault> FindNonFinite(const std::vector<Confirmation>& answers) const;
  std::optional<OutputFault> FindDifference(const std::vector<Confirmation>& answers) const;

  // A sentence for each output, on how it is judged.
  const std::vector<std::string>& plan() const { return plan_; }
  const std::vector<std::string>& unchecked() const { return unchecked_; }

 private:
  struct Member {
    size_t model = 0;
    size_t place = 0;
  };

  // The outputs that stand for one thing, at most one of each model.
  struct Group {
    std::vector<Member> members;
    std::shared_ptr<const Oracle> oracle;  // Null for labels, and if they are not compared.
    bool by_positions = false;             // Whether that is the oracle of the outputs' positions.
  };

  const OutputInfo& InfoOf(const Member& member) const {
    return models_[member.model].all_outputs[member.place];
  }

  std::vector<Group> MakeGroups() const;
  void PlanMain(Group group, const Rules& rules);
  void PlanOther(Group group, const Rules& rules);
  void CheckShapes(const Group& group) const;
  std::shared_ptr<const Oracle> ForNumbers(const Group& group) const;
  Values Read(const Group& group, const Member& member,
              const std::vector<Confirmation>& answers) const;
  bool ClassesAreClear(const std::vector<Confirmation>& answers) const;
  std::optional<OutputFault> Compare(const Group& group, const Member& other,
                                     const std::vector<Confirmation>& answers) const;

  std::vector<ModelInfo> models_;
  std::vector<Group> compared_;
  bool checks_ = false;
  bool planned_echoes_ = false;
  float min_margin_ = 0;
  float tolerance_ = 0;
  std::vector<std::string> plan_;
  std::vector<std::string> unchecked_;
};

}  // namespace dxp::inline harnesses
