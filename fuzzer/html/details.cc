#include "fuzzer/html/details.h"

#include "corpus/base/hash.h"
#include "fuzzer/state/relative_paths.h"
#include "fuzzer/html/planes.h"

namespace dxp {
namespace {

constexpr size_t kMostBytes = size_t{16} << 20;
constexpr size_t kMostOutputs = 128;
constexpr size_t kMostCells = 200;

// Half of the bytes go to large pictures, and the rest to many small ones.
constexpr int64_t kLargeSide = 320;
constexpr int64_t kSmallSide = 64;

std::vector<size_t> InTurns(const Review& review) {
  std::vector<std::pair<size_t, size_t>> ranked;
  for (const Cause& cause : review.causes) {
    for (size_t rank = 0; rank < cause.cases.size(); ++rank) {
      ranked.emplace_back(rank, cause.cases[rank]);
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<size_t, size_t>::first);
  std::vector<size_t> order;
  order.reserve(ranked.size());
  for (const auto& [rank, place] : ranked) order.push_back(place);
  return order;
}

class Chooser {
 public:
  explicit Chooser(const Review& review) : review_(review) {}

  Details Choose() && {
    details_.cases.resize(review_.cases.size());
    for (const size_t place : InTurns(review_)) {
      if (bytes_ >= kMostBytes) break;
      details_.cases[place] = Detail(review_.cases[place]);
      bytes_ += ToLine(details_.cases[place]).size();
    }
    return std::move(details_);
  }

 private:
  Json Detail(const Case& one) {
    Json detail = Json::object();
    for (const std::string& text :
         std::span(one.cells).first(std::min(kMostCells, one.cells.size()))) {
      const CellChange cell = ParseCell(text);
      detail["cells"].push_back(Json::array({cell.name, cell.before, cell.after}));
    }
    const auto is_long = [](const Reply& reply) { return reply.outputs.size() > kBriefOutputs; };
    if (std::ranges::any_of(one.replies, is_long)) {
      for (const Reply& reply : one.replies) {
        detail["outputs"].push_back(RoundedList(reply.outputs, kMostOutputs));
      }
    }
    const InputKind kind = review_.space.kind;
    if (!review_.open || (kind != InputKind::kImage && kind != InputKind::kTensor)) return detail;
    try {
      AddPictures(one, detail);
    } catch (const InputError& error) {
      detail["error"] = WithRelativePaths(error.what());
    }
    return detail;
  }

  void AddPictures(const Case& one, Json& detail) {
    const Space& space = review_.space;
    const Input input = review_.open(one);
    const Values& seed = input.origin.root->values;
    if (seed.empty() || seed.size() != space.size() || input.values.size() != space.size()) {
      throw InputError("{} is not of the other findings' size.", one.file.string());
    }
    const int64_t step = StepFor(space, bytes_ < kMostBytes / 2 ? kLargeSide : kSmallSide);
    const auto [known, is_new] = seeds_.try_emplace({Hash(seed), step}, details_.seeds.size());
    if (is_new) {
      details_.seeds.push_back(SeedPlane(seed, space, step));
      bytes_ += ToLine(details_.seeds.back()).size();
    }
    detail["seed"] = known->second;
    if (input.values != seed) detail["change"] = ChangePlane(input, space, step);
  }

  const Review& review_;
  Details details_;
  std::map<std::pair<uint64_t, int64_t>, size_t> seeds_;  // By hash and step.
  size_t bytes_ = 0;
};

}  // namespace

Details ChooseDetails(const Review& review) { return Chooser(review).Choose(); }

double Rounded(double number) {
  return std::strtod(fmt::format("{:.6g}", number).c_str(), nullptr);
}

Json RoundedList(const Values& values, size_t most) {
  Json list = Json::array();
  for (size_t i = 0; i < std::min(most, values.size()); ++i) list.push_back(Rounded(values[i]));
  return list;
}

CellChange ParseCell(const std::string& text) {
  constexpr std::string_view kArrow = " → ";
  const size_t arrow = text.rfind(kArrow);
  const size_t colon = arrow == std::string::npos ? arrow : text.substr(0, arrow).rfind(": ");
  if (colon == std::string::npos) return {text};
  return {text.substr(0, colon), text.substr(colon + 2, arrow - colon - 2),
          text.substr(arrow + kArrow.size())};
}

}  // namespace dxp
