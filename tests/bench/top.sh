#!/usr/bin/env bash
# `top` beside `perf top`, each in a terminal of its own and both at once, so that they sample the same work: two
# python3, and then python3 beside compiles, in which few samples share an address. The event, the rate, the target,
# the delay and the duration are the same. With -g, perf follows frame pointers and tally unwinds whole stacks.
#
# CPU time is the process's, user and system, from its start. What a sample costs in the interrupt is counted for
# neither, since the kernel times tally's program but not the writing of perf's record; stacks.sh has the former.
# Memory is the peak resident size, with BPF maps and perf_event rings, each once and in full.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=../e2e/terminal.bash
source "$ROOT/tests/e2e/terminal.bash"

DURATION=${DURATION:-20} COLS=160 ROWS=50
SAME="-e cpu-clock -F 4000 -d 2"

cpu_of() {
	awk -v hertz="$(getconf CLK_TCK)" '{ print ($14 + $15) * 1000 / hertz }' "/proc/$1/stat"
}

# mapped_kb PID PATTERN FIELD
mapped_kb() {
	awk -v pattern="$2" -v field="$3:" '/^[0-9a-f]+-/ { ours = $6 ~ pattern } ours && $1 == field { sum += $2 }
		END { print sum + 0 }' "/proc/$1/smaps"
}

# Only some of their pages are in the resident size, and a BPF ring's are there twice.
memory_of() {
	local peak maps rings mapped
	peak=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$1/status")
	maps=$(cat /proc/"$1"/fdinfo/* 2>/dev/null | awk '$1 == "memlock:" { sum += $2 } END { print sum / 1024 }')
	rings=$(mapped_kb "$1" perf_event Size)
	mapped=$(mapped_kb "$1" 'bpf-map|perf_event' Rss)
	calculate "($peak + $maps + $rings - $mapped) / 1024"
}

# race TITLE OPTIONS
race() {
	local tally perf
	PANE=tally launch "tally top $SAME $2"
	# perf mounts tracefs and leaves it there, hence the namespace.
	PANE=perf launch "unshare -m $PERF top $SAME $2"
	sleep "$DURATION"
	PANE=tally shows python3 && PANE=perf shows python3
	tally=$(PANE=tally program) perf=$(PANE=perf program)
	compare "$1: CPU time in $DURATION s" ms "$(cpu_of "$tally")" "$(cpu_of "$perf")" 1/4
	compare "$1: peak memory with maps" MB "$(memory_of "$tally")" "$(memory_of "$perf")" 1/4
	kill -KILL "$tally" "$perf"
	term kill-session -t tally
	term kill-session -t perf
}

# beside TITLE COMMAND...
beside() {
	make_cgroup
	background in_cgroup "$CGROUP_DIR" "${python[@]}"
	background in_cgroup "$CGROUP_DIR" "${@:2}"
	disown -a
	race "top, $1" -a
	race "top -g, $1" "-a -g"
	remove_cgroups
}

python=(/usr/bin/python3 "$ROOT/tests/workloads/python_work.py" 100000)
background "${python[@]}"
race "top -p, python" "-p $PID"
stop_background
beside python "${python[@]}"
# shellcheck disable=SC2016
beside compiles sh -c 'while clang++ -O2 -c "$0" -o /dev/null; do :; done' "$ROOT/tests/workloads/heavy_compile.cc"
