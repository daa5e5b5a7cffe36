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
