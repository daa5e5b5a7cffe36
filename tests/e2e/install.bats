#!/usr/bin/env bats
# tally away from its checkout: installed from a clone, from the package, and as the static binary.
# `make test` builds the last two first.

load helpers
load stacks

# counts_and_samples TALLY...: with both engines, on workloads that it finds at $INSIDE.
counts_and_samples() {
	need_root
	for engine in bpf perf; do
		("$@" stat --engine $engine -x, -e page-faults -- "${INSIDE:-$WORKLOADS}/known_work" touch 5000) 2>counts
		between "$(cut -d, -f1 counts)" 5000 5500
		("$@" record --engine $engine -N -g -e cpu-clock:u -F 999 -- "${INSIDE:-$WORKLOADS}/spinner" work 100)
		("$@" report --format folded) >stacks.txt
		at_least 80 ';_start;.*;main;.*work' .
	done
}

# has_its_files PREFIX
has_its_files() {
	for command in $("$1/bin/tally" help --names); do
		zgrep -q '^\.TH' "$1/share/man/man1/tally-$command.1"*
	done
	zgrep -q '^\.TH' "$1/share/man/man1/tally.1"*
	bash -n "$1/share/bash-completion/completions/tally"
}

@test "a clone installs, and makes an archive of itself" {
	need_command git
	unset MAKEFLAGS
	git init -q --bare origin.git
	git=(git --git-dir origin.git --work-tree "$ROOT" -c user.name=test -c user.email=test@localhost)
	"${git[@]}" add -A && "${git[@]}" commit -qm snapshot
	git clone -q "file://$PWD/origin.git" clone
	# The objects are borrowed, to save a second compile. A source that the clone lacked would still fail the link.
	mkdir clone/build
	cp -r "$ROOT/skel" clone && cp -r "$BUILD/generated" "$BUILD/src" clone/build
	find clone/build/src -name '*.d' -delete
	make -s -C clone install dist BUILD=build DESTDIR="$PWD/stage dir" PREFIX=/opt
	diff <(tar -tf clone/build/tally-*.tar.gz | grep -v '/$' | cut -d/ -f2- | sort) <(git -C clone ls-files | sort)
	rm -rf clone
	has_its_files "stage dir/opt"
	counts_and_samples "stage dir/opt/bin/tally"
}

@test "the package installs without starting anything, works, and purges" {
	need_root
	need_command dpkg
	mkdir -p root/var/lib/dpkg
	dpkg=(dpkg --root "$PWD/root" --log /dev/null --force-script-chrootless --force-depends)
	"${dpkg[@]}" --install "$BUILD"/tally_*.deb
	has_its_files root/usr
	[ -s root/lib/systemd/system/tally.service ]
	[ ! -e root/etc ]
	counts_and_samples root/usr/bin/tally
	"${dpkg[@]}" --purge tally
	[ ! -e root/usr ]
}

@test "the package asks for each library that is opened on first use, and credits those that are linked in" {
	need_command dpkg
	wanted=$(dpkg-deb --field "$BUILD"/tally_*.deb Depends Recommends)
	# libmicrohttpd brings GnuTLS.
	for soname in $(strings "$BUILD/tally" | grep -xE 'lib[a-z]+\.so\.[0-9]+' | grep -v 'libm\.\|gnutls'); do
		contains "$wanted" "${soname/.so./}"
	done
	dpkg-deb --extract "$BUILD"/tally_*.deb root
	for source in libbpf elfutils libiberty zlib; do
		grep -q "Linked into tally: $source" root/usr/share/doc/tally/copyright
	done
}

# in_bare_root COMMAND...: becomes the command, where nothing is but the kernel's own folders and what the test has
# put in `root`. For `run`, `background` or a subshell.
in_bare_root() {
	mkdir -p root/{proc,sys}
	exec unshare -m sh -c 'mount -t proc proc root/proc && mount --rbind /sys root/sys && exec chroot root "$@"' sh "$@"
}

@test "the static binary works where there is no library, and says what it lacks" {
	need_root
	install -D "$BUILD/static/tally" root/tally
	for workload in known_work spinner; do
		gcc -static -Wl,--gc-sections "$WORKLOADS/$workload.o" "$BUILD/libtally.a" -o root/$workload
	done
	INSIDE=. counts_and_samples in_bare_root /tally
	run -0 in_bare_root /tally annotate work
	contains "$output" "<work>:"
	contains "$output" "ret"
	export LIBPFM_FORCE_PMU=skx
	run -0 in_bare_root /tally list pfm
	[ "$(uname -m)" != x86_64 ] || contains "$output" ild_stall.lcp
	run -0 in_bare_root /tally --version
	contains "$output" "without TLS and debuginfod"
}

@test "the static binary serves, and refuses TLS by name" {
	need_root
	need_command curl
	install -D "$BUILD/static/tally" root/tally
	touch root/cert.pem
	run -1 in_bare_root /tally serve --listen 127.0.0.1:0 --no-history --tls-cert cert.pem
	contains "$output" "without TLS"
	background in_bare_root /tally serve --listen 127.0.0.1:0 --no-history 2>log
	eventually grep -q 'listening on' log
	contains "$(curl -sf "$(grep -o 'http://.*' log)metrics")" tally_cgroup_cpu_seconds_total
}

@test "zsh and fish complete through bash" {
	need_command zsh
	need_command fish
	[ "$(fish -c "source '$ROOT/packaging/completion.fish'; complete -C 'tally stat -e cs,minor'")" = cs,minor-faults ]
	[ "$(zsh -c "compadd() { print -l \$@ }; words=(tally list --js) CURRENT=3; . '$ROOT/packaging/completion.zsh'")" = --json ]
}
