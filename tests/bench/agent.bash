# shellcheck shell=bash
# What the benchmark and the soak of `tally serve` share.
# shellcheck source=../e2e/serve.bash
source "$ROOT/tests/e2e/serve.bash"

# shellcheck disable=SC2034
SCRAPE_SECONDS=15

# As Prometheus does, into the file `metrics`.
scrape_compressed() {
	get /metrics --compressed >metrics
}

tick_every_second() {
	echo "$BASHPID" >"$1/cgroup.procs"
	while :; do read -rt 1 <>ticks || :; done
}

# 200 cgroups, which all run between any two scrapes.
make_busy_cgroups() {
	local i
	make_cgroup
	mkfifo ticks
	for ((i = 0; i < 200; i++)); do
		mkdir "$CGROUP_DIR/$i"
		background tick_every_second "$CGROUP_DIR/$i"
	done
}

# status_mb FIELD: of the agent.
status_mb() {
	awk -v field="$1:" '$1 == field { print $2 / 1024 }' "/proc/$AGENT/status"
}

# Its peak. The pages of maps that are also resident count once.
memory_with_maps_mb() {
	local mapped
	mapped=$(awk '/^[0-9a-f]+-/ { is_map = /bpf-map/ } is_map && $1 == "Pss:" { kb += $2 } END { print kb / 1024 }' "/proc/$AGENT/smaps")
	calculate "$(status_mb VmHWM) - $mapped + $(sample 'tally_map_bytes ') / 1048576"
}
