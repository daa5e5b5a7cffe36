#!/usr/bin/env bats
# tally bench does the work that perf's does, and reports it in the same words.

load helpers
load stat

# The text, with each number and address as N.
shape() {
	"$@" | sed -E 's/0x[0-9a-f]+/N/g; s/ *[0-9]+(\.[0-9]+)?/N/g'
}

@test "each benchmark prints what perf's does" {
	need_peer_perf
	while read -r -a words; do
		shape "$PERF" bench "${words[@]}" >theirs &
		shape tally bench "${words[@]}" >ours
		wait $!
		diff ours theirs
	done <<-EOF
		futex hash -r 1 -t 1 -f 8 -S
		-r 2 futex wake -t 4 -w 2
		-r 1 futex wake-parallel -t 4 -w 2
		-r 1 futex requeue -t 3 -B
		-r 1 futex requeue -t 3 -p
		sched pipe -l 100 -T
		-f simple sched pipe -l 100
		sched messaging -g 1 -l 2 -p
	EOF
}

@test "the sched benchmarks make the calls that they claim" {
	need_root
	count -e syscalls:sys_enter_write --filter 'count == 4' -e syscalls:sys_enter_read --filter 'count == 100' -- \
		sh -c 'tally bench sched pipe -l 500 && tally bench sched messaging -g 2 -l 3 -t' >/dev/null
	[ "$(value syscalls:sys_enter_write) $(value syscalls:sys_enter_read)" = "1000 2400" ]
}

@test "sched pipe -G switches between the two cgroups" {
	need_root
	make_cgroup
	mkdir "$CGROUP_DIR"/{a,b}
	count -e syscalls:sys_enter_write --filter 'count == 4' --for-each-cgroup "$CGROUP/a,$CGROUP/b" -- \
		tally bench sched pipe -l 300 -G "$CGROUP/a,$CGROUP/b" >/dev/null
	[ "$(value_in a syscalls:sys_enter_write) $(value_in b syscalls:sys_enter_write)" = "300 300" ]
}

@test "lock-pi shares one futex, and with -M gives each thread its own" {
	futexes() { tally bench futex lock-pi -r 1 -t 3 "$@" | grep -o '0x[0-9a-f]*' | sort -u | wc -l; }
	futexes -M >each &
	[ "$(futexes)" = 1 ]
	wait $!
	[ "$(<each)" = 3 ]
}

@test "a wrong benchmark or share is refused with the choices" {
	run -1 tally bench futex sleep
	contains "$output" "tally bench futex wake-parallel"
	run -1 tally bench futex wake-parallel -t 5 -w 2
	contains "$output" "shared evenly"
}
