#!/usr/bin/env bats
# Names of kernel code, where the test must load modules or change sysctls.

load ../e2e/helpers
load ../e2e/record

teardown() {
	echo 0 >/proc/sys/kernel/kptr_restrict
}

# bats test_tags=guest:arm64
@test "a module that is loaded during a recording is named" {
	record -q -g -F 999 -- sh -c 'modprobe brd rd_nr=1 && dd if=/dev/ram0 of=/dev/null bs=1k count=4000 iflag=direct'
	tally report --stdio --children -g none --sort dso,sym | grep '\[brd\].*brd_submit_bio'
}

# bats test_tags=guest:6_1
@test "hidden kernel addresses give advice and no names, until --kallsyms supplies them" {
	cp /proc/kallsyms kallsyms
	echo 2 >/proc/sys/kernel/kptr_restrict
	record -F 999 -- dd if=/dev/zero of=/dev/null bs=1k count=10000 2>notes
	contains "$(<notes)" kptr_restrict
	[ "$(samples_of dso,sym '^\[kernel.kallsyms\]\|[a-z_]')" = 0 ]
	(($(samples_of dso,sym '^\[kernel.kallsyms\]\|[a-z_]' --kallsyms kallsyms) > 0))
}
