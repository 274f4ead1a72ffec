// Typed access to one table of a harness file. Every error gives the file, the line and the key.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "corpus/error.h"
#include "corpus/space.h"
#include "harnesses/file/toml.h"

namespace dxp {

class TableReader {
 public:
  // Refuses a key that is not in `keys`, unless that is empty.
  TableReader(const toml::table& table, std::string file, const std::vector<std::string>& keys);

  const toml::table& table() const { return *table_; }
  const toml::node* Find(const std::string& key) const { return table_->get(key); }

  std::optional<std::string> Text(const std::string& key) const;
  std::optional<double> Number(const std::string& key) const;

  // The index of the value among `choices`, in any case.
  std::optional<size_t> Choice(const std::string& key,
                               const std::vector<std::string>& choices) const;

  // One value stands for a list of one.
  std::optional<std::vector<std::string>> Texts(const std::string& key) const;
  std::optional<std::vector<double>> Numbers(const std::string& key) const;

  // Height and width; one number stands for a square.
  std::optional<Shape> Size(const std::string& key) const;

  std::optional<TableReader> Table(const std::string& key,
                                   const std::vector<std::string>& keys) const;

  [[noreturn]] void Fail(const std::string& key, const std::string& problem) const;

 private:
  std::vector<const toml::node*> Items(const std::string& key) const;

  const toml::table* table_;
  std::string file_;
};

}  // namespace dxp
