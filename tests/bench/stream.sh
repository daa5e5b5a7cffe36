#!/bin/bash
# A stream of sched:* under a pipe ping-pong, beside perf's; and how soon --control answers meanwhile.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=../e2e/control.bash
source "$ROOT/tests/e2e/control.bash"
export PERF_BUILDID_DIR=$PWD/.debug

PING_PONG=(tally bench sched pipe -l "${ROUNDS:-200000}")

# measure RECORDER...: prints its CPU ms with the workload's, its own, and the share of samples lost in %.
measure() {
	local all
	rm -f recording
	all=$(cpu_ms "$@" record -o recording -e 'sched:*' -- /usr/bin/time -o workload -f '%U + %S' "${PING_PONG[@]}")
	echo "$all" "$(calculate "$all - 1000 * ($(<workload))")" "$(tally report -i recording --stats |
		awk '/^sched:/ { on = 1 } on && $1 == "SAMPLE" { kept += $3 } on && $1 == "LOST_SAMPLES" { lost += $3 }
			END { print 100 * lost / (kept + lost) }')"
}

median_of() {
	cut -d ' ' -f "$2" "$1" | median
}

for _ in 1 2 3; do
	measure tally >>ours
	measure isolated_perf >>theirs
done
compare "stream of sched:* under a ping-pong, CPU with the workload" ms "$(median_of ours 1)" "$(median_of theirs 1)" 1
compare "stream of sched:* under a ping-pong, the recorder's CPU" ms "$(median_of ours 2)" "$(median_of theirs 2)" 1
print_row "stream of sched:* under a ping-pong, lost, %" "$(median_of ours 3)" "$(median_of theirs 3)" - "<= perf" \
	"$(median_of ours 3) <= $(median_of theirs 3)"

make_cgroup
for ((cpu = 0; cpu < $(nproc); cpu++)); do
	background in_cgroup "$CGROUP_DIR" tally bench sched pipe -l 1000000000 >/dev/null
done
controlled tally record -e 'sched:*' -G "$CGROUP" --control fifo:ctl,ack -o /dev/null
slowest=0
for command in ping disable enable evlist ping disable enable stop; do
	sleep 0.1
	asked=${EPOCHREALTIME/./}
	ask $command
	slowest=$((${EPOCHREALTIME/./} - asked > slowest ? ${EPOCHREALTIME/./} - asked : slowest))
done
wait "$TALLY"
limit "slowest answer of --control, with sched:* on a busy machine" ms "$(calculate "$slowest / 1000")" 0 100
