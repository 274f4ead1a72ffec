#include "harnesses/models/api/twin_check.h"

namespace dxp::inline model_api {

void Readings::Add(const Readings& more) {
  errors.resize(std::max(errors.size(), more.errors.size()));
  for (size_t i = 0; i < more.errors.size(); ++i) {
    if (more.errors[i].excess() >= errors[i].excess()) errors[i] = more.errors[i];
  }
  for (Matrix Readings::* field :
       {&Readings::clipped, &Readings::lost, &Readings::highest, &Readings::lowest}) {
    (this->*field).columns = std::max((this->*field).columns, (more.*field).columns);
    std::ranges::copy((more.*field).data, std::back_inserter((this->*field).data));
  }
  if (least.empty()) {
    least = more.least;
    reached = more.reached;
  }
  for (size_t i = 0; i < more.least.size(); ++i) least[i] = std::min(least[i], more.least[i]);
  for (size_t i = 0; i < more.reached.size(); ++i) {
    reached[i] = {std::min(reached[i].low, more.reached[i].low),
                  std::max(reached[i].high, more.reached[i].high)};
  }
}

}  // namespace dxp::inline model_api
