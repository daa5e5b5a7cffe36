/* Questions on the browser's last line: editing the answer, searching, and saving the profile. */
#include <curses.h>
#include <time.h>

#include "base/file.h"
#include "out/terminal.h"
#include "out/view.h"
#include "store/pprof.h"

enum {
	CLEAR_KEY = 'U' & 0x1f,
	ANSWER_LIMIT = 4096,
	PRIVATE_MODE = 0600, /* a profile gives away the kernel's addresses */
};

void browser_ask(struct browser *browser, struct prompt prompt, const char *suggestion)
{
	strbuf_free(&browser->prompt.answer);
	browser->prompt = prompt;
	strbuf_add(&browser->prompt.answer, suggestion);
}

static void drop_last_character(struct strbuf *text)
{
	size_t length = text->length;

	while (length && (text->text[--length] & 0xc0) == 0x80)
		;
	strbuf_truncate(text, length);
}

void browser_prompt_key(struct browser *browser, int key)
{
	struct prompt *prompt = &browser->prompt;
	struct strbuf *answer = &prompt->answer;

	if (key == KEY_BACKSPACE || key == TERMINAL_DELETE || key == '\b')
		drop_last_character(answer);
	else if (key == CLEAR_KEY || key == TERMINAL_ESCAPE)
		strbuf_truncate(answer, 0);
	else if (key >= ' ' && key <= UINT8_MAX && answer->length < ANSWER_LIMIT)
		strbuf_add_char(answer, (char)key);
	AUTO(error_free)
	struct error *err = prompt->as_typed || (key == '\n' && answer->length)
				    ? prompt->accept(browser_front(browser), strbuf_text(answer))
				    : NULL;

	if (err)
		browser_notice(browser, "%s. %s", err->message, err->remedy ?: "");
	else if (key == '\n' || key == TERMINAL_ESCAPE)
		prompt->question = NULL;
}

static struct error *search(struct view *view, const char *text)
{
	view_search(view, text);
	return NULL;
}

void browser_ask_to_search(struct browser *browser)
{
	browser_ask(browser, (struct prompt){ "Search", .accept = search, .as_typed = true }, "");
}

static struct error *save(struct view *view, const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE);
	AUTO_STRBUF struct strbuf file = { 0 };

	if (fd < 0)
		return error_remedy(error_system(errno, "Cannot create %s", path), "Give another name.");
	pprof_encode(view->browser->profile.sampled, PPROF_QUICK, &file);
	int failure = file_write_all(fd, file.text, file.length) ? 0 : errno;

	if (close(fd) || failure) {
		failure = failure ?: errno;
		unlink(path);
		return error_system(failure, "Cannot write %s", path);
	}
	browser_notice(view->browser, "Saved. Open it with: tally report -i %s", path);
	return NULL;
}

void browser_ask_to_save(struct browser *browser)
{
	time_t now = time(NULL);
	struct tm local;
	char name[64];

	strftime(name, sizeof(name), "tally-%Y%m%d-%H%M%S.data", localtime_r(&now, &local));
	if (browser->profile.sampled)
		browser_ask(browser, (struct prompt){ "Save the profile as", .accept = save }, name);
	else
		browser_notice(browser, "There are no samples to save yet.");
}
