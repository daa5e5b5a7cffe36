# shellcheck shell=bash
# Real containers for tests. A file that starts some calls remove_containers in its teardown.

# Makes $ROOTFS, which holds a static busybox as /bin/sh and /bin/sleep. A test may add files to it.
make_rootfs() {
	ROOTFS=$BATS_TEST_TMPDIR/rootfs
	[ ! -d "$ROOTFS" ] || return 0
	need_command busybox
	mkdir -p "$ROOTFS/bin"
	cp "$(command -v busybox)" "$ROOTFS/bin/sh"
	ln -s sh "$ROOTFS/bin/sleep"
}

# Lets the containers of this test run a dynamically linked program of the host's, as PATH_INSIDE.
# add_to_rootfs PROGRAM PATH_INSIDE
add_to_rootfs() {
	make_rootfs
	install -D "$1" "$ROOTFS/$2"
	ldd "$1" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$ROOTFS"
}

# A name that no other test has.
container_name() {
	echo "tally-test-$$-$BATS_TEST_NUMBER-$1"
}

# runc_start NAME COMMAND...: its cgroup is NAME too. $RUNC_SPEC may hold a jq filter for its config.json.
runc_start() {
	local bundle=$BATS_TEST_TMPDIR/bundle-$1
	need_command runc
	make_rootfs
	rm -rf "$bundle" && mkdir "$bundle" && runc spec -b "$bundle"
	jq --arg root "$ROOTFS" --arg name "$1" ".root.path = \$root | .linux.cgroupsPath = \"/\" + \$name
		| .process.terminal = false | .process.args = \$ARGS.positional | ${RUNC_SPEC:-.}" \
		"$bundle/config.json" --args -- "${@:2}" >"$bundle/edited.json"
	mv "$bundle/edited.json" "$bundle/config.json"
	echo "$1" >>"$BATS_TEST_TMPDIR/runc-containers"
	runc run -d -b "$bundle" "$1" >"$bundle/log" 2>&1 </dev/null 3>&- || { cat "$bundle/log" && false; }
}

# podman_start NAME [OPTION...] -- COMMAND...: sets $CONTAINER_ID.
podman_start() {
	local name=$1 options=()
	need_command podman
	make_rootfs
	while shift && [ "$1" != -- ]; do options+=("$1"); done
	[ -n "$(libpod_parents)" ] || touch "$BATS_TEST_TMPDIR/made-libpod-parent"
	echo "$name" >>"$BATS_TEST_TMPDIR/podman-containers"
	# shellcheck disable=SC2034
	CONTAINER_ID=$(podman --runtime runc run -d --name "$name" --network none --ulimit nofile=4096:4096 \
		--ulimit nproc=4096:4096 "${options[@]}" --rootfs "$ROOTFS" "${@:2}" 3>&-)
}

libpod_parents() {
	find /sys/fs/cgroup -maxdepth 2 -name libpod_parent
}

# Podman leaves these behind. They stay if somebody else's container has moved in.
remove_libpod_parents() {
	local parent
	for parent in $(libpod_parents); do
		! compgen -G "$parent/libpod-*" >/dev/null || return 0
		find "$parent" -depth -type d -delete || return
	done
}

remove_containers() {
	local list=$BATS_TEST_TMPDIR
	[ ! -e "$list/runc-containers" ] || xargs -n 1 runc delete --force <"$list/runc-containers"
	[ ! -e "$list/podman-containers" ] || xargs podman rm --force --ignore --time 0 <"$list/podman-containers" >/dev/null
	[ ! -e "$list/made-libpod-parent" ] || eventually remove_libpod_parents
}
