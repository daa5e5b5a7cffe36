/*
 * Tells when a CPU goes offline or comes online. Going offline ends a CPU's events for good, and they then
 * read as frozen rather than failing, so whoever has events on CPUs must open them again.
 */
#pragma once

#include "base/loop.h"

typedef struct error *hotplug_handler(void *context, int cpu, bool online);

struct hotplug;

/* Call it before listing the online CPUs. NULL where the kernel's announcements are out of reach. */
struct hotplug *hotplug_watch(struct loop *loop, hotplug_handler *handler, void *context);
void hotplug_close(struct hotplug *hotplug);
