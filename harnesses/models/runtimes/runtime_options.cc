#include "harnesses/models/runtimes/runtime_options.h"

#include <fmt/ranges.h>

#include <charconv>
#include <ranges>

#include "corpus/base/error.h"

namespace dxp::inline runtimes {
namespace {

std::optional<int64_t> ParseCount(std::string_view text) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 1) return std::nullopt;
  return count;
}

}  // namespace

void CheckOptions(const ModelSpec& spec, const std::vector<std::string>& known) {
  for (const auto& [name, value] : spec.options) {
    if (std::ranges::find(known, name) != known.end()) continue;
    if (known.empty()) throw InputError("{} takes no options, but {} is given.", spec.path, name);
    throw InputError("{} has no option {}. Its options are: {}.", spec.path, name,
                     fmt::join(known, ", "));
  }
}

std::optional<int64_t> CountOption(const ModelSpec& spec, const std::string& name, int64_t most) {
  if (!spec.options.contains(name)) return std::nullopt;
  const std::optional<int64_t> count = ParseCount(spec.options.at(name));
  if (count && *count <= most) return count;
  throw InputError("the option {} of {} is {:?}, but must be a whole number from 1 to {}.", name,
                   spec.path, spec.options.at(name), most);
}

std::chrono::seconds TimeoutOption(const ModelSpec& spec, std::chrono::seconds otherwise) {
  constexpr int64_t kMost = 86'400;
  return std::chrono::seconds(CountOption(spec, "timeout", kMost).value_or(otherwise.count()));
}

std::optional<Shape> ShapeOption(const ModelSpec& spec, const std::string& name) {
  if (!spec.options.contains(name)) return std::nullopt;
  const std::string& text = spec.options.at(name);
  Shape shape;
  for (const auto part : std::views::split(text, 'x')) {
    const std::optional<int64_t> size = ParseCount({part.begin(), part.end()});
    if (!size) {
      throw InputError("the option {} of {} is {:?}, but must look like 1x3x224x224.", name,
                       spec.path, text);
    }
    shape.push_back(*size);
  }
  return shape;
}

}  // namespace dxp::inline runtimes
