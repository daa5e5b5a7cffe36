/* KVM's exits as a profile, so that they are stored as pprof. See docs/file-format.md. */
#pragma once

#include "base/error.h"
#include "model/exits.h"
#include "model/profile.h"

ALLOCATES struct profile *exits_to_profile(const struct exits *exits);
/* Fails if the profile is of something else. */
MUST_CHECK struct error *exits_from_profile(struct profile *profile, struct exits *exits);
