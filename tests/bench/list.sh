#!/bin/bash
# Listing and resolving events.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

# race WHAT MOST ARGUMENT...: both in a mount namespace, since perf mounts tracefs and leaves it there.
race() {
	compare "$1" ms "$(wall_ms unshare -m tally "${@:3}")" "$(wall_ms unshare -m "$PERF" "${@:3}")" "$2"
}

race "list" 1/2 list
# Both must read a file for each tracepoint, which alone takes over a third of perf's time.
race "list -j" 2/3 list -j
race "list 'sched:*'" 1/2 list 'sched:*'

# On a made-up Sapphire Rapids, for which perf has its tables compiled in. tally reads Intel's from their JSON.
"$ROOT/tests/e2e/make-machine" xeon xeon
export SYSFS_PATH=$PWD/xeon/sys PERF_CPUID=GenuineIntel-6-8F-4
race "list, on a Xeon" 1/2 list
if [ -d "$SHARED/data/perfmon" ]; then
	export TALLY_PMU_EVENTS=$SHARED/data/perfmon
	race "list, with intel/perfmon" 1/2 list
	race "list metric, with intel/perfmon" 1/2 list metric
	race "stat of an event in intel/perfmon" 1/2 stat -e ld_blocks.no_sr true
fi
