
#include "corpus/base/text.h"
#include "fuzzer/cli/flag_values.h"
#include "fuzzer/cli/flags.h"
#include "fuzzer/cli/help.h"
#include "harnesses/file/harness_file.h"

namespace dxp::inline cli {
namespace {

// What may follow "-name=".
struct Offer {
  std::string name;
  std::string summary;
  std::string words;  // Between blanks.
  std::string paths;  // "file", "folder", or nothing.
};

// A flag's reader knows best what it takes, so it is shown a path.
Offer OfferOf(const Flag& flag) {
  Offer offer{flag.name, flag.help.substr(0, std::min(flag.help.find(". "), flag.help.size() - 1))};
  std::vector<std::string> words;
  if (flag.value == "0") words = {"0", "1"};
  if (flag.name == "harness") words = PresetNames();
  try {
    Options scratch;
    flag.set("a/path", scratch);
    const bool has_default = flag.value == Lower(flag.value);
    if (has_default) words = {flag.value};
    if (!has_default) offer.paths = flag.value == "DIR" ? "folder" : "file";
  } catch (const BadChoice& error) {
    words = error.choices;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it takes a number.
  }
  offer.words = fmt::to_string(fmt::join(words, " "));
  return offer;
}

std::string Bash(const std::vector<Offer>& offers) {
  std::string names;
  std::string cases;
  for (const Offer& offer : offers) {
    names += fmt::format(" -{}=", offer.name);
    cases +=
        fmt::format("    {}) words='{}' paths='{}' ;;\n", offer.name, offer.words, offer.paths);
  }
  return fmt::format(R"sh(# Completion for dxp-fuzz, from `dxp-fuzz -completion=bash`.
_dxp_fuzz() {{
  local line=${{COMP_LINE:0:COMP_POINT}} word name value words='' paths='' head one
  [[ $line =~ (\\.|[^\\[:space:]])*$ ]] && word=${{BASH_REMATCH[0]}}
  COMPREPLY=()
  [[ $word == -* ]] || return 0
  if [[ $word != *=* ]]; then
    [[ $word == --* ]] && head=- || head=''
    compopt -o nospace +o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -P "$head" -W '{}' -- "${{word#"$head"}}")
    return 0
  fi
  name=${{word%%=*}} value=${{word##*[=,]}}
  name=${{name#-}}
  case ${{name#-}} in
{}  esac
  # Bash replaces only what follows its last word break, which a comma is not.
  head=${{word%"$value"}}
  [[ $COMP_WORDBREAKS == *=* ]] && head=${{head##*=}}
  compopt +o default 2>/dev/null
  mapfile -t COMPREPLY < <(compgen -P "$head" -W "$words" -- "$value")
  [[ -n $paths ]] || return 0
  while IFS= read -r one; do
    [[ -d ${{one/#\~/$HOME}} ]] && one+=/
    printf -v one %q "$one"
    [[ $one == */ || $paths == file ]] && COMPREPLY+=("$head${{one/#\\~/\~}}")
  done < <(compgen -f -- "${{value//\\/}}")
  [[ ${{COMPREPLY[0]-}} == */ ]] && compopt -o nospace 2>/dev/null
  return 0
}}
complete -o default -F _dxp_fuzz dxp-fuzz
)sh",
                     Trim(names), cases);
}

std::string Zsh(const std::vector<Offer>& offers) {
  std::string text =
      "#compdef dxp-fuzz\n# From `dxp-fuzz -completion=zsh`.\n\n"
      "_dxp_fuzz_value() {\n"
      "  compset -P '*,'\n"
      "  [[ $1 == folder ]] && _files -/\n"
      "  [[ $1 == file ]] && _files\n"
      "  compadd -- ${@[2,-1]}\n"
      "  return 0\n"
      "}\n\n_arguments -S";
  for (const Offer& offer : offers) {
    std::string summary;
    for (const char letter : offer.summary) {
      if (std::string_view("[]:\\").find(letter) != std::string_view::npos) summary += '\\';
      summary += letter;
    }
    text += " \\\n  " +
            ShellWord(fmt::format("-{}=-[{}]:value:{{_dxp_fuzz_value {} {}}}", offer.name, summary,
                                  offer.paths.empty() ? "none" : offer.paths, offer.words));
  }
  return text + " \\\n  '*:corpus, seeds or artifact:_files'\n";
}

std::string Fish(const std::vector<Offer>& offers) {
  std::string text = R"(# Completion for dxp-fuzz, from `dxp-fuzz -completion=fish`.
function __dxp_fuzz_flag -a name summary paths
    set -l word (commandline -ct)
    set -l head (string match -r -- "^--?$name=(?:.*,)?" $word)
    if test -z "$head"
        string match -q -- '*=*' $word; or printf '%s%s=\t%s\n' (string match -r -- '^--?' $word) $name $summary
        return
    end
    set -l start (string sub -s (math (string length -- $head) + 1) -- $word | string unescape)
    set -l values $argv[4..]
    for path in $start*
        if test -d $path -a $paths != none
            set -a values $path/
        else if test $paths = file
            set -a values $path
        end
    end
    string join \n -- $head$values
end

function __dxp_fuzz_flags
)";
  for (const Offer& offer : offers) {
    text += fmt::format("    __dxp_fuzz_flag {} {} {} {}\n", offer.name, ShellWord(offer.summary),
                        offer.paths.empty() ? "none" : offer.paths, offer.words);
  }
  return text + R"(end

complete -c dxp-fuzz -f -n 'string match -q -- "-*" (commandline -ct)' -a '(__dxp_fuzz_flags)'
)";
}

}  // namespace

std::vector<std::string> Shells() { return {"bash", "zsh", "fish"}; }

std::string Completion(const std::string& shell) {
  std::vector<Offer> offers;
  for (const FlagGroup& group : FlagGroups())
    std::ranges::transform(group.flags, std::back_inserter(offers), OfferOf);
  return (shell == "bash" ? Bash : shell == "zsh" ? Zsh : Fish)(offers);
}

}  // namespace dxp::inline cli
