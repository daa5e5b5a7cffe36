#!/usr/bin/env bats
# The guests are what the other tests take them for.

load ../e2e/helpers

# bats test_tags=guest:all
@test "tally runs on the guest's kernel" {
	tally help >/dev/null
	case $GUEST in
	arm64) [[ $(uname -rm) == 6.1.*aarch64 ]] ;;
	*) [[ $(uname -rm) == "$GUEST".*x86_64 ]] ;;
	esac
}

# bats test_tags=guest:6_1
@test "2 CPUs are online of 8 possible" {
	[ "$(</sys/devices/system/cpu/possible)" = 0-7 ]
	[ "$(</sys/devices/system/cpu/online)" = 0-1 ]
}
