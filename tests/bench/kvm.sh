#!/usr/bin/env bash
# What `kvm stat` adds to an exit, in the 6.1 guest: the CPU time of the vCPU and of the tool together.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

# The cost of one more exit is the difference between a long and a short run.
measure=$(
	cat <<EOF
modprobe kvm_amd
cd /run/tmp
TIMEFORMAT='%3U %3S'
cpu() { for _ in 1 2; do { time "\$@" >/dev/null 2>&1; } 2>&1; done | awk '{ print \$1 + \$2 }' | sort -g | head -n 1; }
for tool in env "tally kvm stat record --" "$PERF kvm stat record --"; do
	echo "((\$(cpu \$tool $WORKLOADS/kvm_guest 20000 0) - \$(cpu \$tool $WORKLOADS/kvm_guest 1 0)) / 20000 * 1e6)"
done
EOF
)
mapfile -t costs < <(cd "$ROOT" && tests/guest/boot 6.1 "$measure")
compare "added to a KVM exit (emulated), by kvm stat record" us "$(calculate "${costs[1]} - ${costs[0]}")" \
	"$(calculate "${costs[2]} - ${costs[0]}")" 1/2
