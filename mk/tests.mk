# Building and running the tests. A new file in tests/unit/*/, tests/workloads/ or tests/e2e/ needs no new rule.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/*.c))
WORKLOAD_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/workloads/*.bpf.c))
WORKLOADS := $(patsubst %.c,$(BUILD)/%,$(filter-out %.bpf.c,$(wildcard tests/workloads/*.c)))

.PHONY: unit-tests workloads
unit-tests: $(UNIT_TESTS)
workloads: $(WORKLOADS) $(WORKLOAD_OBJECTS)

$(UNIT_TESTS): %: %.o $(BUILD)/libtally.a
	@$(LINK) -lcmocka

$(WORKLOADS): %: %.o $(BUILD)/libtally.a
	@$(LINK)

$(WORKLOAD_OBJECTS): $(BUILD)/%.o: %.c | $(PACKAGES_CHECKED)
	@mkdir -p $(@D)
	@echo "BPF  $<"
	@$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/tests/unit/sym/kernel: private LINK_FLAGS += -Wl,--wrap=bpf_prog_test_run_opts

-include $(wildcard $(BUILD)/tests/*/*.d $(BUILD)/tests/unit/*/*.d)

# `make test` runs each part of ONLY on those of FILES that belong to it, and leaves PART.tap in RESULTS.
# The slowest parts come first, so that the others fill in beside them.
GUESTS := $(shell awk '/^[^\#]/ { print $$1 }' tests/guest/guests)
ONLY := e2e $(GUESTS) asan unit
PARTS := $(patsubst guests,$(GUESTS),$(ONLY))
SHARED ?= ../shared
RESULTS := $(BUILD)/results
UNIT_SOURCES := $(filter tests/unit/% tests/fuzz/replay.c,$(or $(FILES),$(wildcard tests/unit/*/*.c tests/fuzz/*.c)))
BATS_FILES := $(filter %.bats,$(or $(FILES),$(wildcard tests/e2e/*.bats tests/guest/*.bats)))
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
RUN_TESTS = BUILD=$(abspath $(BUILD)) FILTER='$(FILTER)' tests/run $(@:test-%=%)

.PHONY: test asan arm64 $(addprefix test-,unit asan e2e $(GUESTS) guest-kernels)
test:
	@scripts/packages install build libraries deb test $(if $(filter $(GUESTS),$(PARTS)),guest)
	@rm -rf $(RESULTS) && mkdir -p $(RESULTS)
	+@$(SUBMAKE) -k $(addprefix test-,$(PARTS)) $(ALSO); tests/summary $$? $(PARTS:%=$(RESULTS)/%.tap)

# Both builds share skel/ with this one, which therefore fills it first.
asan: $(GENERATED)
	@$(if $(UNIT_SOURCES),$(MAKE) BUILD=$(BUILD)/asan CFLAGS='$(SANITIZE)' $(UNIT_SOURCES:%.c=$(BUILD)/asan/%))

arm64:
	@image=$$(tests/guest/image arm64) && $(MAKE) BUILD=$(BUILD)/arm64 \
		CC="$(filter ccache,$(CC)) aarch64-linux-gnu-gcc --sysroot=$${image%/*}/root" all workloads

# Its first use builds it, which a guest cannot: it has no network. Without it, its tests skip.
.PHONY: peer-perf
peer-perf:
	@$(SHARED)/tools/peer-perf >/dev/null 2>&1 || true

test-unit: $(UNIT_SOURCES:%.c=$(BUILD)/%) all workloads
	@$(RUN_TESTS) $(UNIT_SOURCES:%.c=$(BUILD)/%)

test-asan: asan all workloads
	@$(RUN_TESTS) $(UNIT_SOURCES:%.c=$(BUILD)/asan/%)

test-e2e: peer-perf all workloads static $(if $(shell command -v dpkg),deb)
	@$(RUN_TESTS) $(filter-out tests/guest/%,$(BATS_FILES))

$(addprefix test-,$(filter-out arm64,$(GUESTS))): peer-perf all workloads
	@$(RUN_TESTS) $(BATS_FILES)

test-arm64: arm64
	@$(RUN_TESTS) $(BATS_FILES)

.PHONY: bench
bench:
	@scripts/packages install build libraries test bench
	+@$(SUBMAKE) all workloads
	@BUILD=$(abspath $(BUILD)) tests/bench/run $(FILES)
