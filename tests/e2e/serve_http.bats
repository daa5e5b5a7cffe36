#!/usr/bin/env bats
# Who may reach `tally serve`, and how: addresses, tokens, TLS, and many or slow clients.

load helpers
load serve

# These tests need an agent, but none of its measurements.
QUICK=(-F 0 --bpf-statistics 0)

setup() {
	need_root
	need_command curl
	cd "$BATS_TEST_TMPDIR" || return
}

# refused PART OPTION...
refused() {
	run -1 timeout 20 tally serve --listen 127.0.0.1:0 --no-history "${@:2}"
	contains "$output" "$1"
}

@test "it listens on loopback, and answers only to local names" {
	start_agent "${QUICK[@]}"
	grep -Eq '^\[[0-9-]{10} [0-9:]{8}\.[0-9]{6}\] listening on http://127.0.0.1:[1-9]' log
	[ "$(get /healthz)" = ok ]
	for host in localhost "LocalHost:$PORT" "[::1]:1"; do
		[ "$(status_of /metrics -H "Host: $host")" = 200 ]
	done
	for host in rebound.test "localhost.rebound.test:$PORT" 127.0.0.1.rebound.test; do
		[ "$(status_of /metrics -H "Host: $host")" = 403 ]
	done
	[ "$(status_of /metrics -d x)" = 405 ]
	[ "$(status_of /debug/pprof/heap)" = 404 ]
	contains "$(<body)" /debug/pprof/profile
	[ "$(status_of /debug/pprof/profile)" = 503 ]
	[ "$(status_of /metrics -H "X-Large: $(printf '%40000s' x | tr ' ' x)")" = 431 ]
	scrape
	[ "$(sample 'tally_part_up{part="samples"}')" = 0 ]
	[ -z "$(sample tally_samples_total)$(sample tally_bpf_)" ]
	refused "Address already in use" --listen "127.0.0.1:$PORT"
	refused "numeric address" --listen 127.0.0.1:65536
	stop_agent
}

@test "the default port and other addresses, in a network of its own" {
	background unshare -n sh -c 'ip link set lo up && ip address add 192.0.2.1/32 dev lo && touch up && exec sleep 600'
	eventually test -e up
	AGENT_WRAPPER=(nsenter -t "$PID" -n)
	curl() { "${AGENT_WRAPPER[@]}" curl "$@"; }
	for address in 192.0.2.1:80 0.0.0.0:0 :0 '[::]:0'; do
		run -1 "${AGENT_WRAPPER[@]}" timeout 20 tally serve --no-history --listen "$address"
		contains "$output" --token-file
	done
	background "${AGENT_WRAPPER[@]}" tally serve --no-history "${QUICK[@]}"
	URL=http://127.0.0.1:9770 eventually get /healthz
	URL=http://192.0.2.1:9770 run -7 get /healthz
	start_agent "${QUICK[@]}" --listen 192.0.2.1:0 --no-auth
	[ "$(status_of /metrics -H 'Host: node1')" = 200 ]
	stop_agent
	"${AGENT_WRAPPER[@]}" test -e /proc/net/if_inet6 || skip "needs IPv6"
	echo sesame >token
	start_agent "${QUICK[@]}" --listen '[::]:0' --token-file token
	for host in 192.0.2.1 '[::1]'; do
		[ "$(URL=http://$host:$PORT status_of /metrics)" = 401 ]
		[ "$(URL=http://$host:$PORT status_of /metrics --oauth2-bearer sesame)" = 200 ]
	done
}

@test "a token guards all but /healthz, and can be replaced" {
	printf '\xef\xbb\xbf\r\n  ses:ame= \r\n\r\n' >token
	start_agent "${QUICK[@]}" --token-file token
	[ "$(get /healthz)" = ok ]
	for path in / /flame /metrics /debug/pprof/profile /nothing; do
		[ "$(status_of $path)" = 401 ]
	done
	for wrong in '' ses:ame ses:ame== SES:AME= "$(printf '%5000s' x | tr ' ' x)"; do
		[ "$(status_of /metrics -H "Authorization: Bearer $wrong")" = 401 ]
		[ "$(status_of /metrics -u "ses:$wrong")" = 401 ]
	done
	[ "$(status_of /metrics -H 'Authorization: bearer ses:ame=' -H 'Host: proxy')" = 200 ]
	[ "$(status_of / -u anyone:ses:ame=)" = 200 ]
	: >token
	[ "$(status_of /metrics -u anyone:)" = 401 ]
	[ "$(status_of /metrics --oauth2-bearer ses:ame=)" = 200 ]
	grep -q 'keeping the old token: token is empty' log
	printf new >token
	[ "$(status_of /metrics --oauth2-bearer ses:ame=)" = 401 ]
	[ "$(status_of /metrics --oauth2-bearer new)" = 200 ]
}

@test "a token file that cannot work is refused by its fault" {
	refused "No such file" --token-file token
	refused "not a regular file" --token-file .
	echo >token && refused "is empty" --token-file token
	printf '# ours\nsesame\n' >token && refused "more than one word" --token-file token
	printf '\xff\xfes\0' >token && refused UTF-16 --token-file token
	refused contradict --token-file token --no-auth
}

@test "TLS takes a renewed certificate, and keeps the old one until the new is whole" {
	make_certificate old
	make_certificate new
	cp old.crt tls.crt && cp old.key tls.key
	start_agent "${QUICK[@]}" --tls-cert tls.crt --tls-key tls.key
	[ "$(get /healthz --cacert old.crt)" = ok ]
	URL=${URL/https/http} run ! get /healthz
	cp new.crt tls.crt
	[ "$(get /healthz --cacert old.crt)" = ok ]
	grep -q 'keeping the old certificate' log
	cp new.key tls.key
	[ "$(get /healthz --cacert new.crt)" = ok ]
	run -60 get /healthz --cacert old.crt
	stop_agent
}

@test "TLS takes a chain and its key in one file as Windows saves it, and names what it cannot take" {
	make_certificate root
	make_certificate issuer root
	make_certificate leaf issuer
	{ printf '\xef\xbb\xbf' && openssl pkey -in leaf.key -traditional && openssl x509 -text -in leaf.crt && cat issuer.crt; } | sed 's/$/\r/' >all.pem
	start_agent "${QUICK[@]}" --tls-cert all.pem
	[ "$(get /healthz --cacert root.crt)" = ok ]
	refused "--tls-key" --tls-cert leaf.crt
	refused "do not match" --tls-cert leaf.crt --tls-key root.key
	openssl x509 -in leaf.crt -outform der -out leaf.der
	refused "PEM" --tls-cert leaf.der --tls-key leaf.key
	openssl pkey -in leaf.key -aes128 -passout pass:sesame -out locked.key
	refused passphrase --tls-cert leaf.crt --tls-key locked.key
}

@test "slow and concurrent clients disturb neither each other nor collection" {
	need_command python3
	make_cgroup
	start_agent
	background in_cgroup "$CGROUP_DIR" "$WORKLOADS/known_work" spin 300
	python3 "$ROOT/tests/e2e/serve_clients.py" "$PORT"
	wait "$PID"
	scrape
	near "$(cgroup_sample cpu_seconds_total)" "$(usage_seconds "$CGROUP_DIR")" 3
	between "$(sample tally_dropped_clients_total)" 150 400
	stop_agent
}
