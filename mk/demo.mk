# `make demo` installs what it lacks, builds, and runs scripts/demo.

.PHONY: demo
demo:
	@scripts/packages install build libraries demo
	+@$(SUBMAKE) all $(addprefix $(BUILD)/tests/workloads/,known_work spinner bpf_load bpf_load.bpf.o)
	@scripts/demo $(BUILD)
