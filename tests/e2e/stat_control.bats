#!/usr/bin/env bats
# stat under --control counts only while its events are enabled.

load helpers
load stat
load control

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
	make_cgroup
}

fault() {
	"$WORK" join "$CGROUP_DIR" touch "$1"
}

@test "only what comes between enable and disable is counted, event by event" {
	for engine in perf bpf; do
		controlled tally stat -j -o counts --engine $engine -e page-faults,minor-faults,major-faults -G "$CGROUP" \
			-D -1 --control fifo:ctl,ack
		fault 4000
		ask enable page-faults
		fault 1000
		ask enable minor-faults
		fault 2000
		ask disable
		fault 8000
		stop_controlled
		between "$(value page-faults)" 3000 3040
		between "$(value minor-faults)" 2000 2020
		[ "$(value major-faults)" = "<not counted>" ]
	done
}

@test "under -I a switch ends the interval" {
	controlled tally stat -j -o counts -e page-faults -G "$CGROUP" -I 600000 --summary --control fifo:ctl,ack
	fault 1000
	ask disable
	fault 2000
	stop_controlled
	[[ $(jq -r '."counter-value"' counts | xargs) =~ ^(10[01].\.0+)\ \<not\ counted\>\ (10[01].\.0+)$ ]]
}

@test "every command is answered, in perf's words, however it is typed" {
	controlled tally stat -o counts -a -e '{cpu-clock,faults},cs' --control fifo:ctl,ack
	ask enable
	ask $'  DISABLE\r'
	ask disable
	ask enable cs
	ask enable cycles
	ask evlist -g
	ask evlist -v
	ask snapshot
	ask dance
	stop_controlled
	diff <(sed 's/: type: 1 (software), size.*//' said) - <<-EOF
		Events already enabled
		Events disabled
		Events already disabled
		Event cs enabled
		failed: can't find 'cycles' event
		{cpu-clock,faults}
		cs
		cpu-clock
		faults
		cs
		failed: wrong command 'dance'; there are enable, disable, evlist, snapshot, stop and ping
	EOF
}

@test "a command can control its own run through descriptors" {
	mkfifo ctl ack
	count -e page-faults -D -1 --control fd:7,8 -- bash -c "'$WORK' touch 5000
		echo enable >&7; read -r -u 8; '$WORK' touch 1000; printf disable >&7; read -r -u 8; '$WORK' touch 5000" 7<>ctl 8<>ack
	between "$(value page-faults)" 1000 1300
}

@test "a wrong --control is refused with its cause" {
	touch plain
	run -1 tally stat --control fifo:plain true
	contains "$output" "plain is not a FIFO"
	run -1 tally stat --control fd:99 true
	contains "$output" "'99' is not an open descriptor"
	run -1 tally stat --control ctl true
	contains "$output" "neither fifo:"
	run -1 tally stat -D -1 true
	contains "$output" "needs --control"
}

@test "commands are answered during a delay, and the first enable takes over from it" {
	controlled tally stat -j -o counts -e page-faults,minor-faults -G "$CGROUP" -D 600000 --control fifo:ctl,ack
	fault 4000
	ask enable page-faults
	fault 1000
	stop_controlled
	between "$(value page-faults)" 1000 1020
	[ "$(value minor-faults)" = "<not counted>" ]
	HOME=$PWD controlled tally record -e page-faults:u -c 1 -G "$CGROUP" -D 600000 --control fifo:ctl,ack
	fault 4000
	ask snapshot
	ask enable
	fault 1000
	stop_controlled
	grep -E '^tally: 10[01][0-9] samples, 0 lost' said
}
