/* newborn_attach(): for a run without a side band, which opens one only if threads are being born. */
#include "base/log.h"
#include "collect/newborn.h"

static void on_record(void *context, enum ring_kind ring, const struct record *record)
{
	newborn_follow(context, record);
}

static struct error *open_again(struct newborn *newborn, const struct newborn_plan *plan)
{
	AUTO_VALUE(loop_free) struct loop never_run = { 0 };
	struct sampling_options options = { 0 };
	AUTO_VALUE(ring_set_close)
	struct ring_set rings = { &never_run, on_record, newborn, .clock = sampling_clock(&options) };
	AUTO_VALUE(side_band_close)
	struct side_band side_band = { newborn->target, &rings, side_band_probe(), .options = &options };
	AUTO(error_free) struct error *err = side_band_open(&side_band);

	if (err) {
		log_note("threads that were born while the events were being opened may be left out: %s",
			 err->message);
		return NULL;
	}
	newborn_close_all(newborn);
	newborn_watch(newborn, &side_band);
	return newborn_open(newborn, plan) ?: newborn_adopt(newborn);
}

struct error *newborn_attach(const struct target *target, const struct newborn_plan *plan)
{
	AUTO_VALUE(newborn_free) struct newborn newborn = { .target = target };

	TRY(newborn_open(&newborn, plan));
	return newborn_any(&newborn) ? open_again(&newborn, plan) : NULL;
}
