#pragma once

// What the stories of the kinds of cause have in common.

#include "fuzzer/review/story.h"

namespace dxp {

class Teller {
 public:
  Teller(const Harness& harness, const Review& review, const std::vector<Evidence>& evidence,
         Cause& cause)
      : harness_(harness),
        review_(review),
        evidence_(evidence),
        cause_(cause),
        worst_(evidence[cause.cases[0]].blame),
        model_(review.models[worst_.model]),
        reference_(worst_.pair != nullptr ? review.models[worst_.pair->reference()] : "") {}

  void Tell();

 private:
  template <typename... Args>
  void Add(fmt::format_string<Args...> format, Args&&... args) {
    cause_.story.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  size_t CountCases(const std::function<bool(const Blame&)>& test) const;
  std::string Share(size_t count) const;

  // One for each kind of blame.
  void Layer();
  void Rounding();
  void Spread();
  void Ending();
  void Runtime();
  void Failure();
  void FromOutside();

  void Departs(const Pair& pair, const Located& located);
  void NameNeurons();
  void NameBusiestLayer();
  std::optional<size_t> KeepInFloat();

  const Harness& harness_;
  const Review& review_;
  const std::vector<Evidence>& evidence_;
  Cause& cause_;
  const Blame& worst_;
  std::string model_;
  std::string reference_;
};

}  // namespace dxp
