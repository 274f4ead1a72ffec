#include "fuzzer/output/html_report.h"

#include <absl/strings/str_replace.h>

#include <string_view>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/output/own_files.h"
#include "fuzzer/output/page_data.h"
#include "fuzzer/output/print_verdicts.h"
#include "fuzzer/state/relative_paths.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wc23-extensions"
#endif

namespace dxp::output {
namespace {

// The files of the folder `page`, as they were when the program was built.

// clang-format off
constexpr unsigned char kStyle[] = {
#embed "page/theme.css" suffix(,)
#embed "page/page.css" suffix(,)
#embed "page/elements.css" suffix(,)
#embed "page/evidence.css" suffix(,)
#embed "page/causes.css" suffix(,)
#embed "page/verdicts.css" suffix(,)
#embed "page/findings.css" suffix(,)
#embed "page/campaign.css"
};

constexpr unsigned char kScript[] = {
#embed "page/elements.js" suffix(,)
#embed "page/words.js" suffix(,)
#embed "page/planes.js" suffix(,)
#embed "page/overlays.js" suffix(,)
#embed "page/sounds.js" suffix(,)
#embed "page/pictures.js" suffix(,)
#embed "page/answers.js" suffix(,)
#embed "page/finding.js" suffix(,)
#embed "page/findings.js" suffix(,)
#embed "page/causes.js" suffix(,)
#embed "page/verdicts.js" suffix(,)
#embed "page/charts.js" suffix(,)
#embed "page/campaign.js" suffix(,)
#embed "page/page.js"
};
// clang-format on

std::string_view PageStyle() { return {reinterpret_cast<const char*>(kStyle), sizeof(kStyle)}; }

std::string_view PageScript() { return {reinterpret_cast<const char*>(kScript), sizeof(kScript)}; }

// The policy lets the page's own style and script run, and lets nothing be fetched. Trusted types
// make the browser refuse any text that the script might hand over as markup.
constexpr std::string_view kPage = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="dxp-fuzz report">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>dxp-fuzz: {models}</title>
<style nonce="{nonce}">
{style}</style>
</head>
<body>
<main id="plain">
<h1>{verdict}</h1>
<ol>
{causes}</ol>
<p>The findings and charts need scripts, which this viewer does not run. Download the file and open it.</p>
</main>
<script type="application/json" id="data">{data}</script>
<script nonce="{nonce}">
"use strict";
{script}</script>
</body>
</html>
)";

std::string AsText(const std::string& text) {
  const std::string utf8 = Json::parse(ToLine(text));
  return absl::StrReplaceAll(
      utf8, {{"<", "&#60;"}, {">", "&#62;"}, {"&", "&#38;"}, {"\"", "&#34;"}, {"'", "&#39;"}});
}

// Without a "<", no name can end the element or open a comment in it.
std::string AsScriptData(const Json& data) {
  return absl::StrReplaceAll(ToLine(data), {{"<", "\\u003c"}});
}

// For viewers that forbid scripts, as some CI servers do.
std::string PlainCauses(const analysis::Review& review) {
  constexpr size_t kMost = 50;
  std::string html;
  for (const state::ModelVerdict& verdict : review.verdicts) {
    for (const state::VerdictCause& cause : verdict.causes)
      html += fmt::format("<li><b>{}</b> {}</li>\n", AsText(cause.Place()),
                          AsText(state::WithRelativePaths(cause.words)));
  }
  for (const analysis::Cause& cause :
       std::span(review.causes).first(std::min(kMost, review.causes.size()))) {
    html += fmt::format("<li><b>{}</b> ({}) {}</li>\n", AsText(cause.title),
                        Count(cause.cases.size(), "finding"),
                        AsText(fmt::to_string(fmt::join(cause.explanation, " "))));
  }
  return html;
}

}  // namespace

void CheckReportPath(const Path& file) {
  if (!file.has_filename()) throw InputError("{} is a folder, not a file.", file.string());
  const std::string present = ContentToReplace(file, "report");
  if (present.empty() || IsSealed(present)) return;
  // Reports of version 0.2 have no seal, and are known by their first and last lines.
  constexpr std::string_view kUnsealedStart =
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"generator\" content=\"dxp-fuzz\">\n";
  if (!present.starts_with(kUnsealedStart) || !present.ends_with("</script>\n</body>\n</html>\n"))
    RefuseToReplace(file, "report");
}

void WriteReport(const analysis::Review& review, const Path& file) {
  CheckReportPath(file);
  const std::string data = AsScriptData(PageData(review));
  // A nonce that depends on all names cannot be among them.
  std::string page =
      fmt::format(kPage, fmt::arg("nonce", Hex(Hash(data))),
                  fmt::arg("models", AsText(fmt::to_string(fmt::join(review.models, ", ")))),
                  fmt::arg("style", PageStyle()), fmt::arg("verdict", AsText(HeadlineOf(review))),
                  fmt::arg("causes", PlainCauses(review)), fmt::arg("data", data),
                  fmt::arg("script", PageScript()));
  CreateFolder(file.parent_path());
  WriteFile(BehindLink(file), Sealed(std::move(page)));
}

}  // namespace dxp::output
