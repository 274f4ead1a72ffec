#include "harnesses/file/table_reader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "corpus/text.h"

namespace dxp {

TableReader::TableReader(const toml::table& table, std::string file,
                         const std::vector<std::string>& keys)
    : table_(&table), file_(std::move(file)) {
  for (const auto& [name, value] : table) {
    const std::string key(name.str());
    if (keys.empty() || std::ranges::count(keys, key) > 0) continue;
    const std::string nearest = Nearest(key, keys);
    Fail(key, nearest.empty() ? fmt::format("is no key here. Use {}", fmt::join(keys, ", "))
                              : fmt::format("is no key here. The nearest is `{}`", nearest));
  }
}

void TableReader::Fail(const std::string& key, const std::string& problem) const {
  const toml::node* node = Find(key);
  throw InputError("{}:{}: `{}` {}.", file_, (node != nullptr ? node : table_)->source().begin.line,
                   key, problem);
}

std::vector<const toml::node*> TableReader::Items(const std::string& key) const {
  const toml::array* array = Find(key)->as_array();
  if (array == nullptr) return {Find(key)};
  std::vector<const toml::node*> items;
  for (const toml::node& item : *array) items.push_back(&item);
  return items;
}

std::optional<std::string> TableReader::Text(const std::string& key) const {
  if (Find(key) == nullptr) return std::nullopt;
  if (Find(key)->is_array()) Fail(key, "must be one value, not a list");
  return Texts(key)->front();
}

std::optional<double> TableReader::Number(const std::string& key) const {
  if (Find(key) == nullptr) return std::nullopt;
  if (Find(key)->is_array()) Fail(key, "must be one number, not a list");
  return Numbers(key)->front();
}

std::optional<size_t> TableReader::Choice(const std::string& key,
                                          const std::vector<std::string>& choices) const {
  const std::optional<std::string> text = Text(key);
  if (!text) return std::nullopt;
  const auto choice = std::ranges::find(choices, Lower(*text));
  if (choice == choices.end()) Fail(key, fmt::format("must be {}", fmt::join(choices, " or ")));
  return choice - choices.begin();
}

std::optional<std::vector<std::string>> TableReader::Texts(const std::string& key) const {
  if (Find(key) == nullptr) return std::nullopt;
  std::vector<std::string> texts;
  for (const toml::node* item : Items(key)) {
    if (!item->is_string() && !item->is_integer()) Fail(key, "must be text in quotes");
    texts.push_back(item->is_string() ? item->as_string()->get()
                                      : std::to_string(item->as_integer()->get()));
  }
  return texts;
}

std::optional<std::vector<double>> TableReader::Numbers(const std::string& key) const {
  if (Find(key) == nullptr) return std::nullopt;
  std::vector<double> numbers;
  for (const toml::node* item : Items(key)) {
    const std::optional<double> number =
        item->is_string() ? ParseNumber(item->as_string()->get()) : item->value<double>();
    if (!number || !std::isfinite(*number)) Fail(key, "must be a number, such as 0.5 or \"1/255\"");
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<Shape> TableReader::Size(const std::string& key) const {
  constexpr double kLongestSide = 8192;
  const std::optional<std::vector<double>> sides = Numbers(key);
  if (!sides) return std::nullopt;
  const auto valid = [](double side) {
    return side >= 1 && side <= kLongestSide && side == std::floor(side);
  };
  if (sides->empty() || sides->size() > 2 || !std::ranges::all_of(*sides, valid)) {
    Fail(key, fmt::format("must be [height, width], each from 1 to {}", kLongestSide));
  }
  return Shape{static_cast<int64_t>(sides->front()), static_cast<int64_t>(sides->back())};
}

std::optional<TableReader> TableReader::Table(const std::string& key,
                                              const std::vector<std::string>& keys) const {
  if (Find(key) == nullptr) return std::nullopt;
  if (!Find(key)->is_table()) Fail(key, "must be a table");
  return TableReader(*Find(key)->as_table(), file_, keys);
}

}  // namespace dxp
