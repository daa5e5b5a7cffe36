/* Names what a guest exited for, as perf does. */
#pragma once

#include "base/strbuf.h"

#include "bpf/exits_maps.h"

void exit_reason_name(const struct exit_key *key, struct strbuf *out);
