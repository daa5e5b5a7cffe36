#!/usr/bin/env bats
# The files in docs/deploy, with the capabilities that they give.

load helpers
load containers
load progs
load stacks

DEPLOY=$ROOT/docs/deploy

# Another user's container, with a fifth of a CPU and a program that only that user may read; and a BPF program.
setup() {
	need_root
	need_command curl
	cd "$BATS_TEST_TMPDIR" || return
	WEB=$(container_name web) IMAGE=$(container_name image)
	add_to_rootfs "$WORKLOADS/stacks" bin/stacks
	chown 1234 "$ROOTFS/bin/stacks" && chmod 700 "$ROOTFS/bin/stacks"
	podman_start "$WEB" --user 1234 --cpus 0.2 -- /bin/stacks 60000 system_calls
	load_programs socket
	mkdir history && echo "$RANDOM-a-token-for-this-test" >token && chmod 600 token
}

teardown() {
	[ ! -e built ] || podman logs "$IMAGE" || true
	stop_background
	remove_containers
	[ ! -e built ] || podman rmi --force "$IMAGE" >/dev/null
}

# fetch PATH: from the server whose process is $SERVER, on the loopback of its own network namespace.
fetch() {
	nsenter -t "$SERVER" -n curl -sf -H "Authorization: Bearer $(<token)" "http://127.0.0.1:9770$1"
}

# metric NAME: of the container.
metric() {
	fetch /metrics | awk -v series="^$1{.*container=\"$WEB\"" '$0 ~ series { print $NF }'
}

cpu_stat_seconds() {
	awk '$1 == "usage_usec" { print $2 / 1e6 }' \
		"$(find "$(findmnt -nf -o TARGET -t cgroup2)" -type d -name "libpod-$CONTAINER_ID*" -print -quit)/cpu.stat"
}

sees_everything() {
	eventually fetch /healthz
	before=$(metric tally_cgroup_cpu_seconds_total) truth=$(cpu_stat_seconds)
	fetch "/debug/pprof/profile?seconds=3&container=$WEB" >tally.data
	near "$(metric tally_cgroup_cpu_seconds_total | awk "{ print \$1 - $before }")" "($(cpu_stat_seconds) - $truth)" 15
	between "$(metric tally_cgroup_limit_cpus)" 0.2 0.2
	fold_stacks
	at_least 80 '^stacks;_start;.*;main;system_calls' .
	(($(samples ';system_calls;.*(do_syscall_64|el0_svc)') > 0))
	contains "$(fetch /metrics)" "\"$(id_of socket)\""
}

@test "the unit's capabilities are enough" {
	capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' "$DEPLOY/tally.service" | sed 's/ *CAP_/,+/g' | tr '[:upper:]' '[:lower:]')
	background unshare -n sh -c 'ip link set lo up && exec "$@"' sh \
		setpriv --no-new-privs --bounding-set "-all$capabilities" tally serve --base history -F 199
	SERVER=$PID
	sees_everything
}

@test "the image, run as the DaemonSet runs it, sees the whole machine from its own mount and cgroup namespaces" {
	touch built
	podman --runtime runc build -q --network none -t "$IMAGE" -f "$DEPLOY/Containerfile" "$BUILD/static"
	read -ra arguments < <(sed -n 's/^ *args: //p' "$DEPLOY/daemonset.yaml" | tr -d '[]",')
	echo "$IMAGE" >>podman-containers
	podman --runtime runc run -d --name "$IMAGE" --network none --ulimit nofile=4096:4096 --ulimit nproc=4096:4096 \
		--pid host --cgroupns private --read-only --security-opt apparmor=unconfined --security-opt label=disable \
		--cap-drop all --cap-add "$(sed -n 's/^ *add: //p' "$DEPLOY/daemonset.yaml" | tr -d '[] ')" \
		-v /:/host:ro -v "$PWD/history:/var/lib/tally" -v "$PWD/token:/etc/tally/token:ro" \
		"$IMAGE" "${arguments[@]}" -F 199 3>&-
	SERVER=$(podman inspect -f '{{.State.Pid}}' "$IMAGE")
	sees_everything
	podman stop "$IMAGE"
	[ "$(podman inspect -f '{{.State.ExitCode}}' "$IMAGE")" = 0 ]
	[ -n "$(find history -type f -size +0)" ]
}
