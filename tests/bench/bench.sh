#!/usr/bin/env bash
# `tally bench` measures the kernel, so its figures must be perf's.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

TRIES=7

# figures PROGRAM PATTERN WORDS...: each number that follows the pattern.
figures() {
	"$1" bench "${@:3}" | grep -oP "$2\\K[0-9.]+"
}

# in_line UNIT PATTERN WORDS...: by the median of all rounds of several runs, taken in turns. A mean would not do:
# a round in which a woken thread preempts its waker takes ten times as long, and in one process of 16 the kernel
# puts requeue's two futexes in one bucket, which doubles the time.
in_line() {
	local i
	rm -f ours theirs
	for ((i = 0; i < TRIES; i++)); do
		figures tally "${@:2}" >>ours
		figures "$PERF" "${@:2}" >>theirs
	done
	limit "bench ${*:3}, $1, tally over perf" ratio "$(calculate "$(median <ours) / $(median <theirs)")" 0.67 1.5
}

in_line ms 'Run .* in ' futex wake -t 256
in_line ms 'Run .* in ' futex wake-parallel -t 256 -w 2
in_line ms 'Run .* in ' -r 3 futex requeue -t 256
TRIES=3
in_line ops/s 'Averaged ' futex hash -r 1
in_line ops/s 'Averaged ' futex lock-pi -r 1 -M
in_line s 'time: ' sched messaging -g 4
taskset -cp 0 $$ >/dev/null
in_line s 'time: ' sched pipe -l 100000
