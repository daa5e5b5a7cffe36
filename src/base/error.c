#include "base/error.h"

#include <string.h>

#include "base/log.h"
#include "base/strbuf.h"

struct error *error_new(int code, const char *format, ...)
{
	struct error *err = NEW(struct error);
	struct strbuf message = { 0 };

	STRBUF_ADD_VARARGS(&message, format);
	err->code = code;
	err->message = strbuf_take(&message);
	return err;
}

/* Any call can run short of these, and then what it was for does not matter. */
static const char *shortage_remedy(int code)
{
	switch (code) {
	case EMFILE:
		return "Raise `ulimit -n`, or watch less at once.";
	case ENFILE:
		return "Raise fs.file-max.";
	case ENOMEM:
		return "Raise the memory limit (`ulimit -v`, or the cgroup's), or watch less at once.";
	default:
		return NULL;
	}
}

struct error *error_system(int code, const char *format, ...)
{
	AUTO_STRBUF struct strbuf attempt = { 0 };

	STRBUF_ADD_VARARGS(&attempt, format);
	struct error *err = error_new(abs(code), "%s: %s", strbuf_text(&attempt), strerror(abs(code)));
	const char *remedy = err->code == ENOSPC || err->code == EDQUOT ? "Make room, or write elsewhere."
									: shortage_remedy(err->code);

	err->remedy = mem_string_or_null(remedy);
	return err;
}

struct error *error_prefix(struct error *err, const char *format, ...)
{
	struct strbuf message = { 0 };

	if (!err)
		return NULL;
	STRBUF_ADD_VARARGS(&message, format);
	strbuf_format(&message, ": %s", err->message);
	free(err->message);
	err->message = strbuf_take(&message);
	return err;
}

struct error *error_remedy(struct error *err, const char *format, ...)
{
	struct strbuf remedy = { 0 };

	if (!err || (err->remedy && shortage_remedy(err->code)))
		return err;
	STRBUF_ADD_VARARGS(&remedy, format);
	free(err->remedy);
	err->remedy = strbuf_take(&remedy);
	return err;
}

struct error *error_copy(const struct error *err)
{
	if (!err)
		return NULL;
	struct error *copy = error_new(err->code, "%s", err->message);

	copy->remedy = mem_string_or_null(err->remedy);
	return copy;
}

void error_print(const struct error *err)
{
	log_at(LOG_ERROR, "%s%s%s", err->message, err->remedy ? "\n" : "", err->remedy ?: "");
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->remedy);
	free(err);
}

struct error *error_unless(struct error *err, int harmless)
{
	if (!err || err->code != harmless)
		return err;
	error_free(err);
	return NULL;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}
