# `make install`, and the two forms in which tally is handed on: `make deb` and `make dist`.

PREFIX ?= /usr/local
UNITS ?= $(PREFIX)/lib/systemd/system
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions
SHARE = $(DESTDIR)$(PREFIX)/share

.PHONY: install deb dist
install: $(BUILD)/tally
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/tally"
	install -D -m 644 docs/deploy/tally.service "$(DESTDIR)$(UNITS)/tally.service"
	install -D -m 644 packaging/completion.zsh "$(DESTDIR)$(ZSH_COMPLETIONS)/_tally"
	install -D -m 644 packaging/completion.fish "$(SHARE)/fish/vendor_completions.d/tally.fish"
	umask 022 && mkdir -p "$(SHARE)/man/man1" "$(SHARE)/bash-completion/completions"
	umask 022 && $< help --completion >"$(SHARE)/bash-completion/completions/tally"
	umask 022 && $< help --roff >"$(SHARE)/man/man1/tally.1"
	umask 022 && for command in $$($< help --names); do \
		$< help --roff $$command >"$(SHARE)/man/man1/tally-$$command.1" || exit; \
	done

DEB := $(BUILD)/tally_$(VERSION)_$(if $(filter arm64,$(BPF_ARCH)),arm64,amd64).deb

deb: $(DEB)

$(DEB): $(BUILD)/tally mk/install.mk $(wildcard packaging/* packaging/debian/* docs/* docs/deploy/* README.md)
	@scripts/packages check deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s install DESTDIR=$(BUILD)/deb/debian/tally PREFIX=/usr UNITS=/lib/systemd/system \
		ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions
	@packaging/make-deb $(BUILD)/deb $(VERSION) $@ $(foreach name,$(ARCHIVES),$(call library_file,$(name).a))

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=tally-$(VERSION)/ -o $(BUILD)/tally-$(VERSION).tar.gz HEAD
