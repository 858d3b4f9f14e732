#compdef fusescope
# Completion for zsh. `fusescope complete` knows the commands, the options and the graph's names.

local -a typed answer whole partial
local line word result=1
typed=("${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}")
typed=("${(@)typed/#\~\//$HOME/}")
answer=("${(@f)$(print -rl -- "${(@)typed[2,-1]}" | $typed[1] complete 2>/dev/null)}")

for line in "${(@)answer[2,-1]}"; do
  word=${line%% *}
  line=${word//:/\\:}:${line#* }
  if [[ $word == *[.=:] ]]; then partial+=("${line%:}"); else whole+=("${line%:}"); fi
done
_describe value whole && result=0
_describe value partial -S '' && result=0
[[ $answer[1] == files ]] && _files && result=0
return result
