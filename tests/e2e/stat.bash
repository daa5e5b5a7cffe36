# shellcheck shell=bash
# What the tests of `stat` share. They print JSON to the file `counts`.

# shellcheck disable=SC2034
WORK=$WORKLOADS/known_work

count() {
	tally stat -j -o counts "$@"
}

# value EVENT [JQ_CONDITION]: the sum of the matching lines' counts; nothing if there is no such line.
value() {
	jq -rs --arg event "$1" "[.[] | select(.event == \$event and (${2:-true})) | .\"counter-value\"]
		| if length == 0 then empty elif all(test(\"^[0-9]\")) then map(tonumber) | add else .[0] end" counts
}

# value_in CGROUP EVENT, for a cgroup below this test's own.
value_in() {
	value "$2" ".cgroup == \"$CGROUP${1:+/}$1\""
}

# used_ms FOLDER: the CPU time that the kernel has booked to a cgroup.
used_ms() {
	awk '$1 == "usage_usec" { print $2 / 1000 }' "$1/cpu.stat"
}

# watch_in_background OPTION...: returns once tally is counting, and leaves its process id in $TALLY.
watch_in_background() {
	rm -f counting finish
	background tally stat -j -o counts "$@" -- "$WORK" create counting await finish
	TALLY=$PID
	eventually test -e counting
}

finish_watching() {
	touch finish
	wait "$TALLY"
}
