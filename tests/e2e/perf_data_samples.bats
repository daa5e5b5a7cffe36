#!/usr/bin/env bats
# Recordings from other machines and older perfs, against what perf printed for them.
load helpers

setup() {
	SAMPLES=$SHARED/data/perf
	[ -d "$SAMPLES" ] || skip "needs the recordings in $SAMPLES"
	cd "$BATS_TEST_TMPDIR" && mkdir empty
}

# The rows of each table, with its totals. Rows with equal shares may come in either order.
tables() {
	awk '/^# Samples:/ { table++ } /^# (Samples:|Event count|Total Lost)|^ *[0-9]/ { $1 = $1; print table + 0, $0 }' | sort
}

# same_rows NAME.KIND OPTION...
same_rows() {
	tally report -f --symfs empty --stdio -n --show-total-period --no-children -g none -s comm,dso "${@:2}" \
		-i "$SAMPLES/${1%.*}.data" >ours
	# perf cuts a command's name to the width of the name that its thread took later.
	diff <(sed 's/ perf-exec / perf-ex /; s/ simpleperf / simplep /' ours | tables) <(tables <"$SAMPLES/$1.txt")
}

@test "--stats gives perf's table" {
	for expected in "$SAMPLES"/*.stats.txt; do
		tally report -f --stats -i "${expected%.stats.txt}.data" | diff - "$expected"
	done
}

@test "samples fall to the same commands and files" {
	for expected in "$SAMPLES"/*.comm-dso.txt; do
		[[ $expected == */intel-pt.* ]] || same_rows "$(basename "$expected" .txt)" --no-branch-stack
	done
}

@test "groups are shown side by side" {
	for expected in "$SAMPLES"/*.group.txt; do
		same_rows "$(basename "$expected" .txt)" --group
	done
}

@test "a hardware trace is named and skipped" {
	same_rows intel-pt.no-itrace 2>notes
	grep -q "bytes of Intel PT trace" notes
	same_rows intel-pt.no-itrace --no-itrace 2>notes
	[ ! -s notes ]
}

@test "tracepoints print by their formats, in columns that hold them" {
	tally report -f -n -s trace -i "$SAMPLES/tracepoints.data" >ours
	diff <(tables <ours | grep -v eventheader_) <(tables <"$SAMPLES/tracepoints.trace.txt" | grep -v eventheader_)
	grep -q 'eventheader_flags=.* level=' ours

	tally report -f -n -s next_comm,sched_switch.prev_pid,prev_state -i "$SAMPLES/tracepoints.data" | tr -s ' ' >ours
	grep -q '^# Overhead Samples next_comm sched_switch.prev_pid prev_state' ours
	grep -q ' 15 swapper/9 16 I' ours
	tally report -f -n -s trace_fields -i "$SAMPLES/tracepoints.data" | tr -s ' ' >ours
	grep -q '^# Overhead Samples prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio' ours
	grep -q ' 16 swapper/9 0 120 R rcu_preempt 16 120' ours
}

@test "weights are keys" {
	tally report -f -q -F weight,local_weight -i "$SAMPLES/mem-pebs-load-latency.data" >ours
	diff <(awk 'NF { print $1, $2 }' ours | sort) \
		<(awk '/%/ { sum[$NF] += $NF } END { for (each in sum) print sum[each], each }' \
			"$SAMPLES/mem-pebs-load-latency.mem.txt" | sort)
}

@test "another machine's kernel is named only from its own symbols, wherever they were loaded" {
	recording=$SAMPLES/callchain.data
	[ "$(tally script -f -i "$recording" -G -F ip,sym | awk '{ print $2 }' | sort -u)" = "[unknown]" ]
	# The kernel was at ffffffff96600198, and the module at ffffffffc009a000.
	cat >kallsyms <<-EOF
		ffffffff81000198 T _stext
		ffffffff81013ab0 T in_kernel
		ffffffff81013b00 T _etext
		ffffffffa0000000 t first	[ath9k_hw]
		ffffffffa001a950 t in_module	[ath9k_hw]
		ffffffffa001aa00 t last	[ath9k_hw]
	EOF
	tally script -f -i "$recording" --kallsyms kallsyms >lines
	grep -q 'ffffffff96613abf in_kernel+0xf (.kernel.kallsyms.)' lines
	grep -q 'ffffffffc00b4955 in_module+0x5 (.*/ath9k_hw.ko)' lines
}
