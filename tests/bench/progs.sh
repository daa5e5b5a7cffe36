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

# under RUNS COMMAND...
under() {
	while_running "$@" >/dev/null 2>&1 && time_of plain
}

# reported KIND RUNS OPTION...: the time of a run with its hook, as tally gives it.
reported() {
	measure "$2" -b "$(id_of "$1")" "${@:3}"
	calculate "$(field "$1" run-time) / $2 + $(field "$1" run-time hook-ns-per-run | sed s/null/0/)"
}

median_of_tries() {
	local i
	for ((i = 0; i < TRIES; i++)); do "$@"; done | sort -g | sed -n "$((TRIES / 2 + 1))p"
}

# Loads a program of about 1 µs, and sets $UNPROBED to its time less that of the loop that runs it.
load_microsecond() {
	local loop rounds
	load_programs -w 1000 plain empty
	loop=$(least_of "$TRIES" alone empty 50000)
	rounds=$(calculate "1e6 / ($(least_of "$TRIES" alone plain 50000) - $loop)")
	unload_programs
	load_programs -w "${rounds%.*}" plain
	ALONE=$(median_of_tries alone plain 100000)
	UNPROBED=$(calculate "$ALONE - $loop")
}

# accuracy METHOD RUNS
accuracy() {
	limit "1 us program by $1: reported / unprobed time" ratio \
		"$(calculate "$(median_of_tries reported plain "$2" --bpf-method "$1") / $UNPROBED")" 0.9 1.1
}

load_microsecond
if [ -n "${GUEST:-}" ]; then
	accuracy probes 100000
	for events in task-clock,page-faults,context-switches,cpu-migrations page-faults,minor-faults,major-faults,cpu-migrations; do
		compare "added to a run by $events" ns \
			"$(calculate "$(median_of_tries under 100000 tally stat -b "$(id_of plain)" -e "$events") - $ALONE")" \
			"$(calculate "$(median_of_tries under 100000 "$PERF" stat -b "$(id_of plain)" -e "$events") - $ALONE")" 1/3
	done
	exit
fi
accuracy statistics 100000
accuracy sampling 1000000
unload_programs

for kind in uprobe uretprobe; do
	load_programs -w 40 "$kind"
	limit "$kind: program and hook / measured slowdown" ratio \
		"$(calculate "$(median_of_tries reported "$kind" 20000) / $(median_of_tries alone "$kind" 20000)")" 0.75 1.25
	unload_programs
done

"$ROOT/scripts/packages" install guest
"$ROOT/tests/guest/boot" 6.1 "bash tests/bench/progs.sh"
