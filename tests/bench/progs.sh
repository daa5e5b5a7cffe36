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

# best_under COMMAND...: the time of a run in the best of many short batches, since emulation is unsteady.
best_under() {
	# shellcheck disable=SC2016
	"$@" sh -c 'for i in $(seq 150); do echo 2000 >go; read -r _ ns <done; echo "$ns"; done' 2>/dev/null |
		sort -g | sed -n 1p
}

# added_by COMMAND...: what it adds to a run, in ns.
added_by() {
	calculate "$(best_under "$@" --) - $(best_under env)"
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

# Loads a program of about 1 µs, and sets $LOOP to the time that the loop which runs it adds.
load_microsecond() {
	local rounds
	load_programs -w 1000 plain empty
	LOOP=$(least_of "$TRIES" alone empty 50000)
	rounds=$(calculate "1e6 / ($(least_of "$TRIES" alone plain 50000) - $LOOP)")
	unload_programs
	load_programs -w "${rounds%.*}" plain
}

# accuracy METHOD RUNS
accuracy() {
	limit "1 us program by $1: reported / unprobed time" ratio \
		"$(median_of_tries reported_over_real plain "$2" "$LOOP" --bpf-method "$1")" 0.9 1.1
}

load_microsecond
if [ -n "${GUEST:-}" ]; then
	accuracy probes 40000
	for events in task-clock,faults,cs,migrations faults,minor-faults,major-faults,migrations; do
		compare "a run's cost of $events" ns \
			"$(added_by tally stat -b "$(id_of plain)" -e "$events")" \
			"$(added_by "$PERF" stat -b "$(id_of plain)" -e "$events")" 1/3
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
