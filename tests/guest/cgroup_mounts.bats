#!/usr/bin/env bats
# Cgroups through mounts and controllers that a test may not change on a real machine.
# bats file_tags=guest:6_12

load ../e2e/helpers
load ../e2e/stat

# field KEY: of this test's cgroup `job`, in the --per-cgroup table.
field() {
	jq -r --arg cgroup "$CGROUP/job" --arg key "$1" 'select(.cgroup == $cgroup) | .[$key]' counts
}

@test "paths start at a cgroup namespace, or at a mounted subtree" {
	make_cgroup
	mkdir "$CGROUP_DIR/job" subtree
	for view in "mount --bind $CGROUP_DIR subtree" "mount -t cgroup2 none subtree"; do
		(in_cgroup "$CGROUP_DIR" unshare -mC sh -ec "$view; mount --bind subtree /sys/fs/cgroup
			tally stat -j -o counts -e page-faults --for-each-cgroup '^j' -- '$WORK' join subtree/job touch 1000")
		between "$(value page-faults '.cgroup == "job"')" 1000 1020
	done
}

@test "the limit is an ancestor's on v2, and under another path in a v1 cpu hierarchy" {
	make_cgroup
	mkdir "$CGROUP_DIR/job" v1
	background in_cgroup "$CGROUP_DIR/job" "$WORK" spin 60000
	echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	echo 10000 50000 >"$CGROUP_DIR/cpu.max"
	count --per-cgroup -e cpu-clock --timeout 500
	echo -cpu >/sys/fs/cgroup/cgroup.subtree_control
	between "$(field limit-cpus)" 0.2 0.2
	between "$(field throttled-ns)" 1e8 2e9

	eventually mount -t cgroup -o cpu none v1
	mkdir v1/elsewhere
	echo 10000 >v1/elsewhere/cpu.cfs_quota_us
	echo "$PID" >v1/elsewhere/cgroup.procs
	count --per-cgroup -e cpu-clock --timeout 500
	stop_background
	eventually rmdir v1/elsewhere
	# shellcheck disable=SC2016
	eventually awk '$1 == "cpu" { exit $3 != 1 }' /proc/cgroups
	umount v1
	eventually grep -qw cpu /sys/fs/cgroup/cgroup.controllers
	between "$(field limit-cpus)" 0.1 0.1
	between "$(field throttled-ns)" 1e8 2e9
}
