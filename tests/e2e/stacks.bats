#!/usr/bin/env bats
# Whole stacks on both engines, from a workload whose every call chain is known.

load helpers
load stacks

MAIN='^stacks[a-z_]*;_start;[^;]+;[^;]+;main'
SPIN=';spin(;|$)'
MS=60 RATE=999
# An emulated CPU cannot keep up with that.
[ -z "${GUEST:-}" ] || MS=100 RATE=199

# record ENGINE ARGUMENT...: leaves tally.data and its folded stacks. $MODE=:u spares it the kernel's symbols.
record() {
	need_root
	tally record -N --engine "$1" -e "cpu-clock${MODE:-}" -F $RATE -g "${@:2}"
	fold_stacks
}

check_shapes() {
	record "$1" -- "$WORKLOADS/stacks" $MS deep signalled realigned plt vdso system_calls generated threads plugins
	at_least 100 "$MAIN;deep;(recurse;)+burn" 'recurse;burn'
	[ "$(grep 'recurse;burn' stacks.txt | awk '{ print gsub(/recurse/, "") }' | sort -u)" = 900 ]
	at_least 100 "$MAIN;signalled;interrupted;[^;]+;handler;burn" 'handler;burn'
	at_least 100 "$MAIN;realigned;realigned_frame;burn" 'realigned_frame;burn'
	at_least 100 "$MAIN;plt;" 'sched_getcpu'
	at_least 100 "$MAIN;|^stacks;[^;]+;[^;]+;in_thread;" 'clock_gettime'
	(($(samples ';vdso;.*clock_gettime') > 0))
	at_least 100 "$MAIN;system_calls;[_a-zA-Z]*getppid;.*(do_syscall_64|el0_svc)" 'getppid.*(do_syscall_64|el0_svc)'
	at_least 100 "$MAIN;generated;[^;]+;burn" 'JIT.*;burn'
	at_least 100 '^stacks;[^;]+;[^;]+;in_thread;burn' 'in_thread;burn'
	at_least 100 "$MAIN;plugins;plugin_a;burn_for_a" 'burn_for_a'
	at_least 100 "$MAIN;plugins;plugin_b;burn_for_b" 'burn_for_b'
}

# bats test_tags=guest:all
@test "BPF: deep, signal, realigned, PLT, vDSO, kernel, generated, thread and dlopen stacks are whole" {
	check_shapes bpf
}

@test "perf engine: the same stacks are whole" {
	check_shapes perf
}

# Few enough bytes for the ring to hold them all, however long an emulated reader takes.
# bats test_tags=guest:arm64
@test "perf engine: copied registers and bytes lead through a signal frame" {
	record perf --call-graph dwarf,8192 -- "$WORKLOADS/stacks" $MS signalled
	at_least 100 "$MAIN;signalled;interrupted;[^;]+;handler;burn" 'handler;burn'
}

@test "a file that was out of reach at first is unwound once a copy of it runs" {
	for engine in bpf perf; do
		strip -o gone "$WORKLOADS/spinner" && cp gone copy
		# shellcheck disable=SC2016
		HOME=$PWD MODE=:u record $engine -- sh -c 'kill -STOP $PPID; ./gone work 30; rm gone; kill -CONT $PPID; ./copy work 300'
		at_least 90 '^copy;[^;]+;__libc_start_main' '^copy;'
	done
}

@test "the same stacks are whole while the smallest cache and tables overflow" {
	TALLY_SMALLEST_TABLES=1 check_shapes bpf
}

# bats test_tags=guest:arm64
@test "stacks go through ld.so's resolver and a PLT without unwind information" {
	for engine in bpf perf; do
		LD_BIND_NOT=1 record $engine --call-graph dwarf,8192 -- "$WORKLOADS/stacks_lazy" $MS plt
		# All that is left is the start of the process. Without symbols, the resolver is known by its file.
		at_least 85 "$MAIN;plt;(_dl_runtime_resolve|ld-linux)" '_dl_lookup_symbol|ld-linux'
	done
}

@test "stacks are whole from .debug_frame, and from frame pointers alone" {
	for engine in bpf perf; do
		for form in debug_frame fp; do
			MODE=:u record $engine -- "$WORKLOADS/stacks_$form" $MS deep
			at_least 95 "$MAIN;deep;(recurse;)+burn;spin" "$SPIN"
		done
	done
}

@test "--call-graph fp follows frame pointers and nothing else" {
	for engine in bpf perf; do
		MODE=:u record $engine --call-graph fp -- "$WORKLOADS/stacks_fp" $MS brief
		at_least 95 ';main;brief;burn;spin' "$SPIN"
		MODE=:u record $engine --call-graph fp -- "$WORKLOADS/stacks" $MS brief
		[ "$(samples "$SPIN")" -gt 0 ]
		[ "$(samples 'main;brief;burn;spin')" = 0 ]
	done
}

@test "BPF: stacks go past untouched pages, and from one stack to another" {
	record bpf -- "$WORKLOADS/stacks" 200 wide other_stack
	at_least 100 "$MAIN;wide;burn" 'wide;burn'
	at_least 90 "$MAIN;other_stack;interrupted;[^;]+;handler;burn" 'handler;burn'
}

@test "a stack past the limit keeps its 1,024 innermost frames, and is not counted as whole" {
	MODE=:u record bpf -- "$WORKLOADS/stacks" $MS too_deep
	[ "$(grep 'burn;spin ' stacks.txt | tr ';' '\n' | grep -c '^recurse')" = 1022 ]
	[ "$(samples '_start.*spin')" = 0 ]
}

@test "processes that live 5 ms have whole stacks before and after their exec" {
	for engine in bpf perf; do
		record $engine -- "$WORKLOADS/stacks" 200 processes
		at_least 100 "$MAIN;(processes|brief);burn;spin" "$SPIN"
		between "$(share ';brief;' "$SPIN")" 45 75
	done
}

@test "several events each get their own rows, in children too" {
	need_root
	tally record -qN --engine bpf -g -e cpu-clock/freq=999/,page-faults/period=1/ -- "$WORKLOADS/stacks" 100 processes
	tally report --stdio --no-children -g none --sort sym -n >text
	between "$(awk '/of event/ { clock = /cpu-clock/ } clock && $NF == "spin" { print $2 }' text)" 70 130
	between "$(awk '/of event/ { faults = /page-faults/ } faults && /%/ { sum += $2 } END { print sum }' text)" 400 8000
}

# Prints how many stacks of the tree lie under `even` or `odd` but have the other parity.
misplaced() {
	awk '/;spin [0-9]+$/ { odd = /;odd;/; if (gsub(/;left/, "") % 2 != odd) wrong += $NF } END { print wrong + 0 }' stacks.txt
}

@test "thousands of stacks that differ in one frame never share a row" {
	background "$WORKLOADS/stacks" 60000 even
	local even=$PID
	background "$WORKLOADS/stacks" 60000 odd
	eventually grep -q stacks "/proc/$PID/comm"
	record bpf -F 9999 -p "$even,$PID" -- sleep 1
	[ "$(grep -c ';even;.*;spin ' stacks.txt)" -gt 200 ]
	[ "$(grep -c ';odd;.*;spin ' stacks.txt)" -gt 200 ]
	[ "$(misplaced)" = 0 ]
	at_least 100 "$MAIN;(even|odd);" "$SPIN"
}

# bats test_tags=guest:6_12
@test "a full table drops nothing" {
	MODE=${GUEST:+:u} TALLY_SMALLEST_TABLES=1 record bpf -- "$WORKLOADS/stacks" 500 odd
	[ "$(misplaced)" = 0 ]
	tally report --stats >text
	run ! grep -E 'full' text
	# Under emulation the timer's own interrupts take a good part of the time.
	[ -n "${GUEST:-}" ] || near "$(samples ';odd')" 500 4
}

@test "only the chosen cgroup and those below it are sampled" {
	need_root
	make_cgroup
	mkdir "$CGROUP_DIR/below"
	background in_cgroup "$CGROUP_DIR/below" "$WORKLOADS/stacks" 60000 even
	eventually grep -q stacks "/proc/$PID/comm"
	record bpf -a -G "$CGROUP" -- "$WORKLOADS/stacks" 200 odd
	at_least 100 "$MAIN;even" ''
}

@test "inside a PID namespace, stacks are whole and have its ids" {
	need_root
	unshare -pf --mount-proc tally record -qN --engine bpf -g -F 999 -- "$WORKLOADS/stacks" $MS brief
	fold_stacks
	at_least 100 "$MAIN;brief;burn;spin" "$SPIN"
	tally report --stdio --no-children -g none --sort pid | grep -E ' [0-9]:stacks'
}
