# shellcheck shell=bash
# Drives full-screen programs in a tmux server of this test's own. $PANE names the terminal, if there are several.

term() {
	LC_ALL=C.UTF-8 tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@" 3>&-
}

# Shows the last screen of a test that has failed.
close_terminal() {
	[ -n "${BATS_TEST_COMPLETED:-}" ] || [ -z "${BATS_TEST_NAME:-}" ] || screen 2>/dev/null || true
	term kill-server 2>/dev/null || true
}

teardown() {
	close_terminal
	stop_background
	remove_cgroups
}

# A shell with job control, on a terminal of $COLS by $ROWS. Its home is the test's folder.
open_terminal() {
	need_command tmux
	term new-session -d -s "${PANE:-main}" -x "${COLS:-80}" -y "${ROWS:-24}" \
		env -u NO_COLOR HOME="$PWD" TERM=tmux-256color LC_ALL=C.UTF-8 PS1='$ ' bash --norc --noediting
}

# launch COMMAND_LINE: types it into the shell. `program` then gives its process id.
launch() {
	term has-session -t "${PANE:-main}" 2>/dev/null || open_terminal
	rm -f status
	term send-keys -t "${PANE:-main}" -l "clear; stty -g >modes; $1; echo \$? >status; stty -g >modes.after"
	press Enter
}

program() {
	pgrep -n -P "$(about pane_pid)"
}

about() {
	term display-message -p -t "${PANE:-main}" "#{$1}"
}

# Keys by tmux's names. Escape goes alone, or it would be taken as the start of a sequence.
press() {
	term send-keys -t "${PANE:-main}" "$@"
}

screen() {
	term capture-pane -p -t "${PANE:-main}" "$@"
}

screen_has() {
	screen | grep -E -- "$1" >/dev/null
}

screen_lacks() {
	! screen_has "$1"
}

# shows PATTERN...: waits for a line that matches each.
shows() {
	local pattern
	for pattern; do eventually screen_has "$pattern" || { echo "no line matches: $pattern" && return 1; }; done
}

# The text of the row that has the selection's background.
selection() {
	screen -e | grep -aF '[48;5;25m' | sed 's/\x1b\[[0-9;]*m//g'
}

is_selected() {
	selection | grep -E -- "$1" >/dev/null
}

selects() {
	eventually is_selected "$1"
}

is_restored() {
	[ "$(about alternate_on) $(about cursor_flag) $(about keypad_cursor_flag)" = "0 1 0" ]
}

# ends_with STATUS: the program has ended, and left the terminal as it found it.
ends_with() {
	eventually test -s status
	[ "$(<status)" = "$1" ] || { echo "status $(<status), not $1" && return 1; }
	eventually cmp modes modes.after
	eventually is_restored
}
