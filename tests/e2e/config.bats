#!/usr/bin/env bats
# The configuration files that tally shares with perf.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$PWD PERF_CONFIG_NOSYSTEM=1
	cat >.perfconfig <<-'EOF'
		# Mine.
		[colors]
			top = red, default ; loud
		[Stat]
			no-csv-summary
			big-num = "false"
		[annotate]
			objdump = "/opt/my tools/obj#dump" \
		 --wide
	EOF
}

@test "a file reads as perf reads it" {
	need_peer_perf
	sed -i '/no-csv-summary/d' .perfconfig
	diff <(tally config | tr -s ' ' | sort) <("$PERF" config | tr -s ' ' | sort)
}

@test "a key gives an option its default, and the command line wins" {
	summary() { tally stat -x, -e duration_time -I 1000 --summary "$@" true 2>&1 | grep -c summary; }
	[ "$(summary)" = 0 ]
	[ "$(summary --csv-summary)" = 1 ]
	[ "$(PERF_CONFIG=/dev/null summary)" = 1 ]
}

@test "call-graph.record-mode chooses how -g records, and does not turn it on" {
	tally config call-graph.record-mode=frames
	tally record -q --engine perf true
	tally record -q --engine perf -g --call-graph fp true
	run -1 tally record -q --engine perf -g true
	contains "$output" "line 11: call-graph.record-mode"
}

@test "CRLF, a byte order mark, letter case and stray blanks change nothing" {
	tally config >clean
	{ printf '\xef\xbb\xbf\r\n'; sed 's/\[colors/ [ COLORS /; s/big-num/Big-Num  /; s/$/\r/' .perfconfig; } >saved
	PERF_CONFIG=saved tally config | diff - clean
}

@test "setting a key changes only its own bytes, also through a symlink" {
	mv .perfconfig real
	ln -s real .perfconfig
	cp real before
	tally config colors.top=blue stat.extra=' a "b" ; c\d' record.build-id=skip
	diff real <(sed 's/red, default/blue/; /big-num/a\\textra = " a \\"b\\" ; c\\\\d"' before; printf '[record]\n\tbuild-id = skip\n')
	[ -L .perfconfig ]
	[ "$(tally config stat.extra)" = 'stat.extra= a "b" ; c\d' ]
}

@test "a fault is named with its file and line" {
	while IFS='|' read -r text message; do
		# shellcheck disable=SC2059
		printf "$text" >broken
		PERF_CONFIG=broken run -1 tally stat true
		contains "$output" "broken, line $message"
	done <<-'EOF'
		[stat]\nbig-num = maybe|2: stat.big-num: 'maybe' is neither true nor false
		\n[stat|2: a section is written as [name]
		a = b|1: a [section] must come first
		[a]\nb = "c|2: a quote is not closed
		# a\r[b]\r|1: its lines end in CR alone
	EOF
	run -1 tally config record.build-id=often
	contains "$output" "cache, no-cache, skip, mmap"
}

@test "report.sort_order replaces the default keys, so --sort adds to it and -F does without it" {
	printf 'cpu-clock\t3\t300\tmain;work\tcomm=app\n' | "$WORKLOADS/make_profile" >tally.data
	tally config 'report.sort_order=sym' report.children=false call-graph.print-type=none
	[ "$(tally report -q | xargs)" = "100.00% [.] work" ]
	[ "$(tally report -q --sort +comm | xargs)" = "100.00% [.] work app" ]
	[ "$(tally report -q --sort comm | xargs)" = "100.00% app" ]
	[ "$(tally report -q -F sample,comm | xargs)" = "3 app" ]
}

@test "tracepoints keep their text as the default key, under report.sort_order and --sort +KEY" {
	need_root
	titles() { tally report "$@" | sed -n 's/^# Overhead//p' | tail -n 1 | xargs; }
	tally record -q -e sched:sched_switch sleep 0.01
	tally record -q -e cpu-clock -e sched:sched_switch -o mixed.data sh -c "'$WORKLOADS/spinner' shares 20; sleep 0.01"
	tally config report.sort_order=sym
	[ "$(titles)" = "Trace output" ]
	[ "$(titles --sort +comm)" = "Trace output Command" ]
	[ "$(titles -F +period)" = "Period Trace output" ]
	[ "$(titles -i mixed.data --default-sort comm,next_comm)" = "Command next_comm" ]
	[ "$(titles -i mixed.data --sort +trace)" = "Symbol Trace output" ]
	[ "$(titles -i mixed.data --default-sort comm,trace)" = "Command Trace output" ]
}

@test "the defaults of the text report hinder neither another format nor a recording without stacks" {
	printf 'cpu-clock\t3\t300\tmain;work\tcomm=app\n' | "$WORKLOADS/make_profile" >tally.data
	tally record -q --engine perf -e cpu-clock -o flat.data "$WORKLOADS/spinner" shares 20
	tally config call-graph.order=callee call-graph.threshold=2 report.percent-limit=1
	run -0 tally report -i flat.data
	contains "$output" spinner
	run -1 tally report -i flat.data -g
	tally config report.sort_order=cpu
	[ "$(tally report --format folded)" = "app;main;work 3" ]
	run -1 tally report --format folded --sort cpu
	run -1 tally report --format folded --default-sort cpu
	tally config call-graph.print-type=none
	[ "$(tally report -q --no-children --sort sym | xargs)" = "100.00% [.] work" ]
}
