#!/usr/bin/env bats
# kvm stat on a small VM whose exits are known.

load ../e2e/helpers

# samples REASON OPTION...
samples() {
	tally kvm stat report --stdio "${@:2}" | awk -v reason="$1" '$1 == reason { print $2 }' | xargs
}

# bats test_tags=guest:x86
@test "every exit is counted, for its VM and vCPU, and the last one too" {
	modprobe -r kvm_amd kvm
	run -1 tally kvm stat live true
	contains "$output" modprobe
	modprobe kvm_amd
	background "$WORKLOADS/kvm_guest" 1000000000 0
	tally kvm stat record -- sh -c "'$WORKLOADS/kvm_guest' 1000 300; '$WORKLOADS/kvm_guest' 50 0"
	[ "$(samples io)" = 1050 ]
	[ "$(samples io --per-vcpu)" = "1000 50" ]
	[ -z "$(samples io --vcpu 1)" ]
	[ "$(samples 0x80:POUT --event ioport)" = 1050 ]
	[ "$(samples 0x8000:W --event mmio --vcpu 1)" = 300 ]
	read -r least most mean < <(tally kvm stat report | awk '$1 == "io" { print $5 + 0, $6 + 0, $7 + 0 }')
	between "$least" 0.01 "$mean"
	between "$most" "$mean" 1e7
}

# bats test_tags=guest:x86
@test "a command's VM is watched after its parent has gone, as a daemon's does" {
	modprobe kvm_amd
	tally kvm stat record -- sh -c "setsid -f sh -c 'sleep 0.3; $WORKLOADS/kvm_guest 70 0' | cat"
	[ "$(samples io)" = 70 ]
}

# bats test_tags=guest:6_1
@test "live shows each second's exits, and does not grow" {
	modprobe kvm_amd
	background "$WORKLOADS/kvm_guest" 1000000000 0
	background tally kvm stat live -p "$PID" >screens
	screens() { (($(grep -c ' io ' screens) >= $1)); }
	eventually screens 2
	before=$(grep RssAnon "/proc/$PID/status")
	eventually screens 5
	[ "$(grep RssAnon "/proc/$PID/status")" = "$before" ]
}
