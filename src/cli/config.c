#include "cli/config.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"

#define SYSTEM_FILE "/etc/perfconfig"

enum {
	LARGEST_FILE_MIB = 1
};

struct reader {
	const char *text, *at;
	int line;
	struct strbuf section;
};

static void add_lower_case(struct strbuf *out, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		strbuf_add_char(out, (char)tolower((unsigned char)text[i]));
}

static size_t take(struct reader *reader, const char *characters)
{
	size_t length = strspn(reader->at, characters);

	reader->at += length;
	return length;
}

/* [name] or [name "subsection"], from after the bracket. Returns what is wrong, or NULL. */
static const char *read_section(struct reader *reader)
{
	take(reader, CONFIG_BLANKS);
	const char *name = reader->at;

	strbuf_truncate(&reader->section, 0);
	add_lower_case(&reader->section, name, take(reader, CONFIG_NAME_CHARACTERS "."));
	take(reader, CONFIG_BLANKS);
	if (*reader->at == '"') {
		size_t length = strcspn(++reader->at, "\"\n");

		strbuf_add_char(&reader->section, '.');
		strbuf_add_bytes(&reader->section, reader->at, length);
		reader->at += length + (reader->at[length] == '"');
		take(reader, CONFIG_BLANKS);
	}
	if (!reader->section.length || *reader->at != ']')
		return "a section is written as [name]";
	reader->at++;
	return NULL;
}

/* From after the backslash. */
static const char *read_escape(struct reader *reader, struct strbuf *value)
{
	static const char letters[] = "ntb\\\"", meanings[] = "\n\t\b\\\"";
	const char *letter = *reader->at ? strchr(letters, *reader->at) : NULL;

	if (letter) {
		strbuf_add_char(value, meanings[letter - letters]);
	} else {
		take(reader, "\r");
		if (*reader->at != '\n')
			return "a backslash must be doubled";
		reader->line++;
	}
	reader->at++;
	return NULL;
}

/* Up to the end of the line or a comment. Blanks at either end count only inside quotes. */
static const char *read_value(struct reader *reader, struct strbuf *value)
{
	size_t kept = 0;
	bool quoted = false;

	take(reader, CONFIG_BLANKS);
	while (*reader->at && *reader->at != '\n' && (quoted || !strchr("#;", *reader->at))) {
		char character = *reader->at++;
		const char *fault = character == '\\' ? read_escape(reader, value) : NULL;

		if (fault)
			return fault;
		if (character == '"')
			quoted = !quoted;
		else if (character != '\\')
			strbuf_add_char(value, character);
		if (quoted || !strchr(CONFIG_BLANKS, character))
			kept = value->length;
	}
	strbuf_truncate(value, kept);
	return quoted ? "a quote is not closed" : NULL;
}

static const char *read_entry(struct reader *reader, struct config *config)
{
	struct config_entry entry = { .path = vec_last(&config->paths),
				      .line = reader->line,
				      .start = reader->at - reader->text };
	AUTO_STRBUF struct strbuf key = { 0 };
	AUTO_STRBUF struct strbuf value = { 0 };
	const char *name = reader->at, *fault = NULL;
	size_t length = take(reader, CONFIG_NAME_CHARACTERS);

	take(reader, CONFIG_BLANKS);
	if (!length || !strchr("=\n#;", *reader->at))
		return "a setting is written as name = value, under its [section]";
	if (!reader->section.length)
		return "a [section] must come first";
	strbuf_format(&key, "%s.", reader->section.text);
	add_lower_case(&key, name, length);
	if (*reader->at == '=') {
		reader->at++;
		fault = read_value(reader, &value);
	} else {
		strbuf_add(&value, "true");
	}
	entry.end = reader->at - reader->text;
	while (entry.end > entry.start && strchr(CONFIG_BLANKS, reader->text[entry.end - 1]))
		entry.end--;
	entry.key = strbuf_take(&key);
	entry.value = strbuf_take(&value);
	vec_push(&config->entries, entry);
	return fault;
}

struct error *config_parse(struct config *config, const char *path, const char *text)
{
	struct reader reader = { .text = text, .at = text_after(text, BYTE_ORDER_MARK) ?: text, .line = 1 };
	const char *fault = NULL;

	if (strchr(text, '\r') && !strchr(text, '\n'))
		fault = "its lines end in CR alone; save it with LF or CRLF";
	vec_push(&config->paths, mem_string(path));
	while (!fault && (take(&reader, CONFIG_BLANKS), *reader.at)) {
		if (*reader.at == '\n') {
			reader.at++;
			reader.line++;
		} else if (strchr("#;", *reader.at)) {
			reader.at = strchrnul(reader.at, '\n');
		} else if (*reader.at == '[') {
			reader.at++;
			fault = read_section(&reader);
		} else {
			fault = read_entry(&reader, config);
		}
	}
	strbuf_free(&reader.section);
	return fault ? error_new(EINVAL, "%s, line %d: %s", path, reader.line, fault) : NULL;
}

char *config_path(enum config_scope scope)
{
	const char *only = scope == CONFIG_ALL ? getenv("PERF_CONFIG") : NULL;

	if (only || scope == CONFIG_SYSTEM)
		return mem_string(only ?: SYSTEM_FILE);
	return mem_format("%s/.perfconfig", getenv("HOME") ?: "");
}

struct error *config_read(const char *path, struct strbuf *text, struct stat *status)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return text_file_read(fd < 0 || fstat(fd, status) ? -1 : fd, path, LARGEST_FILE_MIB, text);
}

static struct error *load_file(struct config *config, enum config_scope scope, bool chosen)
{
	AUTO_FREE char *path = config_path(scope);
	AUTO_STRBUF struct strbuf text = { 0 };
	struct stat status = { 0 };
	struct error *err = config_read(path, &text, &status);

	/*
	 * Under sudo or setpriv, $HOME can be another user's, and that file is not ours to read or to obey.
	 */
	if (err)
		return error_unless(chosen ? err : error_unless(error_unless(err, EACCES), ENOTDIR), ENOENT);
	if (!chosen && status.st_uid && status.st_uid != geteuid()) {
		log_note("%s belongs to another user, and is ignored", path);
		return NULL;
	}
	return config_parse(config, path, strbuf_text(&text));
}

struct error *config_load_path(struct config *config, const char *path, uid_t *owner)
{
	AUTO_STRBUF struct strbuf text = { 0 };
	struct stat status = { 0 };

	TRY(config_read(path, &text, &status));
	*owner = status.st_uid;
	return config_parse(config, path, strbuf_text(&text));
}

struct error *config_load(struct config *config, enum config_scope scope)
{
	if (scope != CONFIG_ALL || getenv("PERF_CONFIG"))
		return load_file(config, scope, true);
	if (!getenv("PERF_CONFIG_NOSYSTEM"))
		TRY(load_file(config, CONFIG_SYSTEM, false));
	return getenv("PERF_CONFIG_NOGLOBAL") ? NULL : load_file(config, CONFIG_USER, false);
}

const struct config_entry *config_find(const struct config *config, const char *key)
{
	for (size_t i = config->entries.count; i--;)
		if (strcasecmp(config->entries.items[i].key, key) == 0)
			return &config->entries.items[i];
	return NULL;
}

void config_free(struct config *config)
{
	vec_for_each(entry, &config->entries) {
		free(entry->key);
		free(entry->value);
	}
	vec_free(&config->entries);
	strvec_free(&config->paths);
}
