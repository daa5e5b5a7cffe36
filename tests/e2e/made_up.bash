# shellcheck shell=bash

# made_up FILE: writes a recording. Standard input has lines of "EVENT|CONTAINER|comm;outermost;...;leaf|SAMPLES".
# Each sample has a period of 1,000,000.
made_up() {
	awk -F '|' -v OFS='\t' '{ comm = frames = $3; sub(/;.*/, "", comm); sub(/^[^;]*;/, "", frames)
		print $1, $4, $4 "000000", frames, "comm=" comm, $2 == "" ? "" : "container=" $2 }' |
		"$WORKLOADS/make_profile" >"$1"
}

# Writes tally.data.old and tally.data.
made_up_change() {
	printf 'cpu-clock||app;run;main;%s\n' 'dropped|200' 'slower|200' 'steady|490' | made_up tally.data.old
	printf 'cpu-clock||app;run;main;%s\n' 'slower|600' 'steady|510' | made_up tally.data
}
