/* The token that clients must show, from a file that may be replaced at any time. For any thread. */
#pragma once

#include "base/error.h"

struct token;

/* `path` is borrowed. */
MUST_CHECK struct error *token_open(const char *path, struct token **out);
void token_close(struct token *token);
DEFINE_AUTO(struct token, token_close)

/* The time that it takes depends only on the length of `offered`. */
bool token_accepts(struct token *token, const char *offered);
