import { UsageError } from "../../../shared/errors.ts";

// Each script only asks the program what fits, so it never goes out of date. The answer is a candidate
// a line, with a tab before its description, or this one line.
export const FILES = ":files";

const SCRIPTS = {
  bash: (name: string, fn: string) => `${fn}() {
  local word rest
  COMPREPLY=()
  while IFS=$'\\t' read -r word rest; do
    if [[ $word == ${FILES} ]]; then compopt -o default 2>/dev/null; else COMPREPLY+=("$word"); fi
  done < <(${name} completion bash --words -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -F ${fn} ${name}
`,
  zsh: (name: string, fn: string) => `#compdef ${name}
${fn}() {
  local -a found
  found=(\${(f)"$(${name} completion zsh --words -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $found[1] == ${FILES} ]]; then
    compset -P '--*='
    _files
  else
    found=("\${(@)found/$'\\t'/:}")
    _describe ${name} found
  fi
}
if [[ $funcstack[1] == _${name} ]]; then ${fn} "$@"; else compdef ${fn} ${name}; fi
`,
  fish: (name: string, fn: string) => `function ${fn}
  set -l typed (commandline -ct)
  set -l words (commandline -opc)
  set -e words[1]
  set -l found (${name} completion fish --words -- $words "$typed" 2>/dev/null)
  if test "$found[1]" = ${FILES}
    __fish_complete_path (string replace -r -- '^--[^=]*=' '' "$typed")
  else
    string join \\n -- $found
  end
end
complete -c ${name} -f -a '(${fn})'
`,
};

export type Shell = keyof typeof SCRIPTS;
export const SHELLS = Object.keys(SCRIPTS);

export function completionScript(shell: Shell, programName: string): string {
  if (!/^\w[\w.-]*$/.test(programName))
    throw new UsageError(
      'For completion, POLYCODE_PROG_NAME may hold only letters, digits, ".", "_" and "-".',
    );
  return SCRIPTS[shell](programName, `_${programName.replace(/\W/g, "_")}_complete`);
}
