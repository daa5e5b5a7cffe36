#compdef tally
# The bash completion, which tally prints from its option tables, does the work.
local candidates
if candidates=$(bash -c 'eval "$("$1" help --completion)"; _tally_candidates "$@"' bash "${(@Q)words[1,CURRENT]}"); then
	compadd -- "${(@f)candidates}"
else
	_files
fi
