# shellcheck shell=bash
# What the end-to-end tests share. A test file starts with `load helpers`.

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
export WORKLOADS=$BUILD/tests/workloads SHARED=${SHARED:-$ROOT/../shared} PATH=$BUILD:$PATH
# Tests change $HOME, and must still find what was built and fetched for them.
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}

# Samples are a matter of chance, and the machine is loaded. The summary lists each test that needed another try.
# shellcheck disable=SC2034
BATS_TEST_RETRIES=${RETRIES:-2}
if ((${BATS_TEST_TRY_NUMBER:-1} > 1)); then
	echo "# tried again: ${BATS_TEST_FILENAME##*/} $BATS_TEST_NAME" >&3
	tail -n 20 "$BATS_FILE_TMPDIR/last-try" | sed 's/^/#   /' >&3
fi
# bats removes the output of a try that it will repeat.
if [[ ${BATS_TEST_TRY_NUMBER:-} && ${BATS_OUT:-} ]]; then
	: >>"$BATS_OUT"
	ln -f "$BATS_OUT" "$BATS_FILE_TMPDIR/last-try"
fi

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
	remove_cgroups
}

thread_count_over() {
	local entries=("/proc/$2/task"/*)
	((${#entries[@]} > $1))
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "needs root"
}

need_command() {
	command -v "$1" >/dev/null || skip "needs $1"
}

# Sets $PERF to the perf that tally is compared with. Its own shell tests are in tests/shell beside it.
need_peer_perf() {
	[ -x "$SHARED/tools/peer-perf" ] || skip "needs the peer perf, from $SHARED/tools/peer-perf"
	# shellcheck disable=SC2034
	PERF=$("$SHARED/tools/peer-perf" 2>/dev/null) || skip "needs the peer perf, which did not build"
}

# Sets $BIRTH to when a process started, or to nothing if it has gone.
read_birth() {
	local fields=
	{ read -r fields <"/proc/$1/stat"; } 2>/dev/null || true
	# shellcheck disable=SC2086
	set -- ${fields##*)}
	BIRTH=${20:-}
}

# Starts a command that teardown ends, and leaves its process id in $PID.
background() {
	"$@" 3>&- &
	PID=$!
	read_birth "$PID"
	echo "$PID ${BIRTH:-gone}" >>"$BATS_TEST_TMPDIR/background"
}

# In a long test, the id of a command that has ended can pass to a stranger.
stop_background() {
	local pid birth
	[ -e "$BATS_TEST_TMPDIR/background" ] || return 0
	while read -r pid birth; do
		read_birth "$pid"
		[ "$BIRTH" = "$birth" ] || continue
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done <"$BATS_TEST_TMPDIR/background"
	rm "$BATS_TEST_TMPDIR/background"
}

# Makes a cgroup for this test, which teardown removes with all below it. Sets $CGROUP to its name and
# $CGROUP_DIR to its folder in the v2 hierarchy.
make_cgroup() {
	CGROUP=tally-test-$$-$BATS_TEST_NUMBER
	CGROUP_DIR=$(findmnt -n -o TARGET -t cgroup2 | head -n 1)/$CGROUP
	mkdir "$CGROUP_DIR"
}

remove_cgroups() {
	[ -d "${CGROUP_DIR:-}" ] || return 0
	echo 1 >"$CGROUP_DIR/cgroup.kill"
	eventually find "$CGROUP_DIR" -depth -type d -delete
}

# in_cgroup FOLDER COMMAND...: becomes the command, inside that cgroup. For `background` or a subshell.
in_cgroup() {
	echo "$BASHPID" >"$1/cgroup.procs"
	exec "${@:2}"
}

# Retries a command until it succeeds, for up to 30 seconds.
eventually() {
	local deadline=$((SECONDS + 30))
	until "$@" 2>/dev/null; do
		((SECONDS < deadline)) || { "$@"; return; }
		sleep 0.02
	done
}

# between VALUE LEAST MOST
between() {
	awk -v value="$1" -v least="$2" -v most="$3" \
		'BEGIN { exit !(value ~ /^-?[0-9]/ && value + 0 >= least + 0 && value + 0 <= most + 0) }' && return
	echo "'$1' is not between $2 and $3" >&2
	return 1
}

# near VALUE EXPECTED PERCENT
near() {
	between "$1" "$(awk "BEGIN { printf \"%f\", $2 * (1 - $3 / 100) }")" "$(awk "BEGIN { printf \"%f\", $2 * (1 + $3 / 100) }")"
}

# contains TEXT PART
contains() {
	[[ $1 == *"$2"* ]] && return
	printf '%s\ndoes not hold: %s\n' "$1" "$2" >&2
	return 1
}

# The peer perf, in a mount namespace of its own: it mounts tracefs and leaves it there. Needs root.
isolated_perf() {
	unshare -m "$PERF" "$@"
}

# Runs tally as a user without privilege, or with only $CAPABILITIES (such as +perfmon,+bpf). Needs root.
unprivileged_tally() {
	setpriv --reuid 65534 --regid 65534 --clear-groups ${CAPABILITIES:+--inh-caps "$CAPABILITIES" --ambient-caps "$CAPABILITIES"} \
		/proc/self/fd/9 "$@" 9<"$BUILD/tally"
}
