/* Prometheus' text format, version 0.0.4. */
#pragma once

#include "base/strbuf.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum {
	PROMETHEUS_LABEL_BYTES = 1024
};

/* A metric whose samples are being added. One without samples leaves no trace. */
struct prometheus_metric {
	struct strbuf *out;
	const char *name; /* a counter's, and only a counter's, ends in "_total" */
	const char *help; /* without backslashes or line breaks */
	bool begun;
};

/*
 * Appends a label to a list of them, unless `value` is NULL. Any bytes make a valid value. One that is longer
 * than PROMETHEUS_LABEL_BYTES is cut, and ends in a hash of the whole.
 */
void prometheus_label(struct strbuf *labels, const char *key, const char *value);
/* Appends `text` as a part of a metric's name. */
void prometheus_name(struct strbuf *out, const char *text);

/* Each adds a sample. `labels` may be empty. */
void prometheus_whole(struct prometheus_metric *metric, const char *labels, u64 value);
void prometheus_seconds(struct prometheus_metric *metric, const char *labels, u64 ns);
void prometheus_real(struct prometheus_metric *metric, const char *labels, double value);
