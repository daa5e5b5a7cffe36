# shellcheck shell=bash

# made_up FILE: writes a recording. Standard input has lines of "EVENT|CONTAINER|comm;outermost;...;leaf|SAMPLES".
made_up() {
	tr '|' '\t' | "$WORKLOADS/made_up_profile" >"$1"
}

# Writes tally.data.old and tally.data.
made_up_change() {
	printf 'cpu-clock||app;run;main;%s\n' 'dropped|200' 'slower|200' 'steady|490' | made_up tally.data.old
	printf 'cpu-clock||app;run;main;%s\n' 'slower|600' 'steady|510' | made_up tally.data
}
