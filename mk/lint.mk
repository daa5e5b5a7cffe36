# `make lint` checks FILES, or else the whole tree, and `make format` lays them out. A file that passed is
# checked again only when it, or a header, has changed.

LINTED := $(or $(FILES),$(wildcard src/*.c src/*/*.[ch] bpf/*.[ch] vmlinux/*.h tests/*/*.[ch] tests/unit/*/*.[ch] \
	.ci/run scripts/* packaging/make-deb packaging/debian/p* tests/run tests/summary tests/*/*.bats tests/*/*.bash tests/*/*.sh tests/bench/run tests/fuzz/run tests/examples/run tests/peer/shell-tests \
	tests/guest/boot tests/guest/image tests/guest/init))
LINTED_C := $(filter %.c %.h,$(LINTED))
LINTED_SHELL := $(filter-out %.c %.h %.awk %.py,$(LINTED))
TIDIED := $(patsubst %,$(BUILD)/lint/%.passed,$(filter-out %.bpf.c,$(filter %.c,$(LINTED))))

.PHONY: lint format lint-all lint-format lint-includes lint-shell
lint:
	@scripts/packages install build libraries test lint
	+@$(SUBMAKE) -k lint-all

lint-all: lint-format lint-includes lint-shell $(TIDIED)

lint-format:
	@$(if $(LINTED_C),clang-format --dry-run -Werror $(LINTED_C))

lint-includes:
	@$(if $(filter src/%,$(LINTED_C)),scripts/check-includes $(filter src/%,$(LINTED_C)))

lint-shell:
	@$(if $(LINTED_SHELL),shellcheck -x -P SCRIPTDIR $(LINTED_SHELL))

$(BUILD)/lint/%.passed: % .clang-tidy $(wildcard src/*/*.h bpf/*.h) | $(GENERATED)
	@clang-tidy --quiet $< -- -std=gnu11 -fno-caret-diagnostics $(DEFINES) $(INCLUDES) $(CPPFLAGS)
	@mkdir -p $(@D) && touch $@

format:
	@scripts/packages install lint
	@clang-format -i $(LINTED_C)
