# `make install`: the program, with the man pages and the bash completion that it prints itself.

PREFIX ?= /usr/local
MAN_PAGES = $(DESTDIR)$(PREFIX)/share/man/man1
COMPLETIONS = $(DESTDIR)$(PREFIX)/share/bash-completion/completions

.PHONY: install
install: $(BUILD)/tally
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/tally"
	install -d "$(MAN_PAGES)" "$(COMPLETIONS)"
	umask 022 && $< help --completion >"$(COMPLETIONS)/tally"
	umask 022 && $< help --roff >"$(MAN_PAGES)/tally.1"
	umask 022 && for command in $$($< help --names); do \
		$< help --roff $$command >"$(MAN_PAGES)/tally-$$command.1" || exit; \
	done
