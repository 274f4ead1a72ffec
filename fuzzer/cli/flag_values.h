#pragma once

// Readers of a flag's value. Each throws an InputError whose message continues "-name=value ".

#include <charconv>
#include <limits>

#include "corpus/base/error.h"

namespace dxp::inline cli {

// The error for a word that is none of the choices. Shell completion learns them from it.
struct BadChoice : InputError {
  BadChoice(const InputError& error, std::vector<std::string> all)
      : InputError(error), choices(std::move(all)) {}

  std::vector<std::string> choices;
};

bool ReadSwitch(const std::string& text);
std::string ReadWord(const std::string& text);
std::vector<std::string> ReadWords(const std::string& text);
std::string ReadChoice(const std::string& text, const std::vector<std::string>& choices);

// Each choice once, in the order given.
std::vector<std::string> ReadChoices(const std::string& text,
                                     const std::vector<std::string>& choices);

double ReadNumber(const std::string& text);
double ReadNumber(const std::string& text, double least, double most);
double ReadPercent(const std::string& text);
double ReadPositive(const std::string& text);
std::vector<double> ReadNumbers(const std::string& text);

template <typename T>
T ReadWhole(const std::string& text, T least, T most) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc() && stop == end && value >= least && value <= most) return value;
  if (most == std::numeric_limits<T>::max()) {
    throw InputError("must be a whole number, {} or more.", least);
  }
  throw InputError("must be a whole number from {} to {}.", least, most);
}

}  // namespace dxp::inline cli
