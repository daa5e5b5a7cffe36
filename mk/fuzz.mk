# `make fuzz` runs each of TARGETS under libFuzzer for FUZZ_SECONDS. `make test` only replays their corpus.

FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %/entry.c %/replay.c,$(wildcard tests/fuzz/*.c)))
FUZZER := $(BUILD)/fuzz/tests/fuzz/entry
TARGETS := $(notdir $(wildcard tests/fuzz/corpus/*))
FUZZ_SECONDS := 600

$(BUILD)/tests/fuzz/replay: %: %.o $(FUZZ_OBJECTS) $(BUILD)/libtally.a
	@$(LINK) -lcmocka

$(BUILD)/tests/fuzz/entry: %: %.o $(FUZZ_OBJECTS) $(BUILD)/libtally.a
	@$(LINK) -fsanitize=fuzzer

.PHONY: fuzz fuzzer $(TARGETS:%=fuzz-%)
fuzz:
	@scripts/packages install build libraries fuzz
	+@$(SUBMAKE) -k $(TARGETS:%=fuzz-%)

# The warnings are chosen for gcc.
fuzzer: $(GENERATED)
	@$(MAKE) BUILD=$(BUILD)/fuzz WARNINGS= CC="$(filter ccache,$(CC)) $(CLANG)" \
		CFLAGS='$(SANITIZE) -gline-tables-only -fsanitize=fuzzer-no-link' $(FUZZER)

$(TARGETS:%=fuzz-%): fuzz-%: fuzzer
	@tests/fuzz/run $(FUZZER) $* -max_total_time=$(FUZZ_SECONDS) -verbosity=0
