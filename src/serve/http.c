#include "serve/http.h"

#include <microhttpd.h>
#include <poll.h>

#include "base/clock.h"
#include "base/library.h"
#include "base/log.h"
#include "base/text.h"
#include "serve/address.h"
#include "serve/clients.h"
#include "serve/tls.h"
#include "serve/token.h"

#define MHD(http, function) LIBRARY_FUNCTION((http)->library, function)
#define TLS_VERSIONS "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

enum {
	IDLE_SECONDS = 75, /* past a scrape interval of a minute, so that a scraper keeps its connection */
	REQUEST_MAX_BYTES = 32 << 10,
	STACK_BYTES = 1 << 20,
	ACCEPT_PAUSE_MS = 100,
	NOTE_SECONDS = 60,
};

struct http {
	void *library;
	int listener;
	char *url;
	struct token *token; /* or NULL */
	struct tls *tls;     /* or NULL */
	bool local_hosts_only;
	struct clients clients;
	struct MHD_Daemon *daemon;
	const struct http_route *routes;
	void *context;
	u64 next_note; /* for the thread that accepts */
};

struct http_request {
	struct http *http;
	struct MHD_Connection *connection;
	struct client *client;
};

struct reply {
	unsigned int status;
	const char *content_type;
	struct strbuf body;
};

static const char *header(const struct http_request *request, const char *name)
{
	return MHD(request->http, MHD_lookup_connection_value)(request->connection, MHD_HEADER_KIND, name);
}

const char *http_parameter(const struct http_request *request, const char *name)
{
	const char *value = MHD(request->http, MHD_lookup_connection_value)(request->connection,
									    MHD_GET_ARGUMENT_KIND, name);

	return value && *value ? value : NULL;
}

/* Closing the server shuts every socket down, which shows here as a hang-up too. */
struct error *http_wait(const struct http_request *request, u64 ns)
{
	struct pollfd socket = { .fd = request->client->fd, .events = POLLRDHUP };

	for (u64 now = clock_now(), end = now + ns; now < end; now = clock_now()) {
		struct timespec rest = clock_timespec(end - now);

		if (ppoll(&socket, 1, &rest, NULL) > 0)
			return error_new(ECONNRESET,
					 "the client has stopped sending, and is taken to have gone");
	}
	return NULL;
}

/* A browser cannot send a bearer token, so it gives the token as a password. */
static bool has_token(const struct http_request *request)
{
	struct http *http = request->http;
	const char *given = header(request, MHD_HTTP_HEADER_AUTHORIZATION) ?: "";
	char *password = NULL;

	if (strncasecmp(given, "Bearer ", strlen("Bearer ")) == 0) {
		AUTO_FREE char *copy = mem_string(given + strlen("Bearer "));

		return token_accepts(http->token, text_trim(copy));
	}
	char *user = MHD(http, MHD_basic_auth_get_username_password)(request->connection, &password);
	bool accepted = password && token_accepts(http->token, password);

	MHD(http, MHD_free)(user);
	MHD(http, MHD_free)(password);
	return accepted;
}

static struct error *no_such_path(const struct http *http)
{
	AUTO_STRBUF struct strbuf paths = { 0 };

	for (const struct http_route *route = http->routes; route->path; route++)
		strbuf_format(&paths, " %s", route->path);
	return error_remedy(error_new(ENOENT, "no such path"), "There are:%s", strbuf_text(&paths));
}

static bool only_reads(const char *method)
{
	return text_equal(method, MHD_HTTP_METHOD_GET) || text_equal(method, MHD_HTTP_METHOD_HEAD);
}

static struct error *follow_route(struct http_request *request, const char *method, const char *path,
				  struct reply *reply)
{
	struct http *http = request->http;
	const struct http_route *route = http->routes;
	const char *host = header(request, MHD_HTTP_HEADER_HOST);

	while (route->path && !text_equal(route->path, path))
		route++;
	/* A web page could otherwise read the answers, by having its own name resolve to 127.0.0.1. */
	if (http->local_hosts_only && host && !address_host_is_local(host))
		return error_remedy(
			error_new(EPERM, "without a token, the Host header must name a loopback address"),
			"Use localhost, or start tally with --token-file.");
	if (http->token && !route->needs_no_token && !has_token(request))
		return error_remedy(error_new(EACCES, "the token is missing or wrong"),
				    "Send it as a bearer token, or as the password of any user.");
	if (!route->path)
		return no_such_path(http);
	if (!only_reads(method))
		return error_new(EOPNOTSUPP, "only GET and HEAD are served");
	reply->content_type = route->content_type;
	clients_serve(&http->clients, request->client);
	return route->answer(http->context, request, &reply->body);
}

static unsigned int status_of(int code)
{
	static const unsigned short statuses[] = {
		[EINVAL] = MHD_HTTP_BAD_REQUEST,
		[EACCES] = MHD_HTTP_UNAUTHORIZED,
		[EPERM] = MHD_HTTP_FORBIDDEN,
		[ENOENT] = MHD_HTTP_NOT_FOUND,
		[EOPNOTSUPP] = MHD_HTTP_METHOD_NOT_ALLOWED,
		[EBUSY] = MHD_HTTP_TOO_MANY_REQUESTS,
	};

	return ((size_t)code < ARRAY_SIZE(statuses) ? statuses[code] : 0) ?: MHD_HTTP_SERVICE_UNAVAILABLE;
}

static void reply_with_error(struct reply *reply, const struct error *err)
{
	reply->status = status_of(err->code);
	reply->content_type = "text/plain; charset=utf-8";
	strbuf_truncate(&reply->body, 0);
	strbuf_format(&reply->body, "%s\n", err->message);
	if (err->remedy)
		strbuf_format(&reply->body, "%s\n", err->remedy);
}

/* Takes the body. */
static enum MHD_Result send_reply(const struct http_request *request, struct reply *reply)
{
	static const struct {
		unsigned int status; /* 0 for any */
		const char *name, *value;
	} headers[] = {
		{ 0, "Cache-Control", "no-store" },
		{ 0, "X-Content-Type-Options", "nosniff" },
		{ 0, "X-Go-Pprof", "1" }, /* `go tool pprof` then prints the text of an error */
		{ MHD_HTTP_UNAUTHORIZED, "WWW-Authenticate",
		  "Basic realm=\"tally: the token is the password\"" },
		{ MHD_HTTP_UNAUTHORIZED, "WWW-Authenticate", "Bearer realm=\"tally\"" },
		{ MHD_HTTP_METHOD_NOT_ALLOWED, "Allow", "GET, HEAD" },
	};
	struct http *http = request->http;
	struct MHD_Response *response = MHD(http, MHD_create_response_from_buffer)(
		reply->body.length, reply->body.text, MHD_RESPMEM_MUST_FREE);

	clients_await(&http->clients, request->client, reply->body.length);
	if (!response) {
		strbuf_free(&reply->body);
		return MHD_NO;
	}
	MHD(http, MHD_add_response_header)(response, "Content-Type", reply->content_type);
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		if (!headers[i].status || headers[i].status == reply->status)
			MHD(http, MHD_add_response_header)(response, headers[i].name, headers[i].value);
	enum MHD_Result result = MHD(http, MHD_queue_response)(request->connection, reply->status, response);

	MHD(http, MHD_destroy_response)(response);
	return result;
}

static const union MHD_ConnectionInfo *about(struct http *http, struct MHD_Connection *connection,
					     enum MHD_ConnectionInfoType what)
{
	return MHD(http, MHD_get_connection_info)(connection, what);
}

/* Called after the headers, and again at the end. An answer at the first call closes the connection. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **client)
{
	struct client *known = about(context, connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
	struct http_request request = { context, connection, known };
	struct reply reply = { .status = MHD_HTTP_OK };

	/* No route takes a body, and reading one could go on for ever. */
	if (*upload_size)
		return MHD_NO;
	if (!MOVE_LEAVING(*client, known) && only_reads(method))
		return MHD_YES;
	AUTO(error_free) struct error *err = follow_route(&request, method, path, &reply);

	if (err)
		reply_with_error(&reply, err);
	log_verbose("%s %s: %u, %zu bytes", method, path, reply.status, reply.body.length);
	return send_reply(&request, &reply);
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **client,
			   enum MHD_RequestTerminationCode how)
{
	struct http *http = context;

	if (*client)
		clients_await(&http->clients, *client, 0);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
			  enum MHD_ConnectionNotificationCode what)
{
	struct http *http = context;
	struct client *client = *slot;

	if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
		if (http->tls)
			tls_release(http->tls, client->user);
		clients_remove(&http->clients, client);
		return;
	}
	*slot = client = clients_add(&http->clients,
				     about(http, connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
	if (http->tls)
		client->user = tls_identify(
			http->tls, about(http, connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
}

static void note_lack_of_threads(struct http *http)
{
	if (clock_now() < http->next_note)
		return;
	http->next_note = clock_now() + NOTE_SECONDS * NS_PER_SECOND;
	log_note("dropping requests: no thread can be started for them. Raise the limit on tasks "
		 "(`ulimit -u`, or the cgroup's pids.max) or on memory.");
}

/* Out of descriptors, libmicrohttpd tries to accept again at once. Its log is the only way into that loop. */
static void on_library_message(void *http, const char *format, va_list arguments)
{
	if (text_after(format, "Error accepting connection"))
		poll(NULL, 0, ACCEPT_PAUSE_MS);
	if (text_after(format, "Failed to create a new thread") ||
	    text_after(format, "Failed to create a thread"))
		note_lack_of_threads(http);
}

/* libmicrohttpd wants a certificate or a callback, but tls_identify() takes the place of either. */
static int no_certificate(void)
{
	return -1;
}

static struct error *check_plan(const struct http_plan *plan, const union address *address)
{
	if (plan->token_file && plan->no_auth)
		return error_new(EINVAL, "--token-file and --no-auth contradict each other; give only one");
	if (plan->tls_key && !plan->tls_certificate)
		return error_new(EINVAL, "--tls-key needs --tls-cert");
	if (!address_is_loopback(address) && !plan->token_file && !plan->no_auth)
		return error_remedy(
			error_new(EINVAL, "other machines can reach %s, so it needs a token", plan->listen),
			"Give --token-file FILE, or --no-auth to let anyone read what runs here.");
	return NULL;
}

struct error *http_open(const struct http_plan *plan, struct http **out)
{
	AUTO(http_close) struct http *http = NEW(struct http);
	union address address;

	http->listener = -1;
	TRY(address_parse(plan->listen ?: "127.0.0.1", &address));
	TRY(check_plan(plan, &address));
	if (plan->token_file)
		TRY(token_open(plan->token_file, &http->token));
	if (plan->tls_certificate)
		TRY(tls_open(plan->tls_certificate, plan->tls_key, &http->tls));
	TRY(library_open("libmicrohttpd.so.12", "libmicrohttpd12", &http->library));
	TRY(address_listen(&address, &http->listener));
	AUTO_FREE char *place = address_text(&address);

	http->url = mem_format("%s://%s/", http->tls ? "https" : "http", place);
	http->local_hosts_only = address_is_loopback(&address) && !http->token;
	*out = MOVE(http);
	return NULL;
}

struct error *http_start(struct http *http, const struct http_route *routes, void *context)
{
	unsigned int flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
			     MHD_USE_ERROR_LOG;
	const struct MHD_OptionItem options[] = {
		{ MHD_OPTION_EXTERNAL_LOGGER, (intptr_t)on_library_message, http },
		{ MHD_OPTION_LISTEN_SOCKET, http->listener, NULL },
		/* Those that were cut off take a moment to end. */
		{ MHD_OPTION_CONNECTION_LIMIT, 4L * CLIENTS_MAX, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, REQUEST_MAX_BYTES, NULL },
		{ MHD_OPTION_THREAD_STACK_SIZE, STACK_BYTES, NULL },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, http },
		{ http->tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0, no_certificate },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_VERSIONS },
		{ MHD_OPTION_END, 0, NULL },
	};

	http->routes = routes;
	http->context = context;
	/* It closes the socket, even if it fails. */
	http->listener = -1;
	http->daemon =
		MHD(http, MHD_start_daemon)(flags | (http->tls ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request,
					    http, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
	return http->daemon ? NULL : error_system(errno, "cannot start the HTTP server");
}

void http_close(struct http *http)
{
	if (!http)
		return;
	if (http->daemon)
		MHD(http, MHD_stop_daemon)(http->daemon);
	close_fd(&http->listener);
	clients_free(&http->clients);
	tls_close(http->tls);
	token_close(http->token);
	free(http->url);
	free(http);
}

const char *http_url(const struct http *http)
{
	return http->url;
}

u64 http_clients_cut_off(struct http *http)
{
	return clients_cut_off(&http->clients);
}
