#include "harnesses/models/api/engine.h"

#include "tests/support/files.h"

namespace dxp {
namespace {

TEST(RunInParts, HalvesTheBatchForGoodWhenMemoryRunsOut) {
  const std::vector<float> values{1, 2, 3, 4, 5, 6, 7};
  Request request;
  for (const float& value : values) request.inputs.emplace_back(&value, 1);
  size_t room = 2;
  const auto run = [&](const Request& part) {
    if (part.inputs.size() > room) throw std::bad_alloc();
    Response response{Matrix(part.inputs.size(), 1)};
    for (size_t row = 0; row < part.inputs.size(); ++row)
      response.scores[row][0] = part.inputs[row][0];
    return response;
  };
  std::atomic<size_t> most = SIZE_MAX;
  EXPECT_EQ(RunInParts(request, most, run).scores.data, values);
  EXPECT_EQ(most, 1);
  room = 0;
  EXPECT_THROW(RunInParts(request, most, run), std::bad_alloc);
}

TEST(RivalOf, IsTheBestOtherClassUnlessOneIsNamed) {
  const std::vector<float> scores{5, 1, 3};
  EXPECT_EQ(RivalOf({.index = 0}, scores), 2);
  EXPECT_EQ(RivalOf({.index = 2}, scores), 0);
  EXPECT_EQ(RivalOf({.index = 0, .rival = 1}, scores), 1);
}

}  // namespace
}  // namespace dxp
