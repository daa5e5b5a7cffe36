#!/usr/bin/env bats

load helpers

@test "make install stages the program, a man page for each command, and the completion" {
	MAKEFLAGS='' make -s -C "$ROOT" -o "$BUILD/tally" install BUILD="$BUILD" DESTDIR="$PWD/stage dir" PREFIX=/opt
	cd "stage dir/opt"
	for command in $(bin/tally help --names); do
		grep -q '^\.TH' "share/man/man1/tally-$command.1"
	done
	grep -q '^\.TH' share/man/man1/tally.1
	bash -n share/bash-completion/completions/tally
}
