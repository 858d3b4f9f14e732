# Completion for fish. `fusescope complete` knows the commands, the options and the graph's names.

function __fusescope_complete
    set -l word (commandline --current-token --cut-at-cursor)
    set -l typed (commandline --current-process --cut-at-cursor --tokenize) "$word"
    set typed (string replace --regex -- '^~/' "$HOME/" $typed)
    set -l answer (printf '%s\n' $typed[2..-1] | command $typed[1] complete 2>/dev/null)

    printf '%s\n' $answer[2..-1] | string replace --filter ' ' \t
    if test "$answer[1]" = files
        __fish_complete_path "$word"
    end
end

complete --command fusescope --no-files --arguments '(__fusescope_complete)'
