// Hugging Face's own tokenizer, which runs in a Python process.

#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "corpus/base/space.h"

namespace dxp::inline runtimes {

class PythonHost;

// Thread-safe.
class Tokenizer {
 public:
  // `source` is a folder, a tokenizer.json or a name on the Hub. Throws an InputError.
  explicit Tokenizer(const std::string& source);
  ~Tokenizer();

  // With the special tokens, and with no padding or truncation.
  Values Ids(const std::string& text) const;

  // Each id as it reads in a text.
  const std::vector<std::string>& tokens() const { return tokens_; }
  int padding() const { return padding_; }
  // The most tokens that its models take; 0 if it does not say.
  int64_t longest() const { return longest_; }

 private:
  std::unique_ptr<PythonHost> host_;
  std::vector<std::string> tokens_;
  int padding_ = 0;
  int64_t longest_ = 0;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, Values> known_;  // Each model asks about the same texts.
};

}  // namespace dxp::inline runtimes
