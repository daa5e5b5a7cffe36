# The bash completion, which tally prints from its option tables, does the work.
function __tally_candidates
    set -l word (commandline -ct)
    bash -c 'eval "$("$1" help --completion)"; _tally_candidates "$@"' bash (commandline -opc) "$word"
    or __fish_complete_path "$word"
end
complete -c tally -f -a '(__tally_candidates)'
