#!/usr/bin/env bash
# What `tally serve` costs with its defaults, while it is scraped and writes its history. The machine should be
# otherwise quiet, since it samples and follows everything.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=agent.bash
source "$ROOT/tests/bench/agent.bash"

SCRAPES=4 # a minute, so that one profile is written
STORM_RATE=2000

# The process's time is the kernel's own figure. That of its BPF programs is tally's, up to the last scrape.
cost_seconds() {
	scrape_compressed
	awk -v ticks="$(getconf CLK_TCK)" -v bpf="$(sample 'tally_bpf_seconds_total ')" \
		'{ print ($14 + $15) / ticks + bpf }' "/proc/$AGENT/stat"
}

percent_of_machine() {
	local before began i
	before=$(cost_seconds) began=$EPOCHREALTIME
	for ((i = 1; i < SCRAPES; i++)); do
		sleep "$SCRAPE_SECONDS"
		scrape_compressed
	done
	sleep "$SCRAPE_SECONDS"
	calculate "100 * ($(cost_seconds) - $before) / ($EPOCHREALTIME - $began) / $(nproc)"
}

make_busy_cgroups
# Built without frame pointers, and with thousands of distinct stacks.
for ((cpu = 0; cpu < $(nproc); cpu++)); do
	background in_cgroup "$CGROUP_DIR/$((cpu % 200))" nice -n 19 "$WORKLOADS/stacks" 1000000 even
done
# shellcheck disable=SC2119
start_agent
sleep 5

limit "serve, 200 cgroups, every CPU busy: with its BPF programs" "% of the machine" "$(percent_of_machine)" 0 0.25

seconds=$((SCRAPES * SCRAPE_SECONDS))
background "$WORKLOADS/storm" $((STORM_RATE * seconds)) "$seconds" "$CGROUP_DIR/199" 0 /bin/true >rate
limit "the same in a storm of processes" "% of the machine" "$(percent_of_machine)" 0 1
wait "$PID"
limit "that storm" "processes a second" "$(<rate)" $((STORM_RATE * 95 / 100)) "$STORM_RATE"
limit "serve's peak memory with its maps" MB "$(memory_with_maps_mb)" 0 50
