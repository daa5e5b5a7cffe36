# shellcheck shell=bash
# What the benchmarks share. One starts with `source "$(dirname "$0")/lib.bash"`, runs as root in a scratch folder
# with tally on PATH and the peer in $PERF, and has the helpers of the end-to-end tests.
set -euo pipefail

BATS_TEST_TMPDIR=$(mktemp -d) BATS_TEST_NUMBER=0
bats_require_minimum_version() { :; }
skip() {
	echo "skipped: $*"
	exit 0
}
# shellcheck source=../e2e/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/helpers.bash"
trap 'teardown; rm -rf "$BATS_TEST_TMPDIR"' EXIT
setup
need_root
need_peer_perf

# compare WHAT UNIT TALLY PERF MOST: met if TALLY / PERF is at most MOST, which may be a fraction such as 1/4.
compare() {
	local ratio
	ratio=$(calculate "$3 / $4")
	print_row "$1, $2" "$3" "$4" "$ratio" "<= $5" "$ratio <= $5"
}

# limit WHAT UNIT TALLY LEAST MOST: for a target that is not set against perf.
limit() {
	print_row "$1, $2" "$3" - - "$4..$5" "$3 >= $4 && $3 <= $5"
}

# print_row WHAT TALLY PERF RATIO TARGET CONDITION
print_row() {
	# awk would read a figure such as "nan" as a variable, and so as 0.
	[[ $2 =~ ^-?[0-9.] ]] || set -- "${@:1:5}" 0
	awk -v what="$1" -v tally="$2" -v perf="$3" -v ratio="$4" -v target="$5" '
		function figure(x) { return x == "-" ? x : sprintf(x * x >= 10000 ? "%.0f" : "%.3g", x) }
		BEGIN {
			printf "%-62s %9s %9s %7s %12s  %s\n", what, figure(tally), figure(perf), figure(ratio), target,
				('"$6"') ? "met" : "MISSED"
		}'
}

calculate() {
	awk "BEGIN { printf \"%.6f\\n\", $1 }"
}

# least_of COUNT COMMAND...: the least number that the command prints in COUNT runs.
least_of() {
	local i
	for ((i = 0; i < $1; i++)); do "${@:2}"; done | sort -g | sed -n 1p
}

# median: of the numbers on its input, one a line.
median() {
	sort -g | awk '{ all[NR] = $1 } END { print all[int(NR / 2) + 1] }'
}

# wall_ms COMMAND...: its median time from start to exit, over $RUNS runs that are $PAUSE seconds apart.
wall_ms() {
	hyperfine --shell=none --warmup 1 --prepare "sleep ${PAUSE:-0}" --runs "${RUNS:-10}" --export-json timing.json "${*@Q}" >/dev/null 2>&1
	jq '.results[0].median * 1000' timing.json
}

# cpu_ms COMMAND...: the user and system time of it and its children.
cpu_ms() {
	local TIMEFORMAT='%3U + %3S'
	calculate "1000 * ($({ time "$@" >/dev/null 2>&1; } 2>&1))"
}

# peak_mb COMMAND...: its largest resident size.
peak_mb() {
	/usr/bin/time -o peak -f %M "$@" >/dev/null 2>&1
	calculate "$(tail -n 1 peak) / 1024"
}
