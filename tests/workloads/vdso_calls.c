/* Calls time() and clock_gettime() for a tenth of a second of CPU time. */
#include "base/clock.h"

int main(void)
{
	while (clock_read(CLOCK_THREAD_CPUTIME_ID) < NS_PER_SECOND / 10) {
		for (int i = 0; i < 100000; i++)
			time(NULL);
		for (int i = 0; i < 10000; i++)
			clock_now();
	}
	return 0;
}
