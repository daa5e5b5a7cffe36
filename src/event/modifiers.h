/* The letters after an event or a group, such as :uk or :ppp. */
#pragma once

#include "event/event.h"
#include "event/syntax.h"

/* An event's own modifiers. Does nothing if the token is absent. */
MUST_CHECK struct error *modifiers_apply(struct token letters, struct event *event);
/* A group's modifiers, which add to those of each member. */
MUST_CHECK struct error *modifiers_apply_to_member(struct token letters, struct event *event, bool is_leader);
/* Whether they are all known, and none is repeated. */
MUST_CHECK struct error *modifiers_check(struct token letters);
