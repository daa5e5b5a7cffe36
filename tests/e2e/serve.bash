# shellcheck shell=bash
# What the tests of `tally serve` share.

# Starts it on a free port, with its log in the file `log`. Sets $AGENT to its process id, $URL and $PORT.
start_agent() {
	rm -f log
	background "${AGENT_WRAPPER[@]}" tally serve --listen 127.0.0.1:0 --base base "$@" 2>log
	AGENT=$PID
	eventually grep -q 'listening on\|^tally' log
	URL=$(sed -n 's|.* listening on \(.*\)/$|\1|p' log)
	# shellcheck disable=SC2034
	PORT=${URL##*:}
	[ -n "$URL" ] || { cat log && false; }
}

stop_agent() {
	kill "$AGENT"
	wait "$AGENT"
}

# get PATH [CURL_OPTION...]
get() {
	curl -gsS --noproxy '*' --fail-with-body "${@:2}" "$URL$1"
}

# status_of PATH [CURL_OPTION...]: leaves the answer in the file `body`.
status_of() {
	curl -gs --noproxy '*' -o body -w '%{http_code}' "${@:2}" "$URL$1"
}

# Into the file `metrics`. Scrapes that come within 50 ms of each other would share their counts.
scrape() {
	sleep 0.05
	get /metrics >metrics
}

# The value of the sample in the file `metrics` whose line starts so.
sample() {
	START=$1 awk 'index($0, ENVIRON["START"]) == 1 { print $NF }' metrics
}

# cgroup_sample NAME [PATH_BELOW]: of this test's cgroup.
cgroup_sample() {
	sample "tally_cgroup_$1{cgroup=\"/$CGROUP${2:-}\""
}

usage_seconds() {
	awk '$1 == "usage_usec" { printf "%f", $2 / 1e6 }' "$1/cpu.stat"
}

# make_certificate NAME [ISSUER]: NAME.crt and NAME.key, for 127.0.0.1.
make_certificate() {
	need_command openssl
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -noenc -days 1 -subj "/CN=$1" \
		-addext subjectAltName=IP:127.0.0.1 -keyout "$1.key" -out "$1.crt" \
		${2:+-CA "$2.crt" -CAkey "$2.key"} 2>/dev/null
}
