#include "serve/token.h"

#include <pthread.h>

#include "base/text.h"
#include "serve/secret.h"

enum {
	TOKEN_MAX_LENGTH = 4096
};

struct token {
	pthread_mutex_t lock;
	struct secret file;
	char text[TOKEN_MAX_LENGTH + 1]; /* padded with zeros */
};

static struct error *take_from_file(struct token *token)
{
	const struct secret *file = &token->file;

	TRY(secret_check(file));
	AUTO_FREE char *copy = mem_string(strbuf_text(&file->bytes));
	bool is_text = strlen(copy) == file->bytes.length;
	const char *text =
		text_trim(copy + (text_after(copy, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));

	for (const char *at = text; *at; at++)
		is_text &= *at > ' ' && *at <= '~';
	const char *fault = !is_text			      ? "holds more than one word of ASCII"
			    : !*text			      ? "is empty"
			    : strlen(text) > TOKEN_MAX_LENGTH ? "holds a token of over 4096 characters"
							      : NULL;

	if (fault)
		return error_remedy(error_new(EINVAL, "%s %s", file->path, fault),
				    "Put the token alone in it, as `openssl rand -hex 32` prints one.");
	strncpy(token->text, text, TOKEN_MAX_LENGTH);
	return NULL;
}

struct error *token_open(const char *path, struct token **out)
{
	AUTO(token_close) struct token *token = NEW(struct token);

	pthread_mutex_init(&token->lock, NULL);
	token->file.path = path;
	secret_changed(&token->file);
	TRY(error_prefix(take_from_file(token), "--token-file"));
	*out = MOVE(token);
	return NULL;
}

void token_close(struct token *token)
{
	if (!token)
		return;
	secret_free(&token->file);
	pthread_mutex_destroy(&token->lock);
	free(token);
}

bool token_accepts(struct token *token, const char *offered)
{
	size_t length = strlen(offered);
	volatile int difference = 0;

	if (length > TOKEN_MAX_LENGTH)
		return false;
	pthread_mutex_lock(&token->lock);
	if (secret_changed(&token->file))
		secret_log_renewal("token", take_from_file(token));
	/* With the NUL, so that the start of the token does not pass for the whole. */
	for (size_t i = 0; i <= length; i++)
		difference |= offered[i] ^ token->text[i];
	pthread_mutex_unlock(&token->lock);
	return !difference;
}
