#!/usr/bin/env bats
# Files that pass a limit, under a cap on memory and time, and files as people save them. docs/limits.md is the manual.
# shellcheck disable=SC2030,SC2031

load helpers
load hostile

# refused PART ARGUMENT...: tally fails, and says so.
refused() {
	run -1 capped_tally "${@:2}"
	contains "$output" "$1"
}

@test "a recording that inflates without end is refused" {
	hostile gzip-bomb >bomb
	refused "inflates past the limit of 64 MiB plus 256 times its size" report -i bomb
	contains "$output" "If the file is not damaged"
	for command in report script; do
		refused "inflates past the limit of 64 MiB plus 4096 times its size" "$command" -i <(hostile zstd-bomb)
		contains "$output" "record without -z"
	done
}

@test "a recording that is too large or too deep is refused" {
	gzip </dev/null >sparse
	truncate -s 1T sparse
	refused "limit of 1024 MiB for a pprof file" report -i sparse
	refused "limit of 16384 frames" report -i <(hostile deep-stack)
	refused "limit of 16384 frames" report --format html -i <(hostile deep-inlining)
	refused "limit of 512 inlined functions" report -i <(hostile many-inlined)
	refused "limit of 1024 MiB for one piece" inject -b -o copy -i <(hostile huge-trace)
}

@test "a name of megabytes is cut, not repeated in each frame" {
	hostile long-names >recording
	capped_tally report --format folded -i recording >stacks
	[ "$(tr ';' '\n' <stacks | awk '{ print length($1) }' | uniq -c | xargs)" = "1000 16384" ]
}

@test "call graphs that would print gigabytes are refused, and the remedies work" {
	"$WORKLOADS/make_profile" 30000 >tally.data
	hostile forks >forked
	for options in "-g fractal --children" "-g graph,0,caller --no-children -i forked"; do
		# shellcheck disable=SC2086
		run -1 capped_tally report $options -o /dev/null
		contains "$output" "call graphs pass the limit of 256 MiB"
	done
	capped_tally report -g graph --children -o /dev/null
	capped_tally report --format folded -i forked -o /dev/null
}

@test "text that is too large or too deeply nested is refused" {
	truncate -s 1T huge.json
	PERF_CONFIG=huge.json refused "huge.json passes the limit of 1 MiB" report
	PERF_CONFIG=/dev/zero refused "/dev/zero passes the limit of 1 MiB" report
	refused "huge.json passes the limit of 16 MiB" report -S file://huge.json
	TALLY_PMU_EVENTS=huge.json refused "huge.json passes the limit of 64 MiB" list metric
	printf '[%.0s' {1..10000} >deep.json
	TALLY_PMU_EVENTS=deep.json refused "nests more than 32 deep" list
	jq -n '[range(10001) | { MetricName: "m\(.)", MetricExpr: "cs" }]' >many.json
	TALLY_PMU_EVENTS=many.json refused "limit of 10000 metrics" list metric
}

# saved_alike FILE COMMAND...: the command prints the same however the file is saved, or else names UTF-16.
saved_alike() {
	local expected edit
	expected=$("${@:2}")
	cp "$1" original
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/$/\n/' 's/$/ \t/' 's/$/ \r/; 1s/^/\xef\xbb\xbf\r\n/'; do
		sed "$edit" original >"$1"
		[ "$("${@:2}")" = "$expected" ]
	done
	head -c -1 original >"$1"
	[ "$("${@:2}")" = "$expected" ]
	iconv -f utf8 -t utf16 original >"$1"
	run "${@:2}"
	contains "$output" "is UTF-16"
	cp original "$1"
	output=$expected
}

@test "configuration and lists work as people save them" {
	printf '[report]\n\tsort_order = comm,sym\n' >config
	PERF_CONFIG=config saved_alike config tally config
	[ "$output" = report.sort_order=comm,sym ]
	printf 'cpu-clock\t1\t1\t%s\n' first second third | "$WORKLOADS/make_profile" >tally.data
	printf '%s\n' first third >list
	saved_alike list tally report --format folded -S file://list
	[ "$(sort <<<"$output" | grep -o '[a-z]* 1$' | xargs)" = "first 1 third 1" ]
}

@test "tables of events and metrics work as people save them" {
	"$BATS_TEST_DIRNAME/make-machine" xeon .
	export SYSFS_PATH=sys PERF_CPUID=GenuineIntel-6-8F TALLY_PMU_EVENTS=tables
	mkdir -p tables/model
	printf 'Family-model\tVersion\tFilename\tEventType\nGenuineIntel-6-8F\tv1\tmodel\tcore\n' >tables/mapfile.csv
	jq -n '[{ EventName: " OWN.EVENT ", EventCode: " 0x3c ", UMask: "2" }, { MetricName: "own ", MetricExpr: "cs / 7" }]' \
		>tables/model/own.json
	for file in tables/mapfile.csv tables/model/own.json; do
		saved_alike "$file" tally list --details own.event own
		contains "$output" "event=0x3c,umask=0x2"
		contains "$output" "cs / 7"
	done
	sed -i s/0x3c/3c/ tables/model/own.json
	refused "the event OWN.EVENT has '3c' for a number" list own.event
}

@test "a copy of kallsyms works as people save it" {
	local recording=$ROOT/tests/fuzz/corpus/perfdata/tracepoint-pipe
	printf 'ffffffff8100%s\n' '0000 T _text' '0004 T sampled' '1000 T _etext' >symbols
	saved_alike symbols tally script -G -F ip,sym --kallsyms symbols -f -i "$recording"
	contains "$output" "ffffffff81000008 sampled"
}
