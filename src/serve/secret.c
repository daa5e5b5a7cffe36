#include "serve/secret.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

enum {
	SECRET_MAX_BYTES = 1 << 20
};

/* Contents are compared, since a rename, a new symlink or a quick rewrite may each leave the times alone. */
bool secret_changed(struct secret *secret)
{
	struct secret now = { .path = secret->path, .was_read = true };
	AUTO_CLOSE int fd = file_open_regular(secret->path);

	if (fd < 0 || !file_read_fd(fd, SECRET_MAX_BYTES, &now.bytes))
		now.failure = errno;
	bool changed = !secret->was_read || now.failure != secret->failure ||
		       now.bytes.length != secret->bytes.length ||
		       memcmp(strbuf_text(&now.bytes), strbuf_text(&secret->bytes), now.bytes.length) != 0;

	secret_free(secret);
	*secret = now;
	return changed;
}

struct error *secret_check(const struct secret *secret)
{
	const char *text = strbuf_text(&secret->bytes);

	if (secret->failure == EINVAL)
		return error_new(EINVAL, "%s is not a regular file", secret->path);
	if (secret->failure)
		return error_system(secret->failure, "cannot read %s", secret->path);
	if (text_after(text, "\xff\xfe") || text_after(text, "\xfe\xff"))
		return error_remedy(error_new(EILSEQ, "%s is in UTF-16", secret->path), "Save it as UTF-8.");
	return NULL;
}

void secret_log_renewal(const char *what, struct error *err)
{
	if (err)
		log_at(LOG_ERROR, "keeping the old %s: %s", what, err->message);
	else
		log_note("using the new %s", what);
	error_free(err);
}

void secret_free(struct secret *secret)
{
	strbuf_free(&secret->bytes);
}
