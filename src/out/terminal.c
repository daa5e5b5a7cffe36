#include "out/terminal.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/signals.h"
#include "base/stall.h"
#include "out/held_output.h"

#define TRIM_NS (500 * NS_PER_MS)

enum {
	ESCAPE_DELAY_MS = 50,
	SIGNAL_STACK_BYTES = 64 * 1024,
};

static const int ending_signals[] = { SIGHUP,  SIGINT,	SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,
				      SIGBUS,  SIGFPE,	SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,
				      SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS };
static const int passing_signals[] = { SIGWINCH, SIGTSTP, SIGCONT };

/* Signal handlers and atexit() need it. */
static struct terminal {
	volatile sig_atomic_t owner; /* the process that must restore it, or 0 */
	FILE *in, *out;
	int out_fd;
	SCREEN *screen;
	locale_t locale;
	struct termios modes;
	struct strbuf leaving; /* what endwin() would send, which is not safe in a handler */
	struct held_output held;
	int signal_pipe[2];
	struct sigaction earlier[NSIG];
	struct loop *loop;
	void (*on_key)(void *context, int key);
	loop_handler *on_idle;
	void *context;
} terminal;

/* Otherwise the terminal is another program's. One that is not tally's controlling terminal is nobody's. */
static bool is_in_foreground(int fd)
{
	pid_t foreground = tcgetpgrp(fd);

	return foreground <= 0 || foreground == getpgrp();
}

bool terminal_is_usable(void)
{
	int status;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) || !is_in_foreground(STDIN_FILENO))
		return false;
	bool known = setupterm(NULL, STDOUT_FILENO, &status) == OK, usable = known && tigetstr("cup");

	if (known)
		del_curterm(cur_term);
	if (!usable)
		log_note("TERM=%s %s, so this is --stdio", getenv("TERM") ?: "",
			 known ? "cannot move the cursor" : "is not a terminal type known here");
	return usable;
}

/* By way of the input, since the output may have stalled and been given up. */
static void restore_modes(void)
{
	tcflush(fileno(terminal.in), TCIFLUSH);
	tcsetattr(fileno(terminal.in), TCSANOW, &terminal.modes);
}

static void restore_in_haste(void)
{
	if (terminal.owner != getpid())
		return;
	terminal.owner = 0;
	if (is_in_foreground(terminal.out_fd)) {
		file_write_all(terminal.out_fd, terminal.leaving.text, terminal.leaving.length);
		restore_modes();
	}
	held_output_release(&terminal.held);
}

static void on_ending_signal(int number)
{
	/* It waits for this handler's return, and tells a stalled write to give up. */
	signal(number, SIG_DFL);
	raise(number);
	restore_in_haste();
}

static void on_passing_signal(int number)
{
	int saved = errno;

	file_write_all(terminal.signal_pipe[1], &number, sizeof(number));
	errno = saved;
}

/* Before ncurses starts, which then leaves these alone. One that is ignored, as under nohup, stays so. */
static void catch_signals(const int *numbers, size_t count, void (*handler)(int))
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK };

	for (const int *number = numbers; number < numbers + count; number++) {
		sigaction(*number, NULL, &terminal.earlier[*number]);
		if (terminal.earlier[*number].sa_handler != SIG_IGN)
			sigaction(*number, &action, NULL);
	}
}

static void release_signals(const int *numbers, size_t count)
{
	for (const int *number = numbers; number < numbers + count; number++)
		sigaction(*number, &terminal.earlier[*number], NULL);
}

/* Ctrl-Z. It returns once the shell has continued tally. */
static void suspend(void)
{
	struct sigaction own;

	endwin();
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &own);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &own, NULL);
}

static struct error *on_signals(void *context)
{
	struct winsize size;
	int number;
	STALL_GUARD(guard, terminal.out_fd);

	while (read(terminal.signal_pipe[0], &number, sizeof(number)) == sizeof(number))
		if (number == SIGTSTP)
			suspend();
	/* `kill %1` continues it in the background, where touching the terminal would stop it again. */
	if (!is_in_foreground(terminal.out_fd) && signals_end_is_waiting()) {
		loop_stop(terminal.loop);
		return NULL;
	}
	/* After SIGSTOP, the shell has put its own modes in. */
	reset_prog_mode();
	if (!ioctl(terminal.out_fd, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
	return terminal.on_idle(terminal.context);
}

static struct error *on_input(void *context)
{
	struct pollfd input = { .fd = fileno(terminal.in) };

	if (poll(&input, 1, 0) > 0) {
		loop_stop(terminal.loop);
		return NULL;
	}
	for (int key; !terminal.loop->stopped && (key = getch()) != ERR;) {
		if (key == CTRL('L'))
			clearok(curscr, TRUE);
		else
			terminal.on_key(terminal.context, key == '\r' || key == KEY_ENTER ? '\n' : key);
	}
	return terminal.loop->stopped ? NULL : terminal.on_idle(terminal.context);
}

/* On a timer, since a command goes on writing while nothing is drawn. */
static struct error *trim_held(void *context)
{
	held_output_trim(&terminal.held);
	return NULL;
}

static void prepare_leaving(void)
{
	static const char *const names[] = { "sgr0", "op", "cnorm", "rmkx", "rmcup" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *sequence = tigetstr(names[i]) ?: "";

		/* "$<2>" asks for a pause. */
		strbuf_add_bytes(&terminal.leaving, sequence, strcspn(sequence, "$"));
	}
}

static struct error *start_curses(void)
{
	STALL_GUARD(guard, terminal.out_fd);

	/* For this thread only, and only the character set. Without the user's locale, it is ASCII. */
	terminal.locale = newlocale(LC_CTYPE_MASK, "", NULL);
	if (terminal.locale)
		uselocale(terminal.locale);
	terminal.screen = newterm(NULL, terminal.out, terminal.in);
	if (!terminal.screen)
		return error_remedy(error_new(ENOTTY, "cannot draw on this terminal"), "Use --stdio.");
	prepare_leaving();
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	return NULL;
}

struct error *terminal_open(struct loop *loop, void (*on_key)(void *context, int key), loop_handler *on_idle,
			    void *context)
{
	static char signal_stack[SIGNAL_STACK_BYTES];

	terminal =
		(struct terminal){ .loop = loop, .on_key = on_key, .on_idle = on_idle, .context = context };
	terminal.out_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	terminal.out = fdopen(terminal.out_fd, "w");
	terminal.in = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r");
	if (!terminal.out || !terminal.in || tcgetattr(terminal.out_fd, &terminal.modes) ||
	    pipe2(terminal.signal_pipe, O_CLOEXEC | O_NONBLOCK))
		return error_system(errno, "cannot use the terminal");
	TRY(held_output_open(&terminal.held));
	terminal.owner = getpid();
	atexit(restore_in_haste);
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	catch_signals(ending_signals, ARRAY_SIZE(ending_signals), on_ending_signal);
	catch_signals(passing_signals, ARRAY_SIZE(passing_signals), on_passing_signal);
	loop_watch(loop, terminal.signal_pipe[0], on_signals, NULL);
	loop_watch(loop, fileno(terminal.in), on_input, NULL);
	loop_timer(loop, TRIM_NS, TRIM_NS, trim_held, NULL);
	return start_curses();
}

void terminal_close(void)
{
	if (!terminal.owner)
		return;
	if (terminal.screen && is_in_foreground(terminal.out_fd)) {
		STALL_GUARD(guard, terminal.out_fd);

		/* A terminal with only one screen would keep the drawing under the shell's prompt. */
		erase();
		refresh();
		endwin();
		if (!isatty(terminal.out_fd))
			restore_modes();
	}
	if (terminal.screen)
		delscreen(terminal.screen);
	terminal.owner = 0;
	release_signals(ending_signals, ARRAY_SIZE(ending_signals));
	release_signals(passing_signals, ARRAY_SIZE(passing_signals));
	held_output_release(&terminal.held);
	uselocale(LC_GLOBAL_LOCALE);
	if (terminal.locale)
		freelocale(terminal.locale);
	strbuf_free(&terminal.leaving);
	close(terminal.signal_pipe[0]);
	close(terminal.signal_pipe[1]);
	fclose(terminal.in);
	fclose(terminal.out);
}

void terminal_show(void)
{
	STALL_GUARD(guard, terminal.out_fd);

	refresh();
}

void terminal_messages(struct strbuf *out)
{
	held_output_read(&terminal.held, out);
}
