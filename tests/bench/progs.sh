#!/usr/bin/env bash
# How true a BPF program's measured cost is by each method, and what probes add to it. The part that needs
# fentry runs in the 6.1 guest, where perf's own probes work too.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=../e2e/progs.bash
source "$ROOT/tests/e2e/progs.bash"

TRIES=5

# time_of KIND: the CPU time of one run, in ns, as the loader last saw it.
time_of() {
	awk -v kind="$1" '$1 == kind { print $2 }' times
}

# alone KIND RUNS
alone() {
	run_programs "$2" && time_of "$1"
}

# watch_copies FOLDER [COMMAND...]: loads the program anew in three folders there, and has the command, if any,
# watch each. Where the code happens to lie moves an emulated time by a tenth.
watch_copies() {
	local copy
	for copy in "$1"/{1,2,3}; do
		mkdir -p "$copy" && cd "$copy"
		load_programs -w "$ROUNDS" plain
		if (($# > 1)); then
			background "${@:2}" -b "$(id_of plain)" -- sh -c 'touch ready && sleep 1000' 2>/dev/null
			eventually test -e ready
		fi
		cd ../..
	done
}

# time_in_turns FOLDER...: many short batches of each copy, since emulation is unsteady.
time_in_turns() {
	local i copy ns
	for ((i = 0; i < 150; i++)); do
		for copy; do
			echo 1000 >"$copy/go" && read -r _ ns <"$copy/done"
			echo "$ns" >>"$copy/../batches"
		done
	done
}

# added_in FOLDER: to a run, in ns, by the best batch there and the best unwatched one.
added_in() {
	calculate "$(least_of 1 cat "$1/batches") - $(least_of 1 cat bare/batches)"
}

# reported_over_real KIND RUNS BASE OPTION...: tally's time for a run with its hook, over that of the runs just
# before and after it, less BASE.
reported_over_real() {
	local before
	before=$(alone "$1" "$(($2 / 4))")
	measure "$2" -b "$(id_of "$1")" "${@:4}"
	calculate "($(field "$1" run-time) / $2 + $(field "$1" run-time hook-ns-per-run | sed s/null/0/)) \
		/ (($before + $(alone "$1" "$(($2 / 4))")) / 2 - $3)"
}

median_of_tries() {
	local i
	for ((i = 0; i < TRIES; i++)); do "$@"; done | median
}

# Loads a program of about 1 µs, of $ROUNDS rounds, and sets $LOOP to the time that the loop which runs it adds.
load_microsecond() {
	load_programs -w 1000 plain empty
	LOOP=$(least_of "$TRIES" alone empty 50000)
	ROUNDS=$(calculate "1e6 / ($(least_of "$TRIES" alone plain 50000) - $LOOP)" | cut -d. -f1)
	unload_programs
	load_programs -w "$ROUNDS" plain
}

# accuracy METHOD RUNS
accuracy() {
	limit "1 us program by $1: reported / unprobed time" ratio \
		"$(median_of_tries reported_over_real plain "$2" "$LOOP" --bpf-method "$1")" 0.9 1.1
}

load_microsecond
if [ -n "${GUEST:-}" ]; then
	accuracy probes 40000
	SETS=("task-clock,faults,cs,migrations" "faults,minor-faults,major-faults,migrations")
	watch_copies bare
	for events in "${SETS[@]}"; do
		watch_copies "tally-$events" tally stat -e "$events" --bpf-method probes
		watch_copies "perf-$events" "$PERF" stat -e "$events"
	done
	time_in_turns ./*/[123]
	for events in "${SETS[@]}"; do
		compare "a run's cost of $events" ns "$(added_in "tally-$events")" "$(added_in "perf-$events")" 1/3
	done
	exit
fi
accuracy statistics 100000
accuracy sampling 1000000
unload_programs

# The probed function alone takes a nanosecond or two, so all of a call's time is slowdown.
for kind in uprobe uretprobe; do
	load_programs -w 40 "$kind"
	limit "$kind: program and hook / measured slowdown" ratio \
		"$(median_of_tries reported_over_real "$kind" 20000 0)" 0.75 1.25
	unload_programs
done

"$ROOT/scripts/packages" install guest
"$ROOT/tests/guest/boot" 6.1 "bash tests/bench/progs.sh"
