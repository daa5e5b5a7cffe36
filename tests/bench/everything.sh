#!/usr/bin/env bash
# Every command and output format, on a small input, a usual one and one of ten times that. A row shows its worst
# size beside perf, or, where perf lacks the command, the growth from the usual size to the large one.
# FILTER=REGEX picks rows, and EACH_SIZE=1 prints all the sizes.
# shellcheck disable=SC2034,SC2016 # the tables' words are expanded for each size

# perf mounts tracefs and leaves it there.
[ -n "${OWN_MOUNTS:-}" ] || OWN_MOUNTS=1 exec unshare -m bash "$0"
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=sizes.bash
source "$ROOT/tests/bench/sizes.bash"

MOST_GROWTH=12
MOST_MS=100 # for a command of one size that perf lacks
ENOUGH_US=150000

# best_ms PROGRAM WORDS: the best of up to seven runs, and of fewer if they are slow. Prints nothing if one fails.
best_ms() {
	local run start took best=0 spent=0
	for ((run = 0; run < 7 && spent < (run < 2 ? 3 : 1) * ENOUGH_US; run++)); do
		eval "${BEFORE:-}" >/dev/null 2>&1
		start=${EPOCHREALTIME/./}
		eval "$1 $2" </dev/null >/dev/null 2>errors || return 0
		took=$((${EPOCHREALTIME/./} - start))
		((spent += took, best = run && best < took ? best : took))
	done
	printf '%d.%03d\n' $((best / 1000)) $((best % 1000))
}

# row SIZES MOST OURS THEIRS
row() {
	local size ours theirs title=${3//\$/}${WITH:+, $WITH}
	local -A took
	: >"$BATS_TEST_TMPDIR/races"
	for size in $1; do
		enter_size "$size"
		took[$size]=$(best_ms tally "$3")
		[ -n "${took[$size]}" ] || { echo "$title, $size, failed with '$(head -n 1 errors)': MISSED" && return; }
		[ "$4" = - ] || theirs=$(best_ms '"$PERF"' "$4")
		[ -z "${theirs:-}" ] || echo "$(calculate "${took[$size]} / $theirs") $size ${took[$size]} $theirs" >>../races
		[[ $4 == - || -n $theirs ]] || echo "$title, $size: perf failed, so it is left out"
	done
	sort -gr ../races | head -n $((${EACH_SIZE:-0} ? 3 : 1)) | while read -r _ size ours theirs; do
		compare "$title, $size" ms "$ours" "$theirs" "$2"
	done
	if [ -n "${took[large]:-}" ] && ! grep -q large ../races; then
		limit "$title, ${took[large]%.*} ms when large" growth "$(calculate "${took[large]} / ${took[usual]}")" 0 $MOST_GROWTH
	elif [ "$4" = - ]; then
		limit "$title" ms "${took[small]}" 0 $MOST_MS
	fi
}

# table SIZES MOST: each line has tally's words, then after ` | ` perf's if they differ, or - if it has none.
# $BEFORE is run ahead of each run, and $WITH ends each title.
table() {
	local line
	while read -r line; do
		[[ $line${WITH:+, $WITH} =~ ${FILTER:-.} ]] || continue
		row "$1" "$2" "${line% | *}" "${line#* | }"
	done
}

ALL="small usual large"

table small 1 <<'END'
--version
help
stat -h | stat -h || (($? == 129))
check | -
check -j | -
buildid-list -k
buildid-list -m
END
table "$ALL" 1 <<'END'
config -l
config stat.big-num
config --user stat.big-num=false
END

table small 1/2 <<'END'
list
list 'sched:*'
list --raw-dump
END
# Both must read a file for each tracepoint, which alone takes over a third of perf's time.
table small 2/3 <<'END'
list -j
list --details
END
# perf has its tables for this CPU compiled in. tally reads them from their JSON.
"$ROOT/tests/e2e/make-machine" xeon "$BATS_TEST_TMPDIR/xeon"
(
	export SYSFS_PATH=$BATS_TEST_TMPDIR/xeon/sys PERF_CPUID=GenuineIntel-6-8F-4
	WITH='on a Xeon' table small 1/2 <<<list
	for TALLY_PMU_EVENTS in "$SHARED/data/perfmon" ${PERF_TABLES:-}; do
		[ -d "$TALLY_PMU_EVENTS" ] || continue
		export TALLY_PMU_EVENTS
		WITH="tables of ${TALLY_PMU_EVENTS##*/}" table small 1/2 <<-'END'
			list
			list metric
			stat -e ld_blocks.no_sr true
		END
	done
)

table "$ALL" 1 <<'END'
stat -e $EVENTS true
stat -e $EVENTS -x, true
stat -e $EVENTS -j true
stat -e $EVENTS --metric-only true
stat -r $SCALE true
stat -ddd true
stat -e $EVENTS -a true
stat -e $EVENTS -a -A true
stat -e $EVENTS -a --per-core true
stat -e $EVENTS -a --per-socket -j true
stat -e $EVENTS -a -I 10 --interval-count 2
stat record -e $EVENTS -a -o stat.data true
stat report -i counts.data
END
# Attaching straight after another run would wait for the kernel's grace period.
BEFORE='sleep 0.08' ENOUGH_US=60000 table "$ALL" 1 <<'END'
stat -p $THREADS --timeout 10
stat -p $THREADS --per-thread --timeout 10
stat -a --per-thread true
stat -a -e cs -G $CGROUPS true
stat -a --for-each-cgroup "$CGROUPS/.*" true
stat -a --for-each-cgroup "$CGROUPS/.*" -A -x, true
stat --per-cgroup -G $CGROUPS true | -
stat -b pid:$LOADER true | -
progs -b pid:$LOADER true | -
progs -b pid:$LOADER -j true | -
progs -b pid:$LOADER -x, --bpf-method sampling true | -
END

table "$ALL" 1 <<'END'
record -o out $WORK
record -o out -a -g $WORK
record -o out --engine perf -g $WORK | record -o out --call-graph dwarf $WORK
record -o out --stream -z -g $WORK | record -o out -z --call-graph dwarf $WORK
record -o - $WORK
record -o out -e faults -c 1 -d $WORK
record -o out -e raw_syscalls:sys_enter --key id $WORK | record -o out -e raw_syscalls:sys_enter $WORK
record -o out -p $THREADS true
record -o out -a -e cpu-clock -G $CGROUPS true
record -o out --off-cpu $WORK
END

table "$ALL" 1 <<'END'
report --stdio
report --stdio -i sums.data | report --stdio
report --stdio -i zstd.data
report --stdio -i - <pipe.data
report --stdio -i trace.data
report --stdio -i trace.data -s trace
report --stdio --no-children -g none -n -t,
report --stdio --no-children -g callee
report --stdio -g none -s comm,pid,cpu,cgroup,time
report --stdio -g none -s dso,sym,addr
report --stdio -g none -s parent -p main
report --stdio -g none --no-children -d libc.so.6 -s srcline
report --stdio -g none --no-children -d libc.so.6 -s srcfile
report --stdio -i sums.data -s tgid,container,state | -
report --stdio --inline -d libc.so.6
report --stdio --time 0%-50%
report --format folded | report --stdio --no-children -g folded
report --format folded -i sums.data | report --stdio --no-children -g folded
report --format json | -
report --format html | -
report --format pprof -o out | -
report --header-only
report --stats
report -D
script
script -G -F comm,tid,time,ip,sym,dso
script --show-task-events --show-mmap-events
script -G -F ip,srcline --dsos libc.so.6
script -i trace.data
script -i branches.data -F brstack
script -i spe.data --itrace=i1i
script -i sums.data | -
script --json | -
script -D
diff perf.data zstd.data
diff sums.data sums.data -t, | diff perf.data perf.data -t,
diff perf.data zstd.data --format html | -
evlist
evlist -v -i sums.data | evlist -v
buildid-list
buildid-list -H
buildid-cache -l
buildid-cache -M perf.data
inject -i perf.data -o out
inject -i perf.data -o out -b
inject -i perf.data -o out -B
inject -i perf.data -o out --buildid-all
report --stdio -i accesses.data --mem-mode
mem report --stdio -i accesses.data
report --stdio -i spe.data --itrace=i1i
END
BEFORE='find . -name "jitted-*" -delete; rm -rf .debug/"$PWD"' table "$ALL" 1 <<<'inject -i jit.data -o out --jit'
BEFORE='tally buildid-cache -p $BINARY' table "$ALL" 1 <<<'buildid-cache -a $BINARY'
BEFORE='tally buildid-cache -a $BINARY' table "$ALL" 1 <<<'buildid-cache -r $BINARY'

# perf 6.12 often crashes part of the way through a whole recording. Its time up to then favours it.
table "$ALL" 1/2 <<'END'
report --stdio -i branches.data -b
report --stdio -i branches.data -b -s symbol_from,symbol_to,mispredict,cycles
annotate --stdio -i loop.data divide
annotate --stdio -i loop.sums divide | annotate --stdio -i loop.data divide
annotate --stdio --skip-missing | annotate --stdio --skip-missing || true
annotate --stdio --skip-missing -i sums.data | annotate --stdio --skip-missing || true
annotate --format json --skip-missing | -
annotate --format html --skip-missing | -
END
[ ! -d "$SHARED/data/perf" ] || table small 1/2 <<<'report --stdio -f -b -i $SHARED/data/perf/lbr-cycles-skylake.data'

# The other benchmarks take as long as they are told to, or as the kernel does: see bench.sh.
table small 1 <<'END'
bench futex wake
bench futex wake-parallel
bench futex requeue
END
