# shellcheck shell=bash
# Completion for bash. `fusescope complete` knows the commands, the options and the graph's names.

_fusescope() {
  local cur words cword
  _get_comp_words_by_ref -n =: cur words cword

  local typed=() word
  for word in "${words[@]:0:cword}" "$cur"; do
    word=${word//[\'\"\\]/}
    typed+=("${word/#\~\//$HOME/}")
  done
  local answer
  mapfile -t answer < <(printf '%s\n' "${typed[@]:1}" | "${typed[0]}" complete 2>/dev/null)

  # Bash replaces only what follows the word's last = or colon.
  local kept=${typed[-1]%"$2"}
  COMPREPLY=()
  for word in "${answer[@]:1}"; do
    word=${word%% *}
    COMPREPLY+=("${word#"$kept"}")
  done
  if [[ ${COMPREPLY[0]-} == *[.=:] ]]; then compopt -o nospace; fi
  if [[ ${answer[0]-} == files ]]; then compopt -o default; fi
}

complete -F _fusescope fusescope
