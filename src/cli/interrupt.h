/* Ctrl-C reaches both ends of `record -o - | report -i -`, and must not cost the reader its result. */
#pragma once

#include "store/load.h"

/*
 * If the recording comes through a pipe, the first SIGINT leaves its writer a few seconds to finish, and then
 * ends the input. A second one ends tally.
 */
void interrupt_ends_input(const struct stored *stored);
