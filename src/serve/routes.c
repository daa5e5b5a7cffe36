#include "serve/routes.h"

#include "base/clock.h"
#include "base/text.h"
#include "out/flame_html.h"
#include "out/prometheus.h"
#include "serve/export.h"
#include "serve/own_metrics.h"
#include "store/pprof.h"

#define HTML "text/html; charset=utf-8"

enum {
	PROFILE_DEFAULT_SECONDS = 30, /* as in Go */
	PROFILE_MAX_SECONDS = 600,
	PROFILES_AT_ONCE = 16,
};

/* mk/web.mk joins the files of web/ into this. */
static const unsigned char front_page[] = {
#include "serve_page.inc"
};

static struct error *answer_front_page(void *context, struct http_request *request, struct strbuf *body)
{
	strbuf_add_bytes(body, front_page, sizeof(front_page));
	return NULL;
}

static struct error *answer_metrics(void *context, struct http_request *request, struct strbuf *body)
{
	struct served *served = context;
	struct agent_losses losses = { http_clients_cut_off(served->http),
				       served->keeps_history ? (s64)minutes_lost(served->minutes) : -1 };

	metrics_page_write(served->metrics, body);
	own_metrics_write(served->watch, losses, body);
	return NULL;
}

/* A part that never started is no fault here, since a restart would not help it. */
static struct error *answer_health(void *context, struct http_request *request, struct strbuf *body)
{
	struct served *served = context;

	for (enum watch_part part = 0; part < WATCH_PARTS; part++)
		if (served->started[part] && watch_failure(served->watch, part))
			return error_new(EIO, "%s are no longer measured; the log says why",
					 watch_part_names[part]);
	strbuf_add(body, "ok\n");
	return NULL;
}

static struct error *no_samples(struct served *served)
{
	const struct error *failure = watch_failure(served->watch, WATCH_SAMPLES);

	return error_new(EIO, "there are no samples: %s", failure ? failure->message : strerror(EMFILE));
}

static struct error *read_filter(struct served *served, const struct http_request *request,
				 struct filter *filter)
{
	const char *container = http_parameter(request, "container"),
		   *cgroup = http_parameter(request, "cgroup");

	if (cgroup)
		vec_push(&filter->cgroups, mem_string(cgroup));
	if (!container)
		return NULL;
	vec_push(&filter->containers, mem_string(container));
	return metrics_page_check_container(served->metrics, container);
}

static struct error *write_profile(struct served *served, struct http_request *request, struct strbuf *body)
{
	const char *asked = http_parameter(request, "seconds");
	AUTO_VALUE(filter_free) struct filter filter = { 0 };
	u64 seconds = PROFILE_DEFAULT_SECONDS;

	if (asked && (!text_to_u64(asked, &seconds) || !seconds || seconds > PROFILE_MAX_SECONDS))
		return error_new(EINVAL, "seconds must be a whole number from 1 to %d", PROFILE_MAX_SECONDS);
	TRY(read_filter(served, request, &filter));
	AUTO(watch_window_close) struct watch_window *window = watch_window_open(served->watch);

	if (!window)
		return no_samples(served);
	TRY(http_wait(request, seconds * NS_PER_SECOND));
	watch_window_cut(window);
	AUTO(profile_free) struct profile *whole = watch_window_take(window);
	AUTO(profile_free) struct profile *profile = export_profile(whole, &filter);

	/* Parca and Pyroscope know CPU time by Go's name for it. */
	profile->events.items[0].name = profile_string(profile, "cpu");
	pprof_encode(profile, PPROF_QUICK, body);
	return NULL;
}

static struct error *write_flame(struct served *served, struct http_request *request, struct strbuf *body)
{
	const char *container = http_parameter(request, "container"),
		   *cgroup = http_parameter(request, "cgroup");
	AUTO_FREE char *title = cgroup ? mem_format("%s and below", cgroup) : mem_string("The whole machine");
	AUTO_VALUE(filter_free) struct filter filter = { 0 };
	AUTO_FREE char *text = NULL;
	size_t size = 0;

	if (watch_failure(served->watch, WATCH_SAMPLES))
		return no_samples(served);
	TRY(read_filter(served, request, &filter));
	AUTO(profile_free) struct profile *whole = minutes_recent(served->minutes);
	AUTO(profile_free) struct profile *profile = export_profile(whole, &filter);
	FILE *page = open_memstream(&text, &size);

	if (!page)
		return error_system(errno, "cannot make the page");
	flame_html_write(profile, 0, container ?: title, page);
	fclose(page);
	strbuf_add_bytes(body, text, size);
	return NULL;
}

/* Each holds a profile of the whole machine while it runs. */
static struct error *within_limit(struct served *served, struct http_request *request, struct strbuf *body,
				  struct error *(*write)(struct served *, struct http_request *,
							 struct strbuf *))
{
	struct error *err = ++served->profiles_running <= PROFILES_AT_ONCE
				    ? write(served, request, body)
				    : error_new(EBUSY, "%d profiles are being taken already; try again later",
						PROFILES_AT_ONCE);

	served->profiles_running--;
	return err;
}

static struct error *answer_profile(void *context, struct http_request *request, struct strbuf *body)
{
	return within_limit(context, request, body, write_profile);
}

static struct error *answer_flame(void *context, struct http_request *request, struct strbuf *body)
{
	return within_limit(context, request, body, write_flame);
}

const struct http_route routes[] = {
	{ .path = "/", .content_type = HTML, .answer = answer_front_page },
	{ .path = "/flame", .content_type = HTML, .answer = answer_flame },
	{ .path = "/metrics", .content_type = PROMETHEUS_CONTENT_TYPE, .answer = answer_metrics },
	{ .path = "/debug/pprof/profile",
	  .content_type = "application/octet-stream",
	  .answer = answer_profile },
	{ .path = "/healthz", .content_type = "text/plain", .answer = answer_health, .needs_no_token = true },
	{ 0 },
};
