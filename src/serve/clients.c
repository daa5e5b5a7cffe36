#include "serve/clients.h"

#include <sys/socket.h>

#include "base/clock.h"

/* Cuts one off if a limit is passed, but never `spared`. Its thread then sees the socket end. */
static bool cut_off_one(struct clients *clients, const struct client *spared)
{
	struct client *slowest = NULL, *slowest_reader = NULL;
	size_t others = 0, unsent_bytes = 0;

	vec_for_each(each, &clients->all) {
		struct client *client = *each;

		if (client->cut_off || client == spared)
			continue;
		others++;
		unsent_bytes += client->unsent_bytes;
		if (client->waiting_since && (!slowest || client->waiting_since < slowest->waiting_since))
			slowest = client;
		if (client->unsent_bytes &&
		    (!slowest_reader || client->waiting_since < slowest_reader->waiting_since))
			slowest_reader = client;
	}
	struct client *chosen = unsent_bytes > CLIENTS_MAX_UNSENT_BYTES ? slowest_reader
				: others >= CLIENTS_MAX			? slowest
									: NULL;

	if (!chosen)
		return false;
	chosen->cut_off = true;
	clients->cut_off++;
	shutdown(chosen->fd, SHUT_RDWR);
	return true;
}

static void set_state(struct clients *clients, struct client *client, u64 waiting_since, size_t unsent_bytes)
{
	pthread_mutex_lock(&clients->lock);
	client->waiting_since = waiting_since;
	client->unsent_bytes = unsent_bytes;
	while (cut_off_one(clients, client))
		;
	pthread_mutex_unlock(&clients->lock);
}

struct client *clients_add(struct clients *clients, int fd)
{
	struct client *client = NEW(struct client);

	client->fd = fd;
	pthread_mutex_lock(&clients->lock);
	vec_push(&clients->all, client);
	pthread_mutex_unlock(&clients->lock);
	clients_await(clients, client, 0);
	return client;
}

void clients_remove(struct clients *clients, struct client *client)
{
	pthread_mutex_lock(&clients->lock);
	vec_remove_value(&clients->all, client);
	pthread_mutex_unlock(&clients->lock);
	free(client);
}

void clients_serve(struct clients *clients, struct client *client)
{
	set_state(clients, client, 0, 0);
}

void clients_await(struct clients *clients, struct client *client, size_t unsent_bytes)
{
	set_state(clients, client, clock_now(), unsent_bytes);
}

u64 clients_cut_off(struct clients *clients)
{
	pthread_mutex_lock(&clients->lock);
	u64 count = clients->cut_off;

	pthread_mutex_unlock(&clients->lock);
	return count;
}

void clients_free(struct clients *clients)
{
	vec_free(&clients->all);
}
