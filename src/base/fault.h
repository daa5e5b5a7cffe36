/* For a library that trusts its input, and divides by zero or follows a null pointer when that is damaged. */
#pragma once

#include <stdbool.h>

/* Call it first. */
void fault_install_handlers(void);
/* Calls `function`, and gives false if it faulted. Whatever it was changing must then be left alone. */
bool fault_survive(void (*function)(void *context), void *context);
