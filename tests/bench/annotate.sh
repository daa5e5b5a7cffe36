#!/bin/bash
# annotate: half of perf's time, for one function and for all that have samples.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
export HOME=$PWD

GUARD=()

# both WHAT RUNS NAME OPTION...: perf reads NAME.perf. tally reads that, and its own NAME.tally.
both() {
	local perf_ms kind
	perf_ms=$(RUNS=$2 wall_ms "${GUARD[@]}" "$PERF" annotate --stdio --skip-missing -i "$3.perf" "${@:4}")
	for kind in perf tally; do
		compare "annotate $1, $kind's file" ms \
			"$(RUNS=$2 wall_ms tally annotate --stdio --skip-missing -i "$3.$kind" "${@:4}")" "$perf_ms" 1/2
	done
}

# record_both NAME OPTION...
record_both() {
	"$PERF" record -q -o "$1.perf" -e cpu-clock:u "${@:2}" >/dev/null
	tally record -q -o "$1.tally" -e cpu-clock:u "${@:2}" >/dev/null
}

record_both loop "$WORKLOADS/hot_loop" divide 300
both "one small function" 10 loop divide

# perf 6.12 often crashes part of the way through a whole recording. Its time up to then favours it.
GUARD=(sh -c '"$@" || true' -)

# tally itself has DWARF and sources, and calls libc, whose DWARF may be installed.
"$WORKLOADS/make_profile" 20000 >input.data
record_both report tally report -i input.data --format folded -q
both "all of a program with sources" 1 report

record_both stripped jq -n '[range(300000) | tostring] | sort | length'
both "all of a stripped program" 1 stripped
