#!/usr/bin/env bats
# The script behind `make demo`.

load helpers

# The demo's cgroups are named after its process.
left_nothing() {
	[ -z "$(find /sys/fs/cgroup -maxdepth 2 -name "demo-$1")" ]
}

@test "the demo shows its cgroups, its BPF program and a profile, and removes them" {
	need_root
	# As under sudo, the build folder is somebody else's.
	install -d -o 65534 build && ln -s "$BUILD"/{tally,tests} build
	background "$ROOT/scripts/demo" build >shown
	wait "$PID"
	for part in "demo-$PID/compute" "demo-$PID/batch" "demo-$PID/web" "ns per run" heavy; do
		contains "$(<shown)" "$part"
	done
	grep -q heavy build/demo.html
	[ "$(stat -c %u build/demo.data)" = 65534 ]
	left_nothing "$PID"
}

@test "an interrupted demo removes its cgroups" {
	need_root
	background setsid env --default-signal=INT "$ROOT/scripts/demo" "$BUILD" >shown
	eventually grep -q per-cgroup shown
	kill -INT -- "-$PID"
	wait "$PID" || status=$?
	[ "$status" = 130 ]
	left_nothing "$PID"
}
