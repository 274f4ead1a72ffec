
#include "fuzzer/analysis/merge_findings.h"

#include <set>

#include "corpus/base/hash.h"
#include "fuzzer/state/campaign_record.h"
#include "fuzzer/state/findings_log.h"
#include "fuzzer/state/provenance.h"

namespace dxp::analysis {
namespace {

namespace fs = std::filesystem;

void AddLines(const Path& from, const Path& to) {
  const std::vector<std::string> old = ReadLines(to, /*repair=*/true);
  std::set<std::string> known(old.begin(), old.end());
  std::vector<std::string> lines = ReadLines(from, /*repair=*/false);
  std::erase_if(lines, [&](const std::string& line) { return !known.insert(line).second; });
  if (lines.empty()) return;
  CreateFolder(to.parent_path());
  AppendLine(to, fmt::to_string(fmt::join(lines, "\n")));
}

void CheckModels(const std::vector<state::Logged>& all) {
  for (const state::Logged& one : all) {
    if (state::SameModels(one.line.fields, all[0].line.fields)) continue;
    throw InputError(
        "{} was found for {}, but {} for other models or versions: {}. Merge them into "
        "separate folders.",
        all[0].file.string(), state::ModelNames(all[0].line.fields), one.file.string(),
        state::ModelNames(one.line.fields));
  }
}

// Each gets a suffix from where it lies, so that a second merge replaces it.
void CopyRecords(const state::Workdir& source, const state::Workdir& target,
                 const Messages& messages) {
  for (const auto& [file, record] : state::ReadCampaignRecords(source, messages)) {
    const uint64_t number = Hash(fs::weakly_canonical(fs::absolute(file)).native()) % 1'000'000'000;
    state::WriteCampaignRecord(target.Record(fmt::format(".spare{}", number)), record);
  }
}

}  // namespace

void MergeCounted(const Path& from, const Path& to, const Renamed& renamed) {
  const std::string start = from.filename();
  std::set<Path> journals;
  std::error_code unknown;
  for (const auto& entry : fs::directory_iterator(fs::absolute(from).parent_path(), unknown)) {
    if (entry.path().filename().native().starts_with(start)) journals.insert(entry.path());
  }
  for (const Path& journal : journals) {
    std::string key = journal.filename().string().substr(start.size());
    key = key.substr(0, key.find('.'));
    AddLines(journal, to.string() + (renamed.contains(key) ? renamed.at(key) : key));
  }
}

MergedFindings MergeFindings(const std::vector<state::Workdir>& sources,
                             const state::Workdir& target, const Messages& messages) {
  std::vector<state::Logged> all = state::ReadLogs(target);
  const size_t own = all.size();
  for (const state::Workdir& source : sources)
    std::ranges::move(state::ReadLogs(source), std::back_inserter(all));
  CheckModels(all);

  const Path folder = target.Log().parent_path();
  CreateFolder(folder);
  const Lease lease(target.LeaseFile(), "");
  const Path log = target.Log(lease.suffix());
  SweepTemporaries(folder);
  state::MendLog(log);
  std::set<std::string> names;
  for (size_t i = 0; i < own; ++i) names.insert(all[i].line.artifact);
  Renamed renamed;
  for (state::Logged& one : std::span(all).subspan(own)) {
    if (!Exists(one.file)) {
      messages.warning(fmt::format("{} is in a log, but is missing.", one.file.string()));
      continue;
    }
    const std::string bytes = ReadFile(one.file);
    const Path file = target.Artifact(Hex(Hash(bytes)) + one.file.extension().string());
    const std::string name = file.filename();
    renamed[Hex(Hash(one.line.artifact))] = Hex(Hash(name));
    WriteNewFile(file, bytes);
    if (!names.insert(name).second) continue;
    one.line.fields["artifact"] = name;
    AppendLine(log, ToLine(one.line.fields));
  }
  for (const state::Workdir& source : sources) {
    MergeCounted(source.CountedStem(), target.CountedStem(), renamed);
    for (const Path& file : source.CrashLogs()) AddLines(file, target.CrashLog());
    CopyRecords(source, target, messages);
  }
  return {std::move(renamed), log, names.size() - own, names.size()};
}

}  // namespace dxp::analysis
