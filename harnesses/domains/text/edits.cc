#include "harnesses/domains/text/edits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "corpus/base/error.h"
#include "corpus/base/text.h"
#include "corpus/formats/csv.h"

namespace dxp::inline domains {
namespace {

constexpr float kCurlyApostrophe = 0x2019;

bool IsAscii(float letter, int (*test)(int)) {
  return letter < 0x80 && test(static_cast<int>(letter)) != 0;
}

// General punctuation and symbols lie between the alphabets and the East Asian scripts.
bool IsInWord(float letter) {
  return IsAscii(letter, std::isalnum) || letter == '\'' || letter == kCurlyApostrophe ||
         (letter >= 0xc0 && (letter < 0x2000 || letter > 0x303f));
}

std::string Upper(std::string word) {
  for (char& letter : word)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return word;
}

std::string Capitalised(const std::string& word) {
  return Upper(word.substr(0, 1)) + word.substr(1);
}

// A model that loses a negation has every right to change its answer, so those stay.
bool MayBeMistyped(const std::string& word) {
  constexpr std::string_view kNegations =
      " no not nor never none nobody nothing neither nowhere without cannot hardly barely but ";
  const auto is_letter = [](unsigned char letter) {
    return letter < 0x80 && std::isalpha(letter) != 0;
  };
  return !word.empty() && std::ranges::all_of(word, is_letter) &&
         kNegations.find(" " + Lower(word) + " ") == std::string_view::npos;
}

// A reader still knows a longer word that has one slip after its first letter.
std::vector<std::string> Typos(const std::string& word) {
  constexpr size_t kShortest = 4;
  constexpr std::string_view kKeys = " qwertyuiop asdfghjkl zxcvbnm ";
  std::vector<std::string> typos;
  if (word.size() < kShortest || !MayBeMistyped(word)) return typos;
  for (size_t i = 1; i < word.size(); ++i) {
    typos.push_back(std::string(word).erase(i, 1));
    typos.push_back(std::string(word).insert(i, 1, word[i]));
    if (i + 1 < word.size())
      typos.push_back(std::string(word).replace(i, 2, {word[i + 1], word[i]}));
    const size_t key = kKeys.find(word[i]);
    for (const size_t near : {key - 1, key + 1}) {
      if (key != std::string_view::npos && kKeys[near] != ' ') {
        typos.emplace_back(word)[i] = kKeys[near];
        typos.push_back(std::string(word).insert(i, 1, kKeys[near]));
      }
    }
  }
  return typos;
}

std::vector<std::string> OtherSpellings(const std::string& word, const Lexicon& lexicon) {
  const Synonyms& synonyms = lexicon.synonyms;
  std::vector<std::string> others = Typos(word);
  std::erase_if(others,
                [&](const std::string& typo) { return lexicon.words.contains(Lower(typo)); });
  // An abbreviation in capitals may be another word without them, as "US" is.
  if (word.size() == 1 || word != Upper(word))
    others.insert(others.end(), {Lower(word), Capitalised(word)});
  if (word.size() > 2) others.push_back(Upper(word));
  if (const size_t apostrophe = word.find('\''); apostrophe != std::string::npos)
    others.push_back(std::string(word).replace(apostrophe, 1, "\u2019"));
  if (const auto same = synonyms.find(Lower(word)); same != synonyms.end()) {
    for (const std::string& other : same->second)
      others.push_back(word == Capitalised(word) ? Capitalised(other) : other);
  }
  return others;
}

// For what stands between words. A mark within a number stays, and so does a question mark.
std::vector<std::string> OtherMarks(const Values& seed, size_t place) {
  const bool last = place + 1 == seed.size();
  if (!last && seed[place + 1] != ' ' && seed[place] != ' ') return {};
  if (seed[place] == ' ') return {"  "};
  if (seed[place] == '.' && last) return {"", "!", "...", " ."};
  if (seed[place] == '!') return {".", "!!", " !"};
  if (seed[place] == '?') return {"??", " ?"};
  if (seed[place] == ',') return {"", " ,", ";", " -"};
  return {};
}

}  // namespace

Values ValuesOfText(std::string_view utf8) {
  const std::u32string points = CodePoints(utf8);
  return {points.begin(), points.end()};
}

std::string TextOf(std::span<const float> values) { return Utf8({values.begin(), values.end()}); }

Synonyms ReadSynonyms(const Path& file) {
  std::string text = ReadText(file);
  std::ranges::replace_if(
      text, [](char letter) { return kCsvDelimiters.find(letter) != std::string_view::npos; }, ',');
  Synonyms synonyms;
  CsvReader lines(text, ',', file.string());
  for (Cells words; lines.Next(words);) {
    std::erase(words, "");
    for (const std::string& word : words) {
      for (const std::string& other : words) {
        if (Lower(other) != Lower(word)) synonyms[Lower(word)].push_back(Lower(other));
      }
    }
  }
  if (synonyms.empty())
    throw InputError("{} holds no synonyms. Write a group on each line, such as: film, movie",
                     file.string());
  return synonyms;
}

std::vector<Edit> PossibleEdits(const Values& seed, const Lexicon& lexicon) {
  std::vector<Edit> edits;
  std::string previous;
  for (size_t start = 0; start < seed.size();) {
    const auto after = std::find_if_not(seed.begin() + start, seed.end(), IsInWord);
    const size_t length = std::max<size_t>(after - seed.begin() - start, 1);
    const std::string old = TextOf(std::span(seed).subspan(start, length));
    const bool is_word = IsInWord(seed[start]);
    std::vector<std::string> others =
        is_word ? OtherSpellings(old, lexicon) : OtherMarks(seed, start);
    if (is_word && after == seed.end()) others.push_back(old + ".");
    if (old == " " && MayBeMistyped(previous)) {
      const auto next = std::find_if_not(seed.begin() + start + 1, seed.end(), IsInWord);
      const std::string word = TextOf({seed.begin() + start + 1, next});
      const std::string joined = previous + word;
      if (MayBeMistyped(word) && !lexicon.words.contains(Lower(joined)))
        edits.push_back({static_cast<int>(start - previous.size()),
                         static_cast<int>(joined.size() + 1), ValuesOfText(joined)});
    }
    previous = old;
    std::ranges::sort(others);
    others.erase(std::ranges::unique(others).begin(), others.end());
    std::erase(others, old);
    for (const std::string& other : others) {
      if (length < seed.size() || !other.empty())
        edits.push_back({static_cast<int>(start), static_cast<int>(length), ValuesOfText(other)});
    }
    start += length;
  }
  return edits;
}

Values Edited(const Values& seed, std::vector<Edit> edits) {
  std::ranges::sort(edits, std::greater(), &Edit::start);
  Values text = seed;
  for (const auto& [start, length, with] : edits)
    text.insert(text.erase(text.begin() + start, text.begin() + start + length), with.begin(),
                with.end());
  return text;
}

std::vector<int> ParametersOf(const std::vector<Edit>& edits) {
  std::vector<int> parameters;
  for (const auto& [start, length, with] : edits) {
    parameters.insert(parameters.end(), {start, length, static_cast<int>(with.size())});
    parameters.insert(parameters.end(), with.begin(), with.end());
  }
  return parameters;
}

std::optional<std::vector<Edit>> EditsOf(const std::vector<int>& parameters, const Values& seed) {
  std::vector<Edit> edits;
  for (std::span<const int> rest = parameters; !rest.empty(); rest = rest.subspan(3 + rest[2])) {
    if (rest.size() < 3 || rest[0] < 0 || rest[1] < 1 || rest[1] > std::ssize(seed) - rest[0] ||
        rest[2] < 0 || rest[2] > std::ssize(rest) - 3)
      return std::nullopt;
    const Edit edit{rest[0], rest[1], {rest.begin() + 3, rest.begin() + 3 + rest[2]}};
    if (std::ranges::any_of(edits, [&](const Edit& other) { return other.Touches(edit); }))
      return std::nullopt;
    edits.push_back(edit);
  }
  return edits;
}

std::vector<Passage> PassagesOf(const Input& input) {
  const std::span<const float> seed = input.origin.root->values;
  std::optional<std::vector<Edit>> edits =
      EditsOf(input.origin.rule.parameters, input.origin.root->values);
  // The user may have changed an artifact's text.
  if (!edits || Edited(input.origin.root->values, *edits) != input.values)
    return {{TextOf(seed), TextOf(input.values)}};
  std::ranges::sort(*edits, {}, &Edit::start);
  std::vector<Passage> passages;
  int next = 0;
  const auto keep = [&](int end) {
    const std::string same = TextOf(seed.subspan(next, end - next));
    if (!same.empty()) passages.push_back({same, same});
  };
  for (const auto& [start, length, with] : *edits) {
    keep(start);
    passages.push_back({TextOf(seed.subspan(start, length)), TextOf(with)});
    next = start + length;
  }
  keep(static_cast<int>(seed.size()));
  return passages;
}

std::string MarkEdits(const Input& input) {
  std::string text;
  for (const auto& [before, after] : PassagesOf(input))
    text += before == after ? before : fmt::format("[{} → {}]", before, after);
  return text;
}

}  // namespace dxp::inline domains
