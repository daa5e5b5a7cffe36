#!/usr/bin/env bash
# What `kvm stat` adds to an exit, in the 6.1 guest: the CPU time of the vCPU and of the tool together.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

EXITS=5000
TOOLS=(env "tally kvm stat record --" "$PERF kvm stat record --")

if [ -z "${GUEST:-}" ]; then
	"$ROOT/scripts/packages" install guest
	GUEST_SILENCE=400 "$ROOT/tests/guest/boot" 6.1 "bash tests/bench/kvm.sh"
	exit
fi

# Prints the vCPU's ns for an exit in its best burst, since emulation is unsteady, and its parent's meanwhile.
cat >exits <<END
#!/bin/sh
parent_ns() { awk '{ sum += \$1 } END { printf "%.0f", sum }' /proc/\$PPID/task/*/schedstat; }
before=\$(parent_ns)
echo \$("$WORKLOADS/kvm_guest" $EXITS 0) \$(((\$(parent_ns) - before) / $EXITS))
END
chmod +x exits

modprobe kvm_amd
for _ in 1 2 3 4 5; do
	for tool in "${!TOOLS[@]}"; do ${TOOLS[tool]} ./exits 2>/dev/null >>"costs$tool"; done
done

# us TOOL: the least that the vCPU took, and the least that the tool did.
us() {
	calculate "($(cut -d ' ' -f 1 "costs$1" | sort -g | sed -n 1p) + $(cut -d ' ' -f 2 "costs$1" | sort -g | sed -n 1p)) / 1000"
}

compare "added to a KVM exit (emulated), by kvm stat record" us "$(calculate "$(us 1) - $(us 0)")" \
	"$(calculate "$(us 2) - $(us 0)")" 1/2

# Each has left its own file.
compare "kvm stat report (emulated)" ms "$(RUNS=3 wall_ms tally kvm stat report)" "$(RUNS=3 wall_ms "$PERF" kvm stat report --stdio)" 1
