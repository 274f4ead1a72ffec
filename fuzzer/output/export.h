// Writes findings as training data. docs/triage.md has the formats and the choice of labels.
#pragma once

#include "corpus/formats/csv.h"
#include "fuzzer/analysis/review.h"

namespace dxp::output {

// Whether the export is a folder of images. Throws an InputError if it cannot take these inputs.
bool ExportsFolder(const Path& path, const Space& space);

// Throws an InputError if the export would replace anything but an unedited earlier one. It is for
// before a search, so that the error does not wait for its end.
void CheckExportPath(const Path& path, const Space& space);

// FILE.npz, FILE.csv, or else a folder of images by class. Throws an InputError.
void Export(const analysis::Review& review, const Path& path);

// Findings with what a model should be taught to say about them, and the formats that hold them.
struct Example {
  const analysis::Case* source = nullptr;
  int label = 0;
  Values outputs;  // In place of the label, where there are no classes.
};

// A case gets its seed's true label, if that is known. Otherwise it gets the answer that most
// models give, or the first model's among equals. Models without an answer have no vote. Where the
// vote means nothing, the seed's answer stands in; without that too, the case is left out.
std::vector<Example> ChooseTargets(const analysis::Review& review);

// "label", or "y0", "y1" and so on; and an example's cells under them.
Cells TargetNames(const analysis::Review& review);
Cells TargetCells(const Example& example);

// Throws an InputError if a folder holds anything but the unedited files of an export.
void CheckImageFolder(const Path& folder);
void WriteImageFolder(const analysis::Review& review, const std::vector<Example>& examples,
                      const Path& folder);

std::string EncodeCsv(const analysis::Review& review, const std::vector<Example>& examples);
std::string EncodeNpz(const analysis::Review& review, const std::vector<Example>& examples);

}  // namespace dxp::output
