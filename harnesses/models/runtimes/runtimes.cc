#include "harnesses/models/runtimes/runtimes.h"

#include <ATen/ATen.h>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "harnesses/models/runtimes/foreign_formats.h"
#include "harnesses/models/graph/preprocessor.h"
#include "harnesses/models/runtimes/torch_export.h"
#include "harnesses/models/runtimes/torch_script.h"
#include "harnesses/models/runtimes/torch_runtime.h"

namespace dxp {

ImportedModel ImportPyTorch(const ModelSpec& spec, std::string_view bytes) {
  const pytorch::Archive archive(bytes, spec.path);
  ImportedModel model;
  if (archive.Has("archive_format")) {
    model = pytorch::ImportExported(spec, archive);
  } else if (archive.Has("constants.pkl")) {
    model = pytorch::ImportScript(spec, archive, bytes);
  } else {
    RefuseForeignArchive(spec.path, archive.names());
  }
  model.hash = Hash(bytes);
  return model;
}

void LowerPyTorch(ImportedModel& model, const ModelSpec& spec, const Space& space,
                  const Values& example) {
  const auto* runtime = dynamic_cast<const pytorch::TorchRuntime*>(model.runtime.get());
  if (runtime == nullptr) return;
  const Preprocessor preprocessor(spec, model.port, space);
  try {
    runtime->Lower(preprocessor(at::tensor(example).unsqueeze(0)), model);
  } catch (const Unsupported& error) {
    model.black_box_reason = error.what();
  } catch (const pytorch::OverLimit& error) {
    throw InputError("{} is refused: {}.", spec.path, error.what());
  }
}

}  // namespace dxp
