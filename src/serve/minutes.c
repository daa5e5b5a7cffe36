#include "serve/minutes.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loop_thread.h"
#include "model/merge.h"

#define MINUTE (60 * NS_PER_SECOND)

struct minutes {
	struct history_writer *history;
	struct loop loop;
	struct loop_thread thread;
	_Atomic u64 lost;

	pthread_mutex_t lock;
	struct watch_window *window;
	struct profile *begun; /* what has been taken of this minute, or NULL */
	struct profile *last;  /* or NULL. Only end_minute() replaces it. */
};

static void catch_up(struct minutes *minutes)
{
	watch_window_cut(minutes->window);
	AUTO(profile_free) struct profile *latest = watch_window_take(minutes->window);

	if (minutes->begun)
		profile_merge(minutes->begun, latest);
	else
		minutes->begun = MOVE(latest);
}

static void end_minute(struct minutes *minutes)
{
	pthread_mutex_lock(&minutes->lock);
	catch_up(minutes);
	profile_free(minutes->last);
	minutes->last = MOVE(minutes->begun);
	profile_shrink(minutes->last);
	pthread_mutex_unlock(&minutes->lock);
	/* Once sampling has broken down, the history must show a gap and not an idle machine. */
	if (!minutes->history || !minutes->last->duration)
		return;
	AUTO(error_free) struct error *err = history_writer_add(minutes->history, minutes->last);

	if (err) {
		minutes->lost++;
		log_at(LOG_ERROR, "a minute of history is lost: %s", err->message);
	}
}

/* A timer that fires a moment early by the wall clock must not make a second cut just after. */
static u64 until_next_minute(void)
{
	u64 rest = MINUTE - clock_read(CLOCK_REALTIME) % MINUTE;

	return rest < NS_PER_SECOND ? rest + MINUTE : rest;
}

static struct error *on_minute(void *context)
{
	struct minutes *minutes = context;

	end_minute(minutes);
	loop_timer(&minutes->loop, until_next_minute(), 0, on_minute, minutes);
	return NULL;
}

struct error *minutes_open(struct watch *watch, struct history_writer *history, struct minutes **out)
{
	AUTO(minutes_close) struct minutes *minutes = NEW(struct minutes);

	pthread_mutex_init(&minutes->lock, NULL);
	minutes->history = history;
	minutes->thread = (struct loop_thread){ .loop = &minutes->loop, .name = "tally-minutes" };
	minutes->window = watch_window_open(watch);
	if (!minutes->window)
		return error_system(EMFILE, "cannot gather samples");
	loop_timer(&minutes->loop, until_next_minute(), 0, on_minute, minutes);
	TRY(loop_thread_open(&minutes->thread));
	TRY(loop_thread_resume(&minutes->thread));
	*out = MOVE(minutes);
	return NULL;
}

void minutes_close(struct minutes *minutes)
{
	if (!minutes)
		return;
	loop_thread_close(&minutes->thread);
	if (minutes->window) {
		end_minute(minutes);
		watch_window_close(minutes->window);
	}
	profile_free(minutes->last);
	loop_free(&minutes->loop);
	pthread_mutex_destroy(&minutes->lock);
	free(minutes);
}

struct profile *minutes_recent(struct minutes *minutes)
{
	struct profile *recent = profile_new();

	pthread_mutex_lock(&minutes->lock);
	catch_up(minutes);
	if (minutes->last)
		profile_merge(recent, minutes->last);
	profile_merge(recent, minutes->begun);
	pthread_mutex_unlock(&minutes->lock);
	return recent;
}

u64 minutes_lost(struct minutes *minutes)
{
	return minutes->lost;
}
