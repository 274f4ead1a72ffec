
#include "fuzzer/cli/flag_values.h"

#include "corpus/base/text.h"

namespace dxp::inline cli {

bool ReadSwitch(const std::string& text) {
  const std::string word = Lower(text);
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word == "0" || word == "false" || word == "no" || word == "off") return false;
  throw InputError("must be 0 or 1.");
}

std::string ReadWord(const std::string& text) {
  if (Trim(text).empty()) throw InputError("needs a value.");
  // A shell expands ~ only at the start of an argument.
  const char* home = std::getenv("HOME");
  return text.starts_with("~/") && home != nullptr ? home + text.substr(1) : text;
}

std::vector<std::string> ReadWords(const std::string& text) {
  std::vector<std::string> words = Split(text, ',');
  std::erase(words, "");
  if (words.empty()) throw InputError("needs a value.");
  std::ranges::transform(words, words.begin(), ReadWord);
  return words;
}

std::string ReadChoice(const std::string& text, const std::vector<std::string>& choices) {
  std::string word = Lower(Trim(text));
  if (std::ranges::count(choices, word) > 0) return word;
  const std::string nearest = Nearest(word, choices);
  throw BadChoice(
      InputError("names `{}`, but the choices are {}.{}", text, fmt::join(choices, ", "),
                 nearest.empty() ? "" : fmt::format(" Did you mean {}?", nearest)),
      choices);
}

std::vector<std::string> ReadChoices(const std::string& text,
                                     const std::vector<std::string>& choices) {
  std::vector<std::string> chosen;
  for (const std::string& word : ReadWords(text)) {
    std::string choice = ReadChoice(word, choices);
    if (std::ranges::count(chosen, choice) == 0) chosen.push_back(std::move(choice));
  }
  return chosen;
}

double ReadNumber(const std::string& text) {
  const std::optional<double> number = ParseNumber(text);
  if (!number) throw InputError("must be a number, such as 16, 0.5 or 1/255.");
  return *number;
}

double ReadNumber(const std::string& text, double least, double most) {
  const double number = ReadNumber(text);
  if (number >= least && number <= most) return number;
  if (std::isinf(most)) throw InputError("must be {} or more.", least);
  throw InputError("must be from {} to {}.", least, most);
}

// Without the sign, 0.05 could mean a twentieth or a twentieth of a percent.
double ReadPercent(const std::string& text) {
  if (!text.ends_with('%') && text != "0") throw InputError("must be a percentage, such as 5%.");
  return ReadNumber(text.substr(0, text.find_last_not_of('%') + 1), 0, 100);
}

double ReadPositive(const std::string& text) {
  const double number = ReadNumber(text);
  if (number <= 0) throw InputError("must be above 0.");
  return number;
}

std::vector<double> ReadNumbers(const std::string& text) {
  std::vector<double> numbers;
  std::ranges::transform(ReadWords(text), std::back_inserter(numbers),
                         [](const std::string& word) { return ReadNumber(word); });
  return numbers;
}

}  // namespace dxp::inline cli
