/*
 * Reads the objects of a table in perf's or intel/perfmon's JSON. It works in place and builds no tree: a
 * server's tables run to megabytes, and every run that names one of their events reads them.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* clang-format off */
#define TABLE_KEYS(KEY)                                                                              \
	KEY(EventName) KEY(ArchStdEvent) KEY(Unit) KEY(ScaleUnit) KEY(Deprecated)                    \
	KEY(BriefDescription) KEY(PublicDescription)                                                 \
	KEY(EventCode) KEY(ExtSel) KEY(ConfigCode) KEY(UMask) KEY(UMaskExt) KEY(CounterMask)         \
	KEY(Invert) KEY(EdgeDetect) KEY(AnyThread) KEY(Equal) KEY(MSRIndex) KEY(MSRValue)            \
	KEY(PortMask) KEY(FCMask) KEY(Filter) KEY(FILTER_VALUE) KEY(Counter) KEY(CounterType)        \
	KEY(RdWrMask) KEY(EnAllCores) KEY(EnAllSlices) KEY(SliceId) KEY(ThreadMask)                  \
	KEY(MetricName) KEY(MetricExpr) KEY(MetricGroup) KEY(MetricConstraint)
/* clang-format on */

#define TABLE_KEY_CONSTANT(name) KEY_##name,
enum table_key {
	TABLE_KEYS(TABLE_KEY_CONSTANT) TABLE_KEY_COUNT
};

/* One event or metric. A value that is absent or null is NULL; numbers stay text. */
struct table_record {
	char *values[TABLE_KEY_COUNT];
};
typedef VEC(struct table_record) table_records;

/* Appends each object, at any depth, that names an event or a metric. The values point into `text`. */
MUST_CHECK struct error *table_json_read(char *text, table_records *out);
