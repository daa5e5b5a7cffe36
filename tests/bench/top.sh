#!/usr/bin/env bash
# `top` beside `perf top`, each in a terminal of its own and both at once, so that they sample the same work: two
# python3, and then python3 beside compiles, in which few samples share an address.
# The event, the rate, the target and the delay are the same. CPU time is the
# process's, from its start; stacks.sh has the cost of a sample in the kernel.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=../e2e/terminal.bash
source "$ROOT/tests/e2e/terminal.bash"

DURATION=${DURATION:-20} COLS=160 ROWS=50
SAME="-a -e cpu-clock -F 4000 -d 2"

cpu_of() {
	awk -v hertz="$(getconf CLK_TCK)" '{ print ($14 + $15) * 1000 / hertz }' "/proc/$1/stat"
}

# The peak resident size, with each BPF map counted once and in full.
memory_of() {
	local peak maps mapped
	peak=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$1/status")
	maps=$(cat /proc/"$1"/fdinfo/* 2>/dev/null | awk '$1 == "memlock:" { sum += $2 } END { print sum / 1024 }')
	mapped=$(awk '/^[0-9a-f]+-/ { ours = /bpf-map/ } ours && $1 == "Rss:" { sum += $2 } END { print sum + 0 }' "/proc/$1/smaps")
	calculate "($peak + $maps - $mapped) / 1024"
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
	race "top, $1" ""
	race "top -g, $1" -g
	remove_cgroups
}

python=(/usr/bin/python3 "$ROOT/tests/workloads/python_work.py" 100000)
beside python "${python[@]}"
# shellcheck disable=SC2016
beside compiles sh -c 'while clang++ -O2 -c "$0" -o /dev/null; do :; done' "$ROOT/tests/workloads/heavy_compile.cc"
