#!/usr/bin/env bats
# record under --control samples only while its events are enabled, in both modes.

load helpers
load record
load control

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
	make_cgroup
}

fault() {
	"$WORKLOADS/known_work" join "$CGROUP_DIR" touch "$1"
}

totals() {
	tally report --stdio -s comm | awk '/^# Event count/ { printf "%s ", $NF }'
}

@test "only what comes between enable and disable is sampled, event by event" {
	local mode all some
	for mode in --engine=bpf --engine=perf --stream; do
		echo "$mode"
		controlled become_record $mode -c 1 -e page-faults,minor-faults -G "$CGROUP" -D -1 --control fifo:ctl,ack
		fault 400
		ask enable page-faults
		fault 100
		ask enable
		fault 200
		ask disable
		ask disable
		fault 800
		ask enable nothing
		ask evlist -F
		stop_controlled
		read -r all some <<<"$(totals)"
		between "$all" 300 340
		between "$some" 200 220
		contains "$(<said)" $'Events disabled\nEvent page-faults enabled\nEvents enabled\nEvents disabled\nEvents already disabled'
		contains "$(<said)" $'failed: can\'t find \'nothing\' event\npage-faults: sample_period=1'
	done
}

@test "snapshot writes out what there is" {
	local mode
	for mode in --engine=bpf --stream; do
		controlled become_record $mode -c 1 -e page-faults -G "$CGROUP" --control fifo:ctl,ack
		fault 100
		ask snapshot
		between "$(totals)" 100 120
		stop_controlled
	done
}

# bats test_tags=guest:6_1
@test "time off the CPU counts only while enabled" {
	local began inner=0 outer=0 asked
	background sleep 600
	controlled become_record --off-cpu -e dummy -p "$PID" -D -1 --control fifo:ctl,ack
	for _ in 1 2; do
		asked=${EPOCHREALTIME/./}
		ask enable
		began=${EPOCHREALTIME/./}
		sleep 0.1
		inner=$((inner + ${EPOCHREALTIME/./} - began))
		ask disable
		outer=$((outer + ${EPOCHREALTIME/./} - asked))
		sleep 0.3
	done
	stop_controlled
	between "$(totals | awk '{ print $NF }')" $((inner * 1000)) $((outer * 1000))
}

@test "a live pipe shows each hit as it comes" {
	mkfifo pipe
	background sh -c 'exec tally script -i - <pipe >lines'
	controlled sh -c "exec tally record -N --control=fifo:ctl,ack -D -1 --no-buffering \
		-e 'sched:sched_process_e*' -G $CGROUP -o - >pipe"
	(in_cgroup "$CGROUP_DIR" /bin/false) || true
	ask enable
	(in_cgroup "$CGROUP_DIR" /bin/true)
	eventually grep -q 'sched_process_exit: comm=true' lines
	stop_controlled
	run ! grep false lines
}

@test "it answers while nobody reads its pipe" {
	mkfifo pipe
	background sh -c "exec <pipe; '$WORKLOADS/known_work' await go; exec cat >tally.data"
	local reader=$PID
	controlled become_record -e syscalls:sys_enter_getppid -G "$CGROUP" --control fifo:ctl,ack -o pipe
	"$WORKLOADS/known_work" join "$CGROUP_DIR" getppid 5000
	sleep 0.2
	ask disable
	ask stop
	touch go
	wait "$TALLY" "$reader"
	[ "$(totals)" = "5000 " ]
}
