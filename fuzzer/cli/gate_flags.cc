#include "fuzzer/cli/flag_setters.h"

namespace dxp {
std::vector<Flag> GateFlags() {
  return {
      {"gate", "DIR",
       "Replay an artifact folder on today's models, and list fixed, still failing and new. With "
       "seeds and a limit, search for new findings too. Exit with 77 if the gate fails.",
       Set(&Options::gate, ReadWord)},
      {"gate_new", "DIR", "Take the new findings from this artifact folder, in place of a search.",
       Set(&Options::gate_new, ReadWord)},
      {"gate_accept", "FILE", "Buckets that do not fail the gate, each on a line with its reason.",
       Set(&Options::gate_accept, ReadWord)},
      {"gate_fail", "all", "The buckets that fail the gate: one of all, new, none.",
       Set(&Options::gate_fail,
           [](const std::string& text) { return ReadChoice(text, {"all", "new", "none"}); })},
      {"gate_margin", "F", "Findings with a smaller margin do not fail the gate.",
       Amount(&Options::gate_margin)},
      {"gate_max_split", "N%",
       "Fail the gate if the search splits more of the seeds. Those that already differ count too.",
       Set(&Options::gate_max_split, ReadPercent)},
      {"gate_json", "FILE", "Write the gate's result as JSON.", Set(&Options::gate_json, ReadWord)},
      {"gate_junit", "FILE", "Write it as JUnit XML, with a test for each bucket.",
       Set(&Options::gate_junit, ReadWord)},
      {"labels", "FILE",
       "The seeds' true labels: IDX, NPY, NPZ, text or CSV, with :NAME for one column or array; a "
       "folder of class folders; `folders` for the seeds' own; or column:NAME for a table's.",
       Set(&Options::labels, ReadWords)},
      {"label_names", "A,B",
       "What the labels call the classes, in the order of the models' outputs.",
       Set(&Options::label_names, ReadWords)},
      {"export", "PATH",
       "Write the findings for training: to FILE.npz, FILE.csv, or a folder of images by class. "
       "Each gets its true label, or without -labels the one that most models give.",
       Set(&Options::export_path, ReadWord)},
  };
}

}  // namespace dxp
