#include "fuzzer/search/consult.h"

namespace dxp {

Costs::Way WayOf(const Question& question, const Costs& costs) {
  return (question.kind == Question::Kind::kSlope ? costs.slope : costs.score)[question.model];
}

std::vector<Answer> Consult(const Harness& harness, const Costs& costs,
                            const std::vector<const Question*>& questions) {
  const Question& first = *questions[0];
  const bool slope = first.kind == Question::Kind::kSlope;
  Request request{.graph_will_do = WayOf(first, costs).graph_will_do};
  for (const Question* question : questions) {
    request.inputs.emplace_back(question->input);
    if (!slope) continue;
    request.objectives.push_back(question->objective);
    request.supports.push_back(question->support);
  }
  Response response = harness.models[first.model]->Run(request);
  std::vector<Answer> answers(questions.size());
  for (size_t row = 0; row < answers.size(); ++row) {
    Answer& answer = answers[row];
    answer.scores = Matrix(1, response.scores.columns);
    std::ranges::copy(response.scores[row], answer.scores.data.begin());
    if (!slope) continue;
    answer.objective = response.objectives[row];
    answer.gradient = response.TakeGradient(row);
  }
  return answers;
}

}  // namespace dxp
