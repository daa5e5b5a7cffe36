#!/usr/bin/env bats
# The quickest of perf's own tests. `make perf-tests` runs them all.

load ../e2e/helpers

# bats test_tags=guest:6_12
@test "perf's tests of stat and of side-band records pass" {
	need_peer_perf
	"$ROOT/tests/peer/shell-tests" tally "$PERF" stat.sh stat+csv_summary.sh record_sideband.sh
}
