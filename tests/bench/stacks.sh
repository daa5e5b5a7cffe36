#!/usr/bin/env bash
# The time that the sampling program takes for one sample with its whole stack, by the kernel's own statistics.
# record.sh has the share of whole stacks and the memory.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

export HOME=$PWD # for the build-id cache
SOURCES=$ROOT/tests/workloads

# us_a_sample JOB...: over the job's first second, with the misses of an empty cache.
us_a_sample() {
	rm -f tally.data
	background tally record -q -g -F 4999 -e cpu-clock --engine bpf -- "$@" >/dev/null
	eventually test -e tally.data
	tally stat -b "pid:$PID" --bpf-method statistics -e runs,run-time -x, -- sleep 1 2>&1 |
		awk -F, '!/tally_sample/ { next } $3 == "runs" { runs = $1 } $3 == "run-time" { print $1 / runs / 1000 }'
	wait "$PID"
}

limit "a sample in BPF, python3" us "$(least_of 3 us_a_sample /usr/bin/python3 "$SOURCES/python_work.py" 1.5)" 0 2.5
# Its stacks are several times as deep, and nearly all are new.
limit "a sample in BPF, clang" us \
	"$(least_of 3 us_a_sample clang++ -O2 -c "$SOURCES/heavy_compile.cc" -o /dev/null)" 0 10
