#!/usr/bin/env bash
# Whether `tally serve` stays flat while processes and cgroups come and go: 100,000 and 10,000 in 20 minutes.
#
#   make bench FILES=tests/bench/soak.bash
#   SOAK_SECONDS=300 tests/bench/run tests/bench/soak.bash      for less time, at the same rates
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=agent.bash
source "$ROOT/tests/bench/agent.bash"

SOAK_SECONDS=${SOAK_SECONDS:-1200}
SETTLING_SECONDS=120
PROCESSES=$((100000 * SOAK_SECONDS / 1200))

# growth COLUMN: of the file `readings` after the settling, from its first third's peak to its last third's.
growth() {
	awk -v column="$1" -v from="$SETTLING_SECONDS" '
		$1 >= from { values[++count] = $column }
		END {
			for (i = 1; i <= count / 3; i++) {
				if (values[i] > first) first = values[i]
				if (values[count + 1 - i] > last) last = values[count + 1 - i]
			}
			print count < 3 ? "too few readings" : last - first
		}' readings
}

make_busy_cgroups
# shellcheck disable=SC2119
start_agent
# Each process lives long enough for some of them to be sampled.
background "$WORKLOADS/storm" "$PROCESSES" "$SOAK_SECONDS" "$CGROUP_DIR" 10 "$WORKLOADS/known_work" spin 1 >rate
echo "# seconds, MB of its own, descriptors, series"
for ((began = SECONDS, turn = 0; SECONDS - began < SOAK_SECONDS; turn++)); do
	if ((turn % 4)); then sleep "$SCRAPE_SECONDS"; else get "/debug/pprof/profile?seconds=$SCRAPE_SECONDS" >profile; fi
	scrape_compressed
	echo "$((SECONDS - began)) $(status_mb RssAnon) $(sample 'tally_open_descriptors ') $(grep -vc '^#' metrics)"
done | tee readings | sed -u 's/^/# /'
wait "$PID"

limit "short processes" "a second" "$(<rate)" 80 84
limit "growth of serve's memory after two minutes" MB "$(growth 2)" -50 2
limit "growth of its descriptors" descriptors "$(growth 3)" -1000 10
limit "its peak memory with its maps" MB "$(memory_with_maps_mb)" 0 50
