#!/bin/bash
# `report -b`, --mem-mode and the decoding of Arm SPE beside perf's, on made-up recordings and a real one.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
export HOME=$PWD RUNS=5

# time_both MOST WHAT FILE OPTION...
time_both() {
	compare "$2" ms "$(wall_ms tally report -f --stdio -i "${@:3}")" "$(wall_ms "$PERF" report -f --stdio -i "${@:3}")" "$1"
}

for samples in 2000 20000; do
	"$WORKLOADS/make_trace" many-branches "$samples" trace.data
	time_both 1/2 "report -b, $samples samples of 32 branches" trace.data -b
done
"$WORKLOADS/make_trace" branches 20000 trace.data
time_both 1/2 "report -b, 20000 samples of one loop" trace.data -b
real=$SHARED/data/perf/lbr-cycles-skylake.data
[ ! -e "$real" ] || time_both 1/2 "report -b, 13 real samples" "$real" -b
"$WORKLOADS/make_trace" accesses 50000 trace.data
time_both 1 "report --mem-mode, 200000 loads" trace.data --mem-mode
"$WORKLOADS/make_trace" spe 20000 trace.data
time_both 1 "report --itrace=i1i, 400000 SPE records" trace.data --itrace=i1i
