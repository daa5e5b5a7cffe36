/* Targets for what `serve` meets: requests, and the folder of a history. */
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/history_options.h"
#include "out/flame_html.h"
#include "serve/address.h"
#include "serve/export.h"
#include "serve/http.h"
#include "store/history_writer.h"
#include "store/pprof.h"
#include "tests/fuzz/fuzz.h"

#define TOKEN "sesame"
#define BASE "base"
#define NOW (1767268800 * NS_PER_SECOND)

enum {
	MOST_FILES = 40,	       /* enough for a second thread of the reader */
	MOST_REQUEST_BYTES = 48 << 10, /* past the server's limit, and within a socket's buffer */
};

static struct profile *one_minute(void)
{
	struct profile *profile = profile_new();
	u32 file = profile_file(profile, &(struct profile_file){ .path = profile_string(profile, "/app") });
	u32 frame = profile_frame(profile, file, 8, 0);
	struct label labels[] = { label_text(profile, LABEL_CGROUP, "/pods/web"),
				  label_text(profile, LABEL_CONTAINER, "shop/front/web") };

	profile_add_event(profile, "cpu-clock", NULL);
	profile_add(profile, profile_stack(profile, &frame, 1),
		    profile_labels(profile, labels, ARRAY_SIZE(labels)), 0, 1, 1);
	profile->start_time = NOW;
	profile->duration = 60 * NS_PER_SECOND;
	return profile;
}

static void put_file(int folder_fd, const char *name, const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	file_write_all(fd, bytes, size);
}

/* The agent's own routes need a live run. This gives the parameters to the code that they give them to. */
static struct error *answer(void *context, struct http_request *request, struct strbuf *body)
{
	const char *container = http_parameter(request, "container"),
		   *cgroup = http_parameter(request, "cgroup"), *seconds = http_parameter(request, "seconds");
	AUTO_VALUE(filter_free) struct filter filter = { 0 };
	u64 number;

	if (seconds && !text_to_u64(seconds, &number))
		return error_new(EINVAL, "not a number");
	if (cgroup)
		vec_push(&filter.cgroups, mem_string(cgroup));
	if (container)
		vec_push(&filter.containers, mem_string(container));
	AUTO(profile_free) struct profile *whole = one_minute();
	AUTO(profile_free) struct profile *part = export_profile(whole, &filter);

	flame_html_write(part, 0, container ?: cgroup ?: "", stdout);
	strbuf_add(body, "the secret");
	return NULL;
}

static struct http *start_server(const char *token_file)
{
	static const struct http_route routes[] = {
		{ .path = "/flame", .content_type = "text/plain", .answer = answer },
		{ 0 },
	};
	struct http *http = NULL;

	put_file(AT_FDCWD, "token", TOKEN, strlen(TOKEN));
	if (!fuzz_accepts(http_open(&(struct http_plan){ .listen = "127.0.0.1:0", .token_file = token_file },
				    &http)) ||
	    !fuzz_accepts(http_start(http, routes, NULL)))
		abort();
	return http;
}

/* Whether the route answered. */
static bool is_served(const struct http *http, const struct fuzz_input *input)
{
	AUTO_FREE char *place = mem_string(text_after(http_url(http), "http://"));
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	AUTO_STRBUF struct strbuf reply = { 0 };
	union address address;

	*strchr(place, '/') = '\0';
	/* libFuzzer's alarm can interrupt it. */
	if (!fuzz_accepts(address_parse(place, &address)) ||
	    TEMP_FAILURE_RETRY(connect(fd, &address.any, sizeof(address.v4))))
		abort();
	send(fd, input->bytes, MIN(input->size, MOST_REQUEST_BYTES), MSG_NOSIGNAL);
	shutdown(fd, SHUT_WR);
	file_read_fd(fd, SIZE_MAX, &reply);
	return strstr(strbuf_text(&reply), "the secret");
}

static bool holds(const struct fuzz_input *input, const char *text)
{
	return memmem(input->bytes, input->size, text, strlen(text));
}

/* The bytes of a connection, to a server without a token and to one with. They also go to --listen. */
void fuzz_request(const struct fuzz_input *input)
{
	static struct http *open_server, *locked_server;
	union address address;

	if (!open_server) {
		open_server = start_server(NULL);
		locked_server = start_server("token");
	}
	is_served(open_server, input);
	if (is_served(locked_server, input))
		assert(holds(input, TOKEN) || holds(input, "Basic"));
	fuzz_accepts(address_parse(input->bytes, &address));
}

static void empty_folder(int folder_fd, const strvec *names)
{
	AUTO_VEC history_files own = { 0 };

	vec_for_each(name, names)
		unlinkat(folder_fd, *name, 0);
	history_folder_list(folder_fd, &own);
	vec_for_each(file, &own) {
		AUTO_FREE char *name = history_file_name(file);

		unlinkat(folder_fd, name, 0);
	}
}

static void read_windows(const struct history_options *options, enum code_detail code)
{
	struct filter filter = { 0 };
	struct history_query query = { .base = BASE, .coarsening = { .code = code, .filter = &filter } };
	AUTO_VALUE(history_sum_free) struct history_sum sum = { 0 }, baseline = { 0 };

	if (fuzz_accepts(history_window_parse(options, NOW, &query.window)) &&
	    fuzz_accepts(history_read(&query, &sum)) &&
	    fuzz_accepts(
		    history_baseline_parse(&(struct history_options){ 0 }, NOW, sum.span, &query.window)))
		fuzz_accepts(history_read(&query, &baseline));
}

/* Whatever is there already, a new minute must be stored under a name that is found again. */
static void add_minute(int folder_fd, const struct profile *minute)
{
	AUTO(history_writer_close) struct history_writer *writer = NULL;
	AUTO_VEC history_files files = { 0 };

	bool is_stored = fuzz_accepts(history_writer_open(
				 &(struct history_plan){ .base = BASE, .max_bytes = 16 << 10 }, &writer)) &&
			 fuzz_accepts(history_writer_add(writer, minute)) &&
			 history_folder_list(folder_fd, &files);

	assert(is_stored && files.count && vec_last(&files).start == NOW);
}

/*
 * A line for --since, one for --until, and then names of files. Every other file holds a good profile, and
 * the rest hold what follows the first NUL.
 */
void fuzz_history(const struct fuzz_input *input)
{
	AUTO_FREE char *text = mem_string(input->bytes);
	AUTO(profile_free) struct profile *minute = one_minute();
	AUTO_STRBUF struct strbuf good = { 0 };
	AUTO_STRVEC strvec names = { 0 };
	size_t skipped = MIN(strlen(text) + 1, input->size);
	char *rest = text, *since = strsep(&rest, "\n"), *until = strsep(&rest, "\n");

	mkdir(BASE, 0700);
	AUTO_CLOSE int folder_fd = file_own_folder(AT_FDCWD, BASE "/" HISTORY_FOLDER, 0);

	pprof_encode(minute, PPROF_QUICK, &good);
	strvec_split(&names, rest ?: "", "\n/");
	for (size_t i = 0; i < MIN(names.count, MOST_FILES); i++)
		put_file(folder_fd, names.items[i], i % 2 ? input->bytes + skipped : good.text,
			 i % 2 ? input->size - skipped : good.length);
	for (enum code_detail code = CODE_BY_ADDRESS; code <= CODE_BY_FUNCTION; code++)
		if (fuzz_tries(input, code, CODE_BY_FUNCTION + 1))
			read_windows(&(struct history_options){ BASE, *since ? since : NULL,
								until && *until ? until : NULL },
				     code);
	if (fuzz_tries(input, 0, 4))
		fuzz_command("report --header --base " BASE);
	add_minute(folder_fd, minute);
	empty_folder(folder_fd, &names);
}
