#include "harnesses/models/runtimes/tokenizer.h"

#include "harnesses/models/runtimes/python_host.h"

namespace dxp::inline runtimes {

Tokenizer::Tokenizer(const std::string& source)
    : host_(std::make_unique<PythonHost>(ModelSpec{.path = source}, "tokenizer")),
      tokens_(host_->about().at("tokens")),
      padding_(host_->about().at("padding")),
      longest_(host_->about().at("longest")) {}

Tokenizer::~Tokenizer() = default;

Values Tokenizer::Ids(const std::string& text) const {
  constexpr size_t kMostKnown = 4096;
  const std::scoped_lock lock(mutex_);
  if (const auto known = known_.find(text); known != known_.end()) return known->second;
  if (known_.size() == kMostKnown) known_.clear();
  Values ids = host_->Ask({{"text", text}}).at("ids");
  return known_[text] = std::move(ids);
}

}  // namespace dxp::inline runtimes
