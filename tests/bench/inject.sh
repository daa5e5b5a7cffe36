#!/bin/bash
# inject and the build-id commands, beside perf's.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
need_command node
export HOME=$PWD RUNS=${RUNS:-3}
NODE=$(realpath "$(command -v node)")

# both WHAT ARGUMENT...
both() {
	compare "$1" ms "$(wall_ms tally "${@:2}")" "$(wall_ms "$PERF" "${@:2}")" 1
}

# fresh_ms PREPARATION COMMAND...: for one that finds its work done the second time.
fresh_ms() {
	eval "$1" >/dev/null
	local start=$EPOCHREALTIME
	"${@:2}" >/dev/null 2>&1
	calculate "1000 * ($EPOCHREALTIME - $start)"
}

# both_fresh WHAT COUNT PREPARATION ARGUMENT...
both_fresh() {
	compare "$1" ms "$(least_of "$2" fresh_ms "$3" tally "${@:4}")" "$(least_of "$2" fresh_ms "$3" "$PERF" "${@:4}")" 1
}

record_node() {
	isolated_perf record -q --no-bpf-event -e cpu-clock -k mono -g "${@:4}" -o "$1" -- \
		node --perf-prof --interpreted-frames-native-stack "$ROOT/tests/workloads/hot_loop.js" "$2" "$3" >/dev/null
}

record_node small.data 300 0
record_node large.data 2000 4000 -F 20000 -B
for size in small large; do
	both_fresh "inject --jit, $size" 1 'rm -rf .debug; find . -name "jitted-*" -delete' inject --jit -i $size.data -o out.data
	both "inject -b, $size" inject -b -i $size.data -o out.data
	both "buildid-list -H, $size" buildid-list -H -i $size.data
done
both "inject" inject -i large.data -o out.data
both "inject --buildid-all" inject --buildid-all -i large.data -o out.data
both "inject -B" inject -B -i large.data -o out.data
both "buildid-list" buildid-list -i small.data
both "buildid-list -k" buildid-list -k
both "buildid-list -m" buildid-list -m
both "buildid-cache -l" buildid-cache -l
both "buildid-cache -M" buildid-cache -M small.data
both_fresh "buildid-cache -a node" 5 'rm -rf .debug' buildid-cache -a "$NODE"
both_fresh "buildid-cache -r node" 5 "tally buildid-cache -a $NODE" buildid-cache -r "$NODE"
