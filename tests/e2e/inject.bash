# shellcheck shell=bash
# What the tests of inject and of the build-id commands share. Each has a home, and so a cache, of its own.

load helpers
load record

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR
	unset DEBUGINFOD_URLS
}

need_perf() {
	need_root
	need_peer_perf
}

perf_record() {
	isolated_perf record -q --no-bpf-event -e cpu-clock:u "$@"
}

# perf_samples FILE PATTERN: those whose "SYMBOL (FILE)" matches, as perf names them.
perf_samples() {
	"$PERF" script -i "$1" -G -F ip,sym,dso | grep -c "$2"
}

id_of() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# build_spinner FILE FUNCTION [FLAG...]
build_spinner() {
	gcc -O1 -g -DWORK="$2" "$ROOT/tests/programs/spin.c" -o "$1" "${@:3}"
}

# Runs a shell script as the first process of new PID and mount namespaces, in a folder that only they have.
# Waits until it prints "ready", and sets $PID to that process.
start_in_container() {
	mkdir -p inside
	: >said
	background unshare --kill-child -pfm sh -ec "mount -t tmpfs none inside; cd inside; $1" "${@:2}" >said
	eventually grep -q ready said
	PID=$(pgrep -P "$PID")
}

# perf_lines FILE: its samples as perf names them. It names the vDSO's code only if it has a copy in its cache.
perf_lines() {
	"$PERF" script -i "$1" -F comm,tid,time,ip,sym,dso | sed -E 's/[^ ]+ \(\[vdso\]\)/[vdso]/'
}
