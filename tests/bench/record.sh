#!/usr/bin/env bash
# `record -g` and `report` beside perf's with --call-graph dwarf, at 4,999 Hz: on 3 s of python3, on a compile, and
# on system-wide load. stacks.sh has the cost of one sample in BPF.
# shellcheck disable=SC2034 # measure() finds the command lines by name
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

export HOME=$PWD # for both build-id caches
ROUNDS=${ROUNDS:-3}
SOURCES=$ROOT/tests/workloads

tally_record=(tally record -g -F 4999 --engine bpf -o data)
tally_report=(tally report --stdio -i data)
fallback_record=(tally record -g -F 4999 --engine perf -o data)
# perf mounts tracefs and leaves it there, hence the namespace.
perf_record=(unshare -m "$PERF" record --call-graph dwarf -F 4999 -e cpu-clock -o data)
perf_report=(unshare -m "$PERF" report --stdio --no-inline -i data)

# The job is detached, so that its memory is not put down to the recorder. It notes its own time, and what the
# recorder holds in the kernel: BPF maps and ring buffers, and how much of those is in its resident set too.
cat >job <<'END'
#!/bin/bash
start=$EPOCHREALTIME
setsid -f "$@" | cat >/dev/null
echo "$start $EPOCHREALTIME" | awk '{ print 1000 * ($2 - $1) }' >job_ms
bytes=$(cat /proc/$PPID/fdinfo/* | awk '$1 == "memlock:" { sum += $2 } END { printf "%d", sum }')
while IFS='- ' read -r from to rest; do
	[[ $rest != *perf_event* ]] || bytes=$((bytes + 0x$to - 0x$from))
done </proc/$PPID/maps
echo $((bytes >> 10)) >kernel_kb
awk '/^[0-9a-f]+-/ { ours = /bpf-map|perf_event/ } ours && $1 == "Rss:" { sum += $2 } END { print sum + 0 }' /proc/$PPID/smaps >mapped_kb
echo "$start $EPOCHREALTIME" | awk '{ print 1000 * ($2 - $1) }' >command_ms
END
chmod +x job

# A fixed amount of work, so that a slowdown shows: as many rounds as take 3 s.
cat >rounds.py <<END
import runpy, sys, time
count = int(sys.argv[1])
sys.argv[1] = "0"
work = runpy.run_path("$SOURCES/python_work.py")["round_of_work"]
for _ in range(count):
    work()
print(int(3 * count / time.process_time()))
END
python_rounds=$(/usr/bin/python3 rounds.py 1000)
python=(/usr/bin/python3 rounds.py "$python_rounds")
compile=(clang++ -O2 -c "$SOURCES/heavy_compile.cc" -o /dev/null)
load=(bash -c "${python[*]@Q} & for i in {1..1000}; do /bin/true; done; ${compile[*]@Q}; wait")

declare -A best

# note NAME VALUE: keeps the least of each figure, as the one that the rest of the machine disturbed least.
note() {
	best[$1]=$(printf '%s\n' "$2" ${best[$1]:+"${best[$1]}"} | sort -g | sed -n 1p)
}

# timed COMMAND...: sets $ms and $mb.
timed() {
	local start=$EPOCHREALTIME
	mb=$(peak_mb "$@")
	ms=$(calculate "1000 * ($EPOCHREALTIME - $start)")
}

# measure TOOL OPTION... -- JOB...: records and reports once, and notes the figures as TOOL.NAME.
measure() {
	local -n record=$1_record report=${1/fallback/tally}_report
	local ms mb record_ms record_mb
	rm -f data data.old
	timed "${record[@]}" "${@:2}"
	record_ms=$ms record_mb=$mb
	timed "${report[@]}"
	note "$1.job" "$(<job_ms)"
	note "$1.waiting" "$(calculate "$record_ms - $(<command_ms) + $ms")"
	note "$1.memory" "$(calculate "($mb > $record_mb ? $mb : $record_mb)")"
	note "$1.kernel" "$(calculate "$(<kernel_kb) / 1024")"
	note "$1.sum" "$(calculate "$record_mb + ($(<kernel_kb) - $(<mapped_kb)) / 1024")"
	note "$1.size" "$(calculate "$(stat -c %s data) / 1000")"
}

# whole_share COMM: the percentage of that program's samples whose stack starts at an entry point.
whole_share() {
	tally report -i data --format folded -c "$1" 2>/dev/null | awk '{ all += $NF }
		/^[^;]*;(_start|_dl_start_user|_*clone3?|entry_SYSCALL[^;]*)[; ]/ { whole += $NF } END { print 100 * whole / all }'
}

# race TITLE COMM LEAST_WHOLE OPTION... -- JOB...
race() {
	local title=$1 round tool
	best=()
	for ((round = 0; round < ROUNDS; round++)); do
		for tool in perf fallback tally; do
			# Its targets are far off, so one round will do.
			[[ $tool != fallback || $round == 0 ]] || continue
			measure "$tool" "${@:4}"
			[ "$tool" = perf ] || note "$tool.whole" "$(whole_share "$2")"
		done
	done
	limit "$title: whole stacks" % "${best[tally.whole]}" "$3" 100
	limit "$title: whole stacks, perf engine" % "${best[fallback.whole]}" 95 100
	compare "$title: waiting beyond the job" ms "${best[tally.waiting]}" "${best[perf.waiting]}" 1/4
	compare "$title: waiting beyond the job, perf engine" ms "${best[fallback.waiting]}" "${best[perf.waiting]}" 1/4
	compare "$title: peak memory" MB "${best[tally.memory]}" "${best[perf.memory]}" 1/3
	limit "$title: maps and rings" MB "${best[tally.kernel]}" 0 64
	limit "$title: record's peak with maps and rings" MB "${best[tally.sum]}" 0 64
	compare "$title: the job's own time" ms "${best[tally.job]}" "${best[perf.job]}" 1
}

race python python3 99 -- ./job "${python[@]}"
compare "python: file size" KB "${best[tally.size]}" "${best[perf.size]}" 1/1000
"${perf_record[@]}" -z -- "${python[@]}" >/dev/null 2>&1
compare "python: file size, beside -z" KB "${best[tally.size]}" "$(calculate "$(stat -c %s data) / 1000")" 1/20

race compile clang++ 98 -- ./job "${compile[@]}"
race system-wide python3,clang++,true 98 -a -- ./job "${load[@]}"

compare "record true" ms "$(wall_ms tally record -o data true)" "$(RUNS=3 wall_ms unshare -m "$PERF" record -o data true)" 1/8
compare "record -g true" ms "$(wall_ms "${tally_record[@]}" true)" "$(RUNS=3 wall_ms "${perf_record[@]}" true)" 1/8

# With the same few stacks, ten times the samples must cost next to nothing more.
best=()
measure tally -- ./job "$WORKLOADS/spinner" shares 1000
short_size=${best[tally.size]} short_memory=${best[tally.sum]}
best=()
measure tally -- ./job "$WORKLOADS/spinner" shares 10000
limit "ten times the duration: file size" times "$(calculate "${best[tally.size]} / $short_size")" 0 3
limit "ten times the duration: memory" times "$(calculate "${best[tally.sum]} / $short_memory")" 0 1.1
