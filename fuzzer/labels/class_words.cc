#include "fuzzer/labels/class_words.h"

#include "corpus/formats/cells.h"
#include "corpus/base/text.h"
#include "harnesses/domains/table/schema.h"

namespace dxp {
namespace {

bool IsUnlabelled(const std::string& word) { return IsMissing(word) || ParseExact(word) == -1; }

}  // namespace

ClassWords::ClassWords(int classes, Cells names, const std::set<std::string>& words,
                       const Messages& messages)
    : classes_(classes) {
  Learn(std::move(names));
  Cells unknown;
  std::set<int> used;
  for (const std::string& word : words) {
    if (const std::optional<int> label = Find(word)) {
      used.insert(*label);
    } else if (!IsUnlabelled(word) && !ParseExact(word)) {
      unknown.push_back(word);
    }
  }
  if (names_.empty() && used.empty() && std::ssize(unknown) == classes) {
    constexpr size_t kShown = 3;
    Learn(std::move(unknown));
    messages.info(fmt::format(
        "the labels' names count in sorted order, from 0: {}{}. -label_names gives another.",
        fmt::join(std::span(names_).first(std::min(kShown, names_.size())), ", "),
        names_.size() > kShown ? ", ..." : ""));
  } else if (names_.size() == 2 && used.size() == 1 && unknown.size() == 1) {
    const int other = 1 - *used.begin();
    exact_[unknown[0]] = {other};
    messages.info(fmt::format("the label `{}` is taken as class {} ({}), the only one left.",
                              unknown[0], other, names_[other]));
  }
}

void ClassWords::Learn(Cells names) {
  names_ = std::move(names);
  for (int label = 0; label < std::ssize(names_); ++label) {
    exact_[names_[label]].insert(label);
    loose_[NameKey(names_[label])].insert(label);
  }
}

std::optional<int> ClassWords::Find(const std::string& word) const {
  if (const auto known = exact_.find(word); known != exact_.end() && known->second.size() == 1)
    return *known->second.begin();
  if (const auto number = ParseExact(word)) {
    const bool is_class = *number >= 0 && *number < classes_ && *number == std::floor(*number);
    return is_class ? std::optional(static_cast<int>(*number)) : std::nullopt;
  }
  const auto known = loose_.find(NameKey(word));
  if (known != loose_.end() && known->second.size() == 1) return *known->second.begin();
  const std::optional<bool> truth = classes_ == 2 ? ParseTruth(word) : std::nullopt;
  return truth ? std::optional<int>(*truth) : std::nullopt;
}

std::optional<int> ClassWords::Read(const std::string& word, const std::string& place) const {
  if (const std::optional<int> label = Find(word)) return label;
  if (IsUnlabelled(word)) return std::nullopt;
  if (const auto twice = loose_.find(NameKey(word)); twice != loose_.end()) {
    throw InputError("{}: `{}` is the name of the classes {}. Use the number.", place, word,
                     fmt::join(twice->second, " and "));
  }
  const std::string nearest = ParseExact(word) ? "" : Nearest(word, names_);
  throw InputError(
      "{}: `{}` is none of the models' classes, 0 to {}. {}", place, FirstLine(word), classes_ - 1,
      nearest.empty() ? "List the labels in the order of the models' outputs: -label_names=A,B."
                      : fmt::format("The nearest name is `{}`.", nearest));
}

}  // namespace dxp
