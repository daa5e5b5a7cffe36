/* The HTTP server, on libmicrohttpd. Each connection has a thread, so a route may wait. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"

/* As typed. All of it is borrowed. */
struct http_plan {
	const char *listen; /* NULL for the default */
	const char *token_file;
	bool no_auth;
	const char *tls_certificate, *tls_key;
};

struct http_request;

struct http_route {
	const char *path;
	const char *content_type;
	/*
	 * Fills in `body`. An error is sent as text, with a status by its code: 400 for EINVAL, 404 for
	 * ENOENT, 429 for EBUSY and else 503.
	 */
	struct error *(*answer)(void *context, struct http_request *request, struct strbuf *body);
	bool needs_no_token;
};

struct http;

/* Checks the plan and takes the port. Clients are kept waiting until http_start(). */
MUST_CHECK struct error *http_open(const struct http_plan *plan, struct http **out);
/* `routes` ends with a NULL path. */
MUST_CHECK struct error *http_start(struct http *http, const struct http_route *routes, void *context);
/* Ends every connection, and waits for the routes that are running. */
void http_close(struct http *http);
DEFINE_AUTO(struct http, http_close)

const char *http_url(const struct http *http);
/* How many clients were cut off to make room for others. */
u64 http_clients_cut_off(struct http *http);

/* Of the query, decoded. NULL if it is absent or empty. */
const char *http_parameter(const struct http_request *request, const char *name);
/* Sleeps. Fails as soon as the client has gone or the server is closing. */
MUST_CHECK struct error *http_wait(const struct http_request *request, u64 ns);
