#!/usr/bin/env bats
# What perf records here, read by both.
load helpers

SPINNER=$WORKLOADS/spinner

setup() {
	need_root
	need_peer_perf
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR
}

# perf leaves tracefs mounted, so it gets a mount namespace of its own.
peer() {
	unshare -m "$PERF" "$@"
}

peer_record() {
	peer record -q -N --no-bpf-event "$@"
}

rows() {
	awk '/^# Samples:/ { table++ } /^# (Samples:|Event count)|^ *[0-9]/ { sub(/ .time slices.*/, ""); $1 = $1; print table, $0 }' | sort
}

# same_report OPTION...: of the workload, without the names that perf cuts short.
same_report() {
	local options=(--stdio -n --show-total-period --no-children -g none -s "comm,dso" "$@")
	tally report "${options[@]}" | rows | grep -v ' perf-ex' >ours
	peer report "${options[@]}" | rows | grep -v ' perf-ex' >theirs
	grep -q % ours
	diff ours theirs
}

# same_script OPTION...
same_script() {
	tally script "$@" >ours
	peer script --no-inline "$@" >theirs
	[ -s ours ]
	diff ours theirs
}

@test "a file with call chains gives perf's rows and lines" {
	peer_record -g -e cpu-clock -F 2000 --sample-cpu -- "$SPINNER" shares 100
	same_report
	same_report -s dso,cpu --children
	same_report -s sym -d spinner
	same_script -F comm,pid,tid,cpu,time,period,event,ip,dso --ns
	same_script -G -S heavy,light
	diff <(tally report --stats) <(peer report --stats)
	diff <(tally evlist -F) <(peer evlist -F)
	# The kernel's code is named as far as its offsets.
	peer_record -g -e page-faults -c 100 -d -- "$SPINNER" faults 2000
	same_script -F ip,sym,symoff --max-stack 1 -S touch
	peer_record -g -e cpu-clock:k -F 5000 -- "$SPINNER" faults 20000
	diff <(tally script --max-stack 3 | grep -o '+0x.*kallsyms.*') <(peer script --max-stack 3 | grep -o '+0x.*kallsyms.*')
}

@test "the cache's copy of kallsyms gives the kernel's names, from another boot too, and is passed over if cut short" {
	"$PERF" record -q --no-bpf-event -e page-faults:k -c 1 -g -- cat /proc/self/maps >/dev/null
	tally script --kallsyms /proc/kallsyms >expected
	grep -q '+0x.*kallsyms' expected
	copy=$(echo "$HOME"/.debug/?kernel.kallsyms?/*/kallsyms)
	sed -i 's/^ffff/fffe/' "$copy"
	tally script | diff - expected
	truncate -s 100K "$copy"
	tally script | diff - expected
}

@test "--time and --cpu choose perf's samples" {
	peer_record -e cpu-clock -F 2000 --sample-cpu -- "$SPINNER" shares 100
	range=$(tally script -F time --ns | sed -n 's/[ :]//g; 20p; 60p' | paste -s -d ,)
	[ "$(tally script --time "$range" | wc -l)" = 41 ]
	for time in "$range" "${range%,*}," 10%/2 0%-10%,50%-100%; do
		same_script -F time --time "$time"
	done
	same_report --time "$range"
	same_report --cpu "$(tally script -F cpu | sed -n '$s/[^0-9]//gp' | bc)"
	same_report -s time,dso --time-quantum 20ms
	run ! tally report --time 5,4
	contains "$output" "'5,4' is not a range of time"
}

@test "compressed, directory and pipe forms" {
	peer_record -z -g -e cpu-clock -F 5000 -m 8 -- "$SPINNER" shares 100
	same_report
	same_script -F tid,time,ip --ns
	peer_record --threads -z -e cpu-clock -F 2000 -o folder -- sh -c "$SPINNER work 50 & $SPINNER work 50; wait"
	same_report -i folder
	same_script -F tid,time,ip --ns -i folder
	run ! tally report -i folder/data
	contains "$output" "Name the directory."
	peer_record -z -e cpu-clock -e page-faults -o - -- "$SPINNER" shares 50 >piped
	same_report -i piped -s comm,dso,sym -d spinner
	# shellcheck disable=SC2002
	diff <(cat piped | tally script -i -) <(tally script -i piped)
	[ "$(tally evlist -i - <piped | xargs)" = "cpu-clock page-faults" ]
}

@test "copies of stacks are unwound to the entry point" {
	peer_record --call-graph dwarf -e cpu-clock:u -F 1000 -- "$SPINNER" shares 100
	same_script -F ip -S heavy,light
	tally report --format folded | grep -q '^spinner;_start;.*;main;heavy '
}

@test "a group that is read with its leader's samples" {
	peer_record -e '{cpu-clock,page-faults}:S' -F 2000 -- "$SPINNER" faults 20000
	same_report --group
	same_script -F event,period,time --ns
	diff <(tally evlist -g) <(peer evlist -g)
}

@test "cgroups, and build-ids in mappings" {
	make_cgroup
	cp "$SPINNER" program
	peer_record --all-cgroups --buildid-mmap -e cpu-clock:u -F 1000 -- \
		sh -c "echo \$\$ >$CGROUP_DIR/cgroup.procs; exec ./program shares 100"
	same_report -s cgroup,sym -d program
	same_script -F cgroup,time
	grep -q "/$CGROUP" ours
	contains "$(tally evlist -v)" "build_id: 1"
}

@test "a program that has been replaced lends no names" {
	for how in -B --buildid-mmap; do
		rm -f program && cp "$SPINNER" program
		peer_record "$how" -e cpu-clock:u -F 1000 -- ./program shares 40
		contains "$(tally report)" heavy
		cp "$WORKLOADS/stacks" other && mv other program
		[ "$(tally script -F ip,sym --dsos program | awk '{ print $2 }' | sort -u)" = "[unknown]" ]
	done
}

@test "nor does one that has been overwritten in place" {
	cp "$SPINNER" program
	peer_record -B -e cpu-clock:u -F 1000 -- ./program shares 40
	contains "$(tally report)" heavy
	cp "$WORKLOADS/stacks" program
	[ "$(tally script -F ip,sym --dsos program | awk '{ print $2 }' | sort -u)" = "[unknown]" ]
	tally inject -b -i perf.data -o injected.data
	[[ $(tally buildid-list -i injected.data) != *"$(tally buildid-list -i program)"* ]]
}

@test "the build-id that perf lists for a path lends no names to another file there" {
	gcc -O1 -DWORK=outside "$ROOT/tests/programs/spin.c" -o app
	gcc -O1 -DWORK=inside "$ROOT/tests/programs/spin.c" -o other
	peer_record -e cpu-clock:u -F 1000 -o perf.data -- \
		sh -c './app 40; unshare -m sh -c "mount --bind other app; ln -s app contained; exec ./contained 40"'
	tally inject -B -i perf.data -o injected.data
	for file in perf.data injected.data; do
		tally script -i $file -F comm,ip,sym --dsos app | awk '{ print $1, $3 }' | sort -u >names
		grep -qx 'app outside' names
		[ "$(grep ^contained names)" = "contained [unknown]" ]
	done
}

@test "tracepoints, and the records besides samples" {
	peer_record -e sched:sched_switch -e sched:sched_process_exec -e kmem:kfree --switch-events -o - -- \
		sh -c 'sleep 0.01; sleep 0.01' >piped
	# In a pipe, perf leaves the kernel's addresses unnamed.
	diff <(tally script -i piped | grep -v kfree) <(peer script -i piped | grep -v kfree)
	tally script -i piped | grep -q 'call_site=[a-z_]*+0x'
	peer_record -e sched:sched_switch -e kmem:kfree --switch-events --namespaces -- sh -c 'sleep 0.01; sleep 0.01'
	same_script --show-{task,mmap,switch}-events
	same_script --show-namespace-events -F comm,time
	same_report -s prev_comm,prev_state,call_site
	contains "$(tally report)" "Trace output"
	[ "$(tally report -D | grep -c ': PERF_RECORD_SAMPLE')" = "$(peer report -D | grep -c ': PERF_RECORD_SAMPLE')" ]
}

@test "from a pipe, samples are printed while it is still open" {
	peer_record -e cpu-clock -F 1000 -o - -- "$SPINNER" work 30 >piped
	mkfifo pipe
	background sh -c 'exec tally script -i - <pipe >lines'
	exec 7>pipe
	cat piped >&7
	eventually grep -q ' work+0x' lines
	exec 7>&-
	wait "$PID"
	diff lines <(tally script -i piped)
}

@test "Ctrl-C on a pipe ends the input, not the report" {
	peer_record -e cpu-clock -F 1000 -o - -- "$SPINNER" work 30 >piped
	mkfifo pipe
	background sh -c 'exec tally report -i - <pipe >report'
	exec 7>pipe
	cat piped >&7
	eventually grep -Eq '^SigCgt:.*[2367abef]$' "/proc/$PID/status"
	kill -INT "$PID"
	wait "$PID"
	diff report <(tally report -i piped)
}

@test "a recording whose writer was killed is read, with names" {
	background "$PERF" record -q -N --no-bpf-event --no-buffering -e cpu-clock -F 5000 -o killed -- "$SPINNER" work 1000
	eventually sh -c 'tally script -q -i killed | grep -q " work+0x"'
	kill -KILL "$PID"
	run -0 tally report -i killed
	contains "$output" "killed was cut short"
	contains "$output" "[.] work"
}

@test "diff and pprof take a perf.data" {
	peer_record -g -e cpu-clock -F 1000 -- "$SPINNER" shares 100
	tally report --format pprof -o converted
	diff <(tally report --format folded | sort) <(tally report --format folded -i converted | sort)
	contains "$(tally diff perf.data converted)" heavy
}
