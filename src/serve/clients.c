#include "serve/clients.h"

#include <sys/socket.h>

#include "base/clock.h"

static struct client *slower(struct client *slowest, struct client *client)
{
	return client->waiting_since && (!slowest || client->waiting_since < slowest->waiting_since)
		       ? client
		       : slowest;
}

/* NULL while the limits hold. */
static struct client *one_too_many(const struct clients *clients)
{
	struct client *slowest = NULL, *slowest_reader = NULL;
	size_t count = 0, readers = 0, unsent_bytes = 0;

	vec_for_each(each, &clients->all) {
		struct client *client = *each;

		if (client->cut_off)
			continue;
		count++;
		slowest = slower(slowest, client);
		if (client->unsent_bytes) {
			readers++;
			unsent_bytes += client->unsent_bytes;
			slowest_reader = slower(slowest_reader, client);
		}
	}
	if (readers > CLIENTS_ALWAYS_READING && unsent_bytes > CLIENTS_MAX_UNSENT_BYTES)
		return slowest_reader;
	return count > CLIENTS_MAX ? slowest : NULL;
}

static void set_state(struct clients *clients, struct client *client, u64 waiting_since, size_t unsent_bytes)
{
	pthread_mutex_lock(&clients->lock);
	client->waiting_since = waiting_since;
	client->unsent_bytes = unsent_bytes;
	while ((client = one_too_many(clients))) {
		client->cut_off = true;
		clients->cut_off++;
		/* Its thread sees the socket end, and tidies up. */
		shutdown(client->fd, SHUT_RDWR);
	}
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
