#!/usr/bin/env bats
# Reports of branches, memory accesses and Arm SPE traces: on real recordings, and on those of make_trace.
load helpers

# The rows of each table, with its totals. Rows with equal shares may come in either order.
tables() {
	awk '/^# Samples:/ { name = $NF } /^# (Samples:|Event count|Total weight)|^ *[0-9]/ { $1 = $1; print name, $0 }' | sort
}

# rows OPTION...: the rows of a report of trace.data, in order and without padding.
rows() {
	tally report -q -i trace.data "$@" | awk 'NF { $1 = $1; print }'
}

same_as_perf() {
	tally report -i trace.data "$@" | tables >ours
	[ -s ours ]
	HOME=$PWD "$PERF" report --stdio -i trace.data "$@" 2>/dev/null | tables | diff - ours
}

# same_as_recorded NAME.KIND OPTION...: directly, and by way of a pprof file.
same_as_recorded() {
	local samples=$SHARED/data/perf
	# perf shows a count of cycles as a signed 16-bit number.
	sed 's/-23395/42141/' "$samples/$1.txt" | tables >expected
	tally report -f --symfs . -n "${@:2}" -i "$samples/${1%.*}.data" | tables | diff expected -
	tally report -f --symfs . --format pprof -o sums -i "$samples/${1%.*}.data"
	tally report -n "${@:2}" -i sums | tables | diff expected -
}

@test "real recordings of branches and loads give perf's rows" {
	[ -d "$SHARED/data/perf" ] || skip "needs the recordings in $SHARED/data/perf"
	same_as_recorded lbr-cycles-skylake.cycles -b -s cycles
	same_as_recorded lbr-cycles-simpleperf.cycles -b -s cycles
	same_as_recorded branch-amd-spec.branch -b -s dso_from,dso_to,mispredict
	same_as_recorded branch-arm64-hw-index.branch -s dso_from,dso_to,mispredict
	same_as_recorded mem-pebs-load-latency.mem --mem-mode -s mem,weight,local_weight
}

@test "-b counts each branch, by its ends, cycles and flags" {
	"$WORKLOADS/make_trace" branches 10 trace.data
	[ "$(rows -n)" = "50.00% 160 main make_trace [.] callee [.] caller 5
50.00% 160 main make_trace [.] caller [.] callee 3" ]
	[ "$(rows -n -s mispredict,symbol_to | tail -n 1)" = "3.12% 10 Y [.] callee" ]
	[ "$(rows -s symbol_to,weight | xargs)" = "50.00% [.] callee 480 50.00% [.] caller 800" ]
	[ "$(rows -n -S callee -s symbol_from)" = "50.00% 160 [.] caller" ]
	[ "$(rows -n --no-branch-stack -s sym)" = "100.00% 10 [.] caller" ]
	contains "$(rows -s srcline_from)" "make_trace.c:"
	contains "$(tally report -b -i trace.data --format folded)" "caller;callee 160"
	tally report -D -i trace.data | grep -Eq '^\.{5} 31: [0-9a-f]{16} -> [0-9a-f]{16} 3 cycles M '
	"$WORKLOADS/make_trace" branches 10 - | tally report -q -s cycles -i - | grep -q '50.00%  3'
}

@test "mem report adds the columns of -p and --data-page-size to the keys of --sort" {
	need_root
	tally record -q -e page-faults -c 1 -d -W --phys-data --data-page-size -o trace.data true
	diff <(tally mem -p report --data-page-size -i trace.data -s mem) \
		<(tally mem report -i trace.data -s mem,phys_daddr,data_page_size)
	tally mem report -p -i trace.data --sort +comm | grep -E '^# Overhead.*Snoop.*Command +Data Physical Address'
}

@test "--mem-mode weighs by latency, and names the data" {
	"$WORKLOADS/make_trace" accesses 5 trace.data
	rows --mem-mode -s mem,symbol_daddr,dso_daddr,snoop,tlb,locked,weight >ours
	diff ours - <<-'END'
		40.00% Remote socket, same board Any cache hit [.] 0x0000000010000080 [heap] Fwd N/A No 200
		30.00% Local RAM hit [.] 0x0000000010000040 [heap] Miss Walker miss No 150
		20.00% L3 hit [.] settings+0x10 make_trace HitM N/A Yes 100
		10.00% L1 hit [.] counters+0x8 make_trace None L1 hit No 50
	END
	diff <(tally mem report -i trace.data) <(tally report --mem-mode -n -i trace.data)
	tally mem report -s +comm -i trace.data | grep -q '^# Sort order   : local_weight,mem,.*,comm$'
	diff <(tally mem report -F sample,mem -i trace.data) <(tally report --mem-mode -F sample,mem -i trace.data)
	[ "$(tally mem report -i trace.data --format folded)" = "$(tally report --mem-mode -i trace.data --format folded)" ]
	[ "$(tally mem -t store report -qi trace.data --sort=locked --percent-limit 50 | xargs)" = "80.00% 15 No" ]
}

@test "a report of what was not recorded is refused" {
	"$WORKLOADS/make_trace" accesses 1 trace.data
	run -1 tally report -b -i trace.data
	contains "$output" "has no branches"
	run -1 tally report -s symbol_to -i trace.data
	contains "$output" "Record with -b"
	run -1 tally mem report -p -i trace.data
	contains "$output" "--phys-data"
	run -1 tally report --itrace=i10us -i trace.data
	contains "$output" "i1i"
	"$WORKLOADS/make_trace" branches 1 trace.data
	run -1 tally mem report -i trace.data
	contains "$output" "tally mem record"
}

@test "an SPE trace gives samples, from a file, a pipe or a cut file" {
	"$WORKLOADS/make_trace" spe 1000 trace.data
	rows --itrace=i1i -n -s simd >ours
	diff ours - <<-'END'
		60.00% 12000
		20.00% 4000 [p] SVE
		10.00% 2000 [.] SVE
		10.00% 2000 [e] SVE
	END
	[ "$(rows --itrace=i1i -s comm,cpu | xargs)" = "50.00% main 000 50.00% worker 001" ]
	"$WORKLOADS/make_trace" spe 1000 - | tally report -q --itrace=i1i -n -s simd -i - | awk 'NF { $1 = $1; print }' | diff - ours
	[ "$(tally script --itrace=b -i trace.data -F comm,event,sym,ip | grep -c 'branch-miss.*callee')" = 2000 ]
	[ -z "$(rows --no-itrace)" ]
	"$WORKLOADS/make_trace" spe 1000 - | head -c 100000 >trace.data
	run tally report --itrace=i1i -i trace.data
	contains "$output" "cut short"
}

@test "perf prints the same rows for made-up branches, accesses and SPE traces" {
	need_peer_perf
	"$WORKLOADS/make_trace" branches 7 trace.data
	same_as_perf -n
	same_as_perf -n -s dso_to,mispredict,in_tx,abort,cycles
	"$WORKLOADS/make_trace" accesses 3 trace.data
	same_as_perf -n --mem-mode -s mem,snoop,tlb,locked,blocked,weight
	for core in spe spe-neoverse; do
		"$WORKLOADS/make_trace" "$core" 7 trace.data
		same_as_perf -n --itrace=i1i -s sym,simd
		same_as_perf -n --itrace=i7i -s dso
		same_as_perf -n --no-children -s sym
		same_as_perf -n --itrace=M --mem-mode -s local_weight,mem,snoop,tlb,locked
	done
}

@test "diff compares the samples of a trace, not the trace's own empty event" {
	"$WORKLOADS/make_trace" spe-neoverse 7 trace.data
	run -0 tally diff trace.data trace.data
	[[ $output =~ Before:.*\ [1-9][0-9]*\ samples ]]
}

@test "script names the ends of branches and the sources of data, as perf does" {
	"$WORKLOADS/make_trace" branches 2 branches.data
	"$WORKLOADS/make_trace" accesses 2 accesses.data
	tally script -i branches.data -F brstacksym | grep -Eq ' caller\+0x[0-9a-f]+/callee\+0x[0-9a-f]+/M/'
	[ "$(tally script -i branches.data -F brstacksym --json | jq -r '.brstack[-1].ends[].sym' | xargs)" = "caller callee caller callee" ]
	contains "$(tally script -i accesses.data -F data_src)" "|OP LOAD|LVL L3 hit|SNP HitM|TLB N/A|LCK Yes|"
	need_peer_perf
	# perf cuts the fourth source short.
	for fields in 'branches.data brstacksym' 'branches.data comm,ip,dso,brstacksym' 'accesses.data addr,data_src,weight'; do
		diff <(tally script -i "${fields% *}" -F "${fields#* }" | sed 3q) \
			<(HOME=$PWD "$PERF" script -i "${fields% *}" -F "${fields#* }" | sed 3q)
	done
}
