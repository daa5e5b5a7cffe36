#!/usr/bin/env bats
# `script` and `evlist` on aggregate files. tests/e2e/perf_data.bats has them on streams.
load helpers
load report

# As stackcollapse-perf.pl reads the lines: the period is the number between the time's colon and the event.
collapse() {
	awk 'BEGIN { RS = ""; FS = "\n" } match($1, /: +[0-9]+ +[^ ]+: *$/) {
		period = substr($1, RSTART + 1) + 0
		split($1, words, " ")
		stack = words[1]
		for (i = NF; i > 1; i--) { split($i, words, " "); sub(/\+0x.*/, "", words[2]); stack = stack ";" words[2] }
		sums[stack] += period
	} END { for (stack in sums) print stack, sums[stack] }' | sort
}

@test "an entry for each row gives the right graph" {
	known_profile
	same "$(tally script | collapse | paste -s -d '|')" \
		"db;main;walk 100|db;main;walk;walk;parse 2400|web;main;serve 500|web;main;serve;parse 5000|web;main;serve;read;k_read 2000"
}

@test "fields are chosen, added and removed" {
	known_profile
	same "$(tally script -G -F comm,pid,tid,cpu,period,cgroup --tid 11)" \
		"             web      10/11      [001]       2000  /shop/web"
	same "$(tally script -G -F -time,-dso,-symoff,-cpu,+pid -S k_read | awk '{ print $1, $2, $3, $4, $6, NF }')" \
		"web 10/11 2000 cpu-clock: k_read 6"
	same "$(tally script -F ip,sym --max-stack 2 --tid 11 | awk 'NF { print $2 }' | xargs)" "k_read read"
	run ! tally script -F comm,+pid
	contains "$output" "either every field has a + or a -"
	run ! tally script -F flags
	contains "$output" "The fields are comm, tid"
}

@test "what only a stream has is refused, naming --stream" {
	known_profile
	for option in -Ftime -F+addr -Ftrace -Fweight -Fbrstack --time=1,2 --show-task-events -D; do
		run ! tally script "$option"
		contains "$output" "--stream"
	done
	run ! tally report --time 1,2
	contains "$output" "--stream"
	run ! tally report -s time
	contains "$output" "--stream"
}

@test "a stream, which names no containers, refuses --container in every reader" {
	need_root
	tally record -q --stream -- true
	for reader in script report annotate "diff tally.data tally.data"; do
		# shellcheck disable=SC2086
		run -1 tally $reader --container web
		contains "$output" "--cgroup"
	done
	run -1 tally report --stats -e cpu-clock
	contains "$output" "take no -e"
}

@test "the listings of a whole recording refuse filters, and each other" {
	need_root
	tally record -q --stream -- true
	for options in "--stats --time 0%-50%" "--stats --comms true" "--tasks --pid 1" "-D -S main"; do
		# shellcheck disable=SC2086
		run -1 tally report $options
		contains "$output" "take no filter"
	done
	run -1 tally report -D --tasks
	contains "$output" "give one"
	tally stat record -o counts.data -e cs -- true
	run -1 tally script -i counts.data --dsos libc.so.6
	contains "$output" "holds counts"
}

@test "script refuses --cgroup on a stream whose samples have none" {
	need_root
	need_peer_perf
	isolated_perf record -q -e page-faults -c 1 -o perf.data -- true
	run -1 tally script -i perf.data --cgroup /
	contains "$output" "--all-cgroups"
}

@test "JSON has an object a line, and names stay text" {
	printf 'cpu-clock|1|7|main;a"b\033|comm=x\033y|pid=1|tid=2\n' | made_up
	same "$(tally script --json | jq -c '[.comm, .tid, .period, .time, (.callchain | map(.sym))]')" \
		'["x\u001by",2,7,null,["a\"b\u001b","main"]]'
	contains "$(tally script)" 'x\x1by'
	contains "$(tally script)" 'a"b\x1b'
}

@test "evlist shows what was recorded" {
	need_root
	tally record -q -e '{cpu-clock,page-faults}' -e task-clock -F 123 -- true
	same "$(tally evlist | xargs)" "cpu-clock page-faults task-clock"
	same "$(tally evlist -g | xargs)" "{cpu-clock,page-faults} task-clock"
	contains "$(tally evlist -F)" "task-clock: sample_freq=123"
	contains "$(tally evlist -v)" "config: 0x1 (PERF_COUNT_SW_TASK_CLOCK)"
}

@test "relative times count from the entries that are shown" {
	need_root
	tally record -q --stream -e cpu-clock "$WORKLOADS/spinner" shares 100
	stamps() { tally script -S light --ns -F time "$@" | tr -d ' .:' | sed 's/^0*\(.\)/\1/'; }
	mapfile -t recorded < <(stamps)
	[ "${#recorded[@]}" -gt 1 ]
	[ "$(stamps --reltime | tail -n 1)" = $((recorded[-1] - recorded[0])) ]
	[ $(($(stamps --deltatime | paste -s -d +))) = $((recorded[-1] - recorded[0])) ]
	[ "$(tally script -S light -F time --reltime --json | head -n 1)" = '{"type":"sample","time":0.000000000}' ]
}
