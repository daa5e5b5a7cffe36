# `make perf-tests` runs perf's own shell tests against tally, or those of TESTS. PROGRAM=perf runs them against the peer.

PROGRAM := tally

.PHONY: perf-tests
perf-tests: all
	@scripts/packages install test guest
	@peer=$$($(SHARED)/tools/peer-perf) && BUILD=$(abspath $(BUILD)) GUEST_SILENCE=450 GUEST_TIMEOUT=7200 \
		tests/guest/boot -s 2 6.12 "tests/peer/shell-tests $(PROGRAM) $$peer $(TESTS)"
