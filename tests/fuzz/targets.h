// A fuzz target for each kind of file that users give us. A target passes if the parser gives a
// result or an InputError, and what it gives can be used, written and read again.
//
// Where a checksum or compression would stop every mutant at the door, the target's input is the
// content, in parts, and the target packs it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "corpus/base/files.h"
#include "harnesses/domains/constraint.h"

namespace dxp::fuzz {

void FuzzArrays(std::string_view bytes);   // Images, IDX, NPY, NPZ and gzip.
void FuzzOrigin(std::string_view bytes);   // A line of JSON, then an NPY file.
void FuzzHarness(std::string_view bytes);  // TOML.
void FuzzTable(std::string_view bytes);    // Parts: features, rows, and the JSON for @ORIGIN@.
void FuzzSet(std::string_view bytes);      // Parts: names, and a list.
void FuzzLog(std::string_view bytes);      // findings.jsonl.
void FuzzOnnx(std::string_view bytes);
void FuzzPt2(std::string_view bytes);  // A part for each member: its name, a line end, its bytes.

// At least `least` parts; missing ones are empty.
std::vector<std::string> Parts(std::string_view bytes, size_t least);

// Writes a file into the current folder.
Path Save(const Path& name, std::string_view bytes);

void Require(bool condition, std::string_view what);

// Does to an input what a search would, and requires the mutant to survive its file.
void Exercise(const Constraint& constraint, const Input& input, const Space& space);

}  // namespace dxp::fuzz
