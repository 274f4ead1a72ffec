#include "fuzzer/cli/flag_setters.h"

namespace dxp {

std::vector<Flag> GateFlags() {
  return {
      {"labels", "FILE",
       "The seeds' true labels: IDX, NPY, NPZ, text or CSV, with :NAME for one column or array; a "
       "folder of class folders; `folders` for the seeds' own; or column:NAME for a table's.",
       Set(&Options::labels, ReadWords)},
      {"label_names", "A,B",
       "What the labels call the classes, in the order of the models' outputs.",
       Set(&Options::label_names, ReadWords)},
      {"export", "PATH",
       "Write the findings with the label that most models give, for training: to FILE.npz, "
       "FILE.csv, or a folder of images by class.",
       Set(&Options::export_path, ReadWord)},
  };
}

}  // namespace dxp
