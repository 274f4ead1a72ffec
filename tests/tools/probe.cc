// Runs one model through the model layer and prints what it computed. See tests/support/probe.py.
//
//   dxp-probe REQUEST.json
#include <nlohmann/json.hpp>

#include <fstream>
#include <iostream>

#include "corpus/base/files.h"
#include "corpus/base/hash.h"
#include "harnesses/models/graph/device.h"
#include "harnesses/models/load/model_file.h"
#include "tests/tools/conformance.h"

namespace dxp {
namespace {

using Json = nlohmann::json;

ModelSpec ReadSpec(const Json& request) {
  const std::string path = request.at("model");
  ModelSpec spec{.source = path, .name = path, .path = path};
  spec.options = request.value("options", spec.options);
  spec.input = request.value("input", "");
  spec.output = request.value("output", "");
  spec.output_kind = request.value("raw", false) ? OutputKind::kLogits : OutputKind::kAuto;
  const Json fixed = request.value("fixed", Json::object());
  for (const auto& [name, input] : fixed.items()) {
    spec.fixed_inputs[name] = {input.at("values"), input.at("shape")};
  }
  return spec;
}

Json Describe(const ModelInfo& info) {
  Json layers = Json::array();
  for (const Layer& layer : info.layers) layers.push_back({layer.name, layer.size});
  return {{"layers", layers},        {"black_box_reason", info.black_box_reason},
          {"batches", info.batches}, {"scored_by_runtime", info.scored_by_runtime},
          {"hash", Hex(info.hash)},  {"runtime_name", info.runtime}};
}

// JSON has no NaN or infinity, so the values go to a file beside each model, as doubles.
Json Evaluate(const std::vector<std::string>& paths) {
  Json results = Json::array();
  for (const std::string& path : paths) {
    Json result{{"shapes", Json::array()}};
    try {
      std::ofstream values(path + ".out", std::ios::binary);
      for (const onnx::PlainTensor& output : onnx::EvaluateFile(path)) {
        result["shapes"].push_back(output.shape);
        values.write(reinterpret_cast<const char*>(output.values.data()),
                     std::ssize(output.values) * 8);
      }
    } catch (const std::exception& error) {
      result["error"] = FirstLine(error.what());
    }
    results.push_back(result);
  }
  return {{"results", results}, {"operators", onnx::OperatorNames()}};
}

Json Probe(const Json& request) {
  if (request.contains("evaluate")) return Evaluate(request.at("evaluate"));
  BindOptions options{.space = {.kind = InputKind::kTensor, .shape = request.at("shape")}};
  const std::string bytes = ReadFile(request.at("inputs").get<std::string>());
  const size_t row_bytes = options.space.size() * sizeof(float);
  for (size_t start = 0; start < bytes.size(); start += row_bytes) {
    std::memcpy(options.probes.emplace_back(options.space.size()).data(), &bytes[start], row_bytes);
  }
  Json warnings = Json::array();
  options.messages.warning = [&](const std::string& text) { warnings.push_back(text); };
  options.device = ResolveDevice(request.value("device", "cpu"));
  options.lane_kernels = request.value("own_kernels", true);
  const auto model = ModelFile(ReadSpec(request)).Bind(options);

  Json result = Describe(model->info());
  result["warnings"] = warnings;
  Request batch{.inputs = {options.probes.begin(), options.probes.end()}, .taps = Taps::kNeurons};
  for (const auto& input : batch.inputs) result["runtime"].push_back(model->Confirm(input).scores);
  if (!model->info().white_box()) return result;

  batch.objectives.assign(batch.inputs.size(), Objective{.index = 0, .rival = 1});
  const Response response = model->Run(batch);
  result["scores"] =
      response.graph_scores.data.empty() ? response.scores.data : response.graph_scores.data;
  result["neurons"] = response.neurons.data;
  result["gradients"] = response.gradients.data;
  for (const auto& input : batch.inputs) {
    result["first_non_finite"].push_back(model->FirstNonFinite(input));
  }
  return result;
}

}  // namespace
}  // namespace dxp

int main(int argc, char** argv) try {
  if (argc != 2) throw dxp::InputError("usage: dxp-probe REQUEST.json");
  std::cout << dxp::Probe(nlohmann::json::parse(dxp::ReadFile(argv[1]))) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
