# The tests of bad days at length: every point of each sweep, and a guest under lockdown. About 10 minutes.
.PHONY: bad-days
bad-days: all workloads
	@BUILD=$(abspath $(BUILD)) THOROUGH=1 RETRIES=0 bats tests/e2e/bad_days.bats
	@BUILD=$(BUILD) tests/guest/boot -a lockdown=confidentiality 6.1 'bats -f lockdown tests/guest/bad_days.bats'
