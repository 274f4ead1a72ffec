#pragma once

// What the tables of flags are made of.

#include "fuzzer/cli/flag_values.h"
#include "fuzzer/cli/flags.h"

namespace dxp {

using Setter = decltype(Flag::set);

template <typename Field, typename Part, typename Read>
Setter Set(Field Part::* field, Read read) {
  return [=](const std::string& text, Options& options) { options.*field = read(text); };
}

template <typename T, typename Part>
Setter Whole(T Part::* field, std::type_identity_t<T> least = 0,
             std::type_identity_t<T> most = std::numeric_limits<T>::max()) {
  return Set(field, [=](const std::string& text) { return ReadWhole<T>(text, least, most); });
}

template <typename Part>
Setter Amount(double Part::* field, double most = INFINITY) {
  return Set(field, [=](const std::string& text) { return ReadNumber(text, 0, most); });
}

std::vector<Flag> CampaignFlags();
std::vector<Flag> GateFlags();
std::vector<Flag> LimitFlags();
std::vector<Flag> ProcessFlags();
std::vector<Flag> StrategyFlags();
std::vector<Flag> TriageFlags();

}  // namespace dxp
