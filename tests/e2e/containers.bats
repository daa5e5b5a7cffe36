#!/usr/bin/env bats
# Containers by name, with real runc and Podman. tests/unit/target/container.c has the other runtimes' files.

load helpers
load stat
load containers

SPIN=(/bin/sh -c 'while :; do :; done')

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
	NAME=$(container_name web)
}

teardown() {
	stop_background
	remove_containers
	remove_cgroups
	[ ! -d "${QUOTAS:-}" ] || eventually rmdir "$QUOTAS/web" "$QUOTAS"
}

# field CONTAINER KEY: from the --per-cgroup table.
field() {
	jq -r --arg name "$1" --arg key "$2" 'select(.container == $name) | .[$key]' counts
}

# check_starved CONTAINER: it spins under a quota of a tenth of a CPU.
check_starved() {
	count --per-cgroup -- sleep 0.6
	between "$(field "$1" limit-cpus)" 0.1 0.1
	between "$(field "$1" cpus_utilized)" 0.02 0.15
	between "$(field "$1" throttled-ns)" 1e8 2e9
}

@test "a runc container has its name, its limit and its throttled time" {
	RUNC_SPEC='.linux.resources.cpu = {quota: 10000, period: 100000}' runc_start "$NAME" "${SPIN[@]}"
	check_starved "$NAME"
	[ "$(field "$NAME" cgroup)" = "$NAME" ]
	for engine in perf bpf; do
		count --engine $engine -e cpu-clock --container "$NAME" -- sleep 0.3
		between "$(value cpu-clock ".container == \"$NAME\"")" 5 100
	done
	run ! tally stat --container "${NAME%b}" -- true
	contains "$output" "${NAME%b}"
}

@test "a limit that passes from a container to its pod brings no earlier throttling with it" {
	local v1 file=cpu.cfs_quota_us none=-1
	make_cgroup
	if v1=$(findmnt -n -f -o TARGET -t cgroup -O cpu); then
		QUOTAS=$v1/$CGROUP
	else
		QUOTAS=$CGROUP_DIR file=cpu.max none=max
		echo +cpu >"$QUOTAS/cgroup.subtree_control" || skip "needs the cpu controller"
	fi
	mkdir -p "$CGROUP_DIR/web" "$QUOTAS/web"
	echo 5000 >"$QUOTAS/$file"
	background in_cgroup "$CGROUP_DIR/web" "$WORK" spin 60000
	echo "$PID" >"$QUOTAS/web/cgroup.procs"
	sleep 2
	echo 2000 >"$QUOTAS/web/$file"
	count --per-cgroup -e cpu-clock,duration_time -- sh -c "echo $none >'$QUOTAS/web/$file'; sleep 0.6"
	between "$(jq --arg web "$CGROUP/web" 'select(.cgroup == $web) | ."throttled-ns" / .duration_time' counts)" 0.1 1.5
}

@test "a Podman container has its name and its limit, and is chosen by name or id" {
	podman_start "$NAME" --cpus 0.1 -- "${SPIN[@]}"
	check_starved "$NAME"
	[ "$(field "$NAME" container-id)" = "$CONTAINER_ID" ]
	run tally stat --per-cgroup -- sleep 0.2
	contains "$output" "$NAME"
	[[ $output != *"$CONTAINER_ID"* ]]
	echo "$CONTAINER_ID" >>podman-containers
	podman rename "$NAME" "$NAME-new"
	for selector in "$NAME-new" "$CONTAINER_ID" "${CONTAINER_ID:0:12}"; do
		count -e cpu-clock --container "$selector" -- sleep 0.2
		between "$(value cpu-clock ".container == \"$NAME-new\"")" 1 100
	done
}

@test "--container follows a runc container that is made anew" {
	add_to_rootfs "$WORK" work
	runc_start "$NAME" /bin/sleep 60
	watch_in_background -e page-faults --container "$NAME"
	runc exec "$NAME" /work touch 20000
	runc delete --force "$NAME"
	runc_start "$NAME" /bin/sleep 60
	runc exec "$NAME" /work touch 40000
	finish_watching
	[ "$(wc -l <counts)" = 1 ]
	between "$(value page-faults)" 60000 68000
}

@test "--container follows a Podman container to its new id" {
	add_to_rootfs "$WORK" work
	podman_start "$NAME" -- /bin/sleep 60
	watch_in_background -e page-faults --container "$NAME"
	podman rm --force --time 0 "$NAME"
	podman_start "$NAME" -- /work touch 40000
	podman wait "$NAME"
	finish_watching
	between "$(value page-faults ".\"container-id\" == \"$CONTAINER_ID\"")" 40000 45000
}

@test "a container keeps its name after its runtime has forgotten it" {
	add_to_rootfs "$WORK" work
	watch_in_background --per-cgroup -e page-faults
	podman_start "$NAME" --rm -- /work touch 40000 spin 200
	eventually eval "! podman container exists $NAME"
	finish_watching
	between "$(field "$NAME" page-faults)" 40000 45000
}

@test "a runc container that lives for a moment is named" {
	add_to_rootfs "$WORK" work
	watch_in_background --per-cgroup -e page-faults
	runc_start "$NAME" /work touch 5000 spin 100
	eventually runc delete "$NAME"
	finish_watching
	between "$(field "$NAME" page-faults)" 5000 10000
}

@test "a pod's container is named from the files below TALLY_HOST_ROOT" {
	id=$(printf 'c0ffee%058d' 1)
	bundle=host/run/containerd/io.containerd.runtime.v2.task/k8s.io/$id
	make_cgroup
	mkdir -p "$bundle" "$CGROUP_DIR/cri-containerd-$id.scope/worker"
	jq -n '{annotations: {"container-name": "web", "sandbox-name": "shop-1", "sandbox-namespace": "prod"}
		| with_entries(.key |= "io.kubernetes.cri." + .)}' >"$bundle/config.json"
	job=("$WORK" join "$CGROUP_DIR/cri-containerd-$id.scope/worker" touch 1000)
	export TALLY_HOST_ROOT=$PWD/host
	count -e page-faults --container prod/shop-1/web -- "${job[@]}"
	between "$(value page-faults '.pod == "shop-1" and .namespace == "prod"')" 1000 1100
	run tally stat --per-cgroup -- "${job[@]}"
	contains "$output" prod/shop-1/web/worker
	TALLY_HOST_ROOT=$PWD/typo run tally stat --per-cgroup -- "${job[@]}"
	contains "$output" "cannot open TALLY_HOST_ROOT"
	contains "$output" "${id:0:12}/worker"
}
