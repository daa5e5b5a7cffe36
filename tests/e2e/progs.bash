# shellcheck shell=bash
# What the tests and benchmarks of BPF programs share. See tests/workloads/bpf_load.c.

# load_programs [OPTION...] KIND...: returns once they are attached, and leaves the loader's process id in $LOADER.
load_programs() {
	rm -f ids
	background "$WORKLOADS/bpf_load" -c "$@" >ids
	LOADER=$PID
	eventually test -s ids
}

unload_programs() {
	echo 0 >go
	wait "$LOADER"
}

id_of() {
	awk -v kind="$1" '$1 == kind { print $2 }' ids
}

# run_programs COUNT: leaves "KIND NANOSECONDS" in the file `times`.
run_programs() {
	echo "$1" >go && cat ./done >./times
}

# while_running COUNT COMMAND...: a command of tally's or perf's, timed by that many runs of each program.
while_running() {
	"${@:2}" -- sh -c "echo $1 >go && cat done >times"
}

# measure COUNT OPTION...: leaves the JSON in the file `counts`.
measure() {
	while_running "$1" tally stat -j -o counts "${@:2}"
}

# field KIND EVENT [KEY]: of that program's line for the event; by default its count.
field() {
	jq -r --arg prog "$1_work" --arg event "$2" --arg key "${3:-counter-value}" \
		'select(.prog == $prog and .event == $event) | .[$key] | tonumber? // .' counts
}

# holds JQ_CONDITION: on the array of the lines that have an event, with `value` for a line's count.
holds() {
	jq -es "def value: .\"counter-value\" | tonumber? // .; map(select(.event)) | $1" counts >/dev/null && return
	printf '%s\nis not true of:\n%s\n' "$1" "$(<counts)" >&2
	return 1
}

is_unloaded() {
	! bpftool prog show id "$1" >/dev/null 2>&1
}
