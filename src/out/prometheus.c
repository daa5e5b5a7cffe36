#include "out/prometheus.h"

#include <ctype.h>
#include <math.h>

#include "base/escape.h"
#include "base/intern.h"
#include "base/text.h"
#include "out/number.h"

void prometheus_label(struct strbuf *labels, const char *key, const char *value)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	if (!value)
		return;
	size_t length = strlen(value);
	AUTO_FREE char *start = mem_string_n(value, MIN(length, PROMETHEUS_LABEL_BYTES));

	/* Prometheus would take control characters, but they would reach a terminal by way of curl. */
	escape_terminal(&text, start);
	if (length > PROMETHEUS_LABEL_BYTES)
		strbuf_format(&text, "...%016llx", hash_bytes(value, length));
	strbuf_add(labels, labels->length ? "," : "");
	strbuf_add(labels, key);
	strbuf_add(labels, "=\"");
	for (const char *at = strbuf_text(&text); *at; at++) {
		if (*at == '"' || *at == '\\')
			strbuf_add_char(labels, '\\');
		strbuf_add_char(labels, *at);
	}
	strbuf_add_char(labels, '"');
}

void prometheus_name(struct strbuf *out, const char *text)
{
	for (; *text; text++)
		if (isalnum((unsigned char)*text))
			strbuf_add_char(out, (char)tolower(*text));
		else if (!text_ends_with(strbuf_text(out), "_"))
			strbuf_add_char(out, '_');
}

static void begin_sample(struct prometheus_metric *metric, const char *labels)
{
	if (!metric->begun)
		strbuf_format(metric->out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help,
			      metric->name, text_ends_with(metric->name, "_total") ? "counter" : "gauge");
	metric->begun = true;
	strbuf_add(metric->out, metric->name);
	if (*labels) {
		strbuf_add_char(metric->out, '{');
		strbuf_add(metric->out, labels);
		strbuf_add_char(metric->out, '}');
	}
	strbuf_add_char(metric->out, ' ');
}

void prometheus_whole(struct prometheus_metric *metric, const char *labels, u64 value)
{
	begin_sample(metric, labels);
	number_add_whole(metric->out, value, NULL);
	strbuf_add_char(metric->out, '\n');
}

void prometheus_seconds(struct prometheus_metric *metric, const char *labels, u64 ns)
{
	begin_sample(metric, labels);
	number_add_seconds(metric->out, ns, NULL);
	strbuf_add_char(metric->out, '\n');
}

void prometheus_real(struct prometheus_metric *metric, const char *labels, double value)
{
	begin_sample(metric, labels);
	if (value == INFINITY)
		strbuf_add(metric->out, "+Inf");
	else
		number_add_for_machines(metric->out, value);
	strbuf_add_char(metric->out, '\n');
}
