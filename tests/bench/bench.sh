#!/usr/bin/env bash
# `tally bench` measures the kernel, so its figures must be perf's.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

# figure PROGRAM PATTERN WORDS...: the number that follows the pattern on the last line that has it.
figure() {
	"$1" bench "${@:3}" | grep -oP "$2\\K[0-9.]+" | tail -n 1
}

# in_line UNIT PATTERN WORDS...
in_line() {
	limit "bench ${*:3}, $1, tally over perf" ratio \
		"$(calculate "$(least_of 3 figure tally "${@:2}") / $(least_of 3 figure "$PERF" "${@:2}")")" 0.67 1.5
}

in_line ops/s 'Averaged ' futex hash -r 1
in_line ops/s 'Averaged ' futex lock-pi -r 1 -M
in_line ms ' in ' -r 5 futex wake -t 256
in_line ms ' in ' -r 5 futex wake-parallel -t 256 -w 2
in_line ms ' in ' -r 5 futex requeue -t 256
in_line s 'time: ' sched messaging -g 4
taskset -cp 0 $$ >/dev/null
in_line s 'time: ' sched pipe -l 100000
