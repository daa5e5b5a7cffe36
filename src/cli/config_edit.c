#include "cli/config_edit.h"

#include <libgen.h>

#include "base/draft.h"
#include "base/file.h"
#include "cli/config.h"

static void add_setting(struct strbuf *out, const char *name, const char *value)
{
	bool quote = strpbrk(value, "#;\r") || (*value && (strchr(CONFIG_BLANKS, *value) ||
							   strchr(CONFIG_BLANKS, value[strlen(value) - 1])));

	strbuf_format(out, "%s = %s", name, quote ? "\"" : "");
	for (; *value; value++) {
		strbuf_add(out, strchr("\n\\\"", *value) ? "\\" : "");
		strbuf_add_char(out, (char)(*value == '\n' ? 'n' : *value));
	}
	strbuf_add(out, quote ? "\"" : "");
}

static size_t end_of_line(const char *text, size_t from)
{
	size_t end = from + strcspn(text + from, "\n");

	return end - (end > from && text[end - 1] == '\r');
}

/* A backslash can carry the last value on past the last line break. */
static bool ends_in_open_line(const struct config *config, const char *text)
{
	size_t size = strlen(text);

	return size &&
	       (text[size - 1] != '\n' || (config->entries.count && vec_last(&config->entries).end == size));
}

/* Replaces the setting that wins, else adds one after the last of its section, else adds the section too. */
static void edit(const struct config *config, const char *text, const char *key, const char *value,
		 struct strbuf *out)
{
	const char *name = strrchr(key, '.') + 1, *newline = strstr(text, "\r\n") ? "\r\n" : "\n";
	const struct config_entry *old = config_find(config, key), *neighbour = NULL;
	size_t at = strlen(text), section_length = name - key;

	vec_for_each(entry, &config->entries)
		if (strncasecmp(entry->key, key, section_length) == 0 &&
		    !strchr(entry->key + section_length, '.'))
			neighbour = entry;
	if (neighbour)
		at = old ? old->start : end_of_line(text, neighbour->end);
	strbuf_add_bytes(out, text, at);
	if (!neighbour)
		strbuf_format(out, "%s[%.*s]", ends_in_open_line(config, text) ? newline : "",
			      (int)section_length - 1, key);
	if (!old)
		strbuf_format(out, "%s\t", newline);
	add_setting(out, name, value);
	strbuf_add(out, old ? text + old->end : neighbour ? text + at : newline);
	/* Else a CR in the value would pass for a line's end. */
	if (!strchr(out->text, '\n'))
		strbuf_add(out, newline);
}

/* Through a symlink, and in one step, so that a full disk cannot leave half of it. */
static struct error *replace_file(const char *path, const struct strbuf *text, const struct stat *status)
{
	AUTO_FREE char *real = realpath(path, NULL) ?: mem_string(path);
	AUTO_FREE char *folder = mem_string(real);
	AUTO_VALUE(draft_discard) struct draft draft = { .fd = -1 };

	if (draft_open(&draft, AT_FDCWD, dirname(folder)) &&
	    file_write_all(draft.fd, text->text, text->length) &&
	    !fchmod(draft.fd, status->st_mode & ALLPERMS) &&
	    (status->st_uid == geteuid() || !fchown(draft.fd, status->st_uid, status->st_gid)) &&
	    !fsync(draft.fd) && draft_finish(&draft) && draft_rename(&draft, real))
		return NULL;
	return error_system(errno, "cannot write %s", path);
}

struct error *config_set(const char *path, const char *key, const char *value)
{
	AUTO_VALUE(config_free) struct config config = { 0 };
	AUTO_STRBUF struct strbuf before = { 0 };
	AUTO_STRBUF struct strbuf after = { 0 };
	struct stat status = { .st_mode = S_IFREG | 0644, .st_uid = geteuid() };
	const char *dot = strrchr(key, '.');

	if (!dot || dot == key || !dot[1] || key[strspn(key, CONFIG_NAME_CHARACTERS ".")])
		return error_new(EINVAL, "'%s' is not a key such as section.name", key);
	TRY(error_unless(config_read(path, &before, &status), ENOENT));
	if (!S_ISREG(status.st_mode))
		return error_new(EINVAL, "cannot change %s: it is not a regular file", path);
	TRY(config_parse(&config, path, strbuf_text(&before)));
	edit(&config, strbuf_text(&before), key, value, &after);
	return replace_file(path, &after, &status);
}
