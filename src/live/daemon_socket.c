#include "live/daemon_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/cursor.h"
#include "base/file.h"
#include "live/daemon_session.h"
#include "records/encode.h"

enum {
	DAEMON_PATIENCE_SECONDS = 2, /* with a client that stalls */
	CLIENT_PATIENCE_SECONDS = 60,
	LONGEST_ANSWER = 16 << 20,
};

void daemon_members_free(daemon_members *members)
{
	vec_for_each(member, members) {
		free(member->name);
		free(member->run);
	}
	vec_free(members);
}

/* By way of the descriptor, since an address has room for only a short path. */
static struct sockaddr_un address_in(int base_fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" DAEMON_CONTROL, base_fd);
	return address;
}

static void set_patience(int connection, time_t seconds)
{
	struct timeval patience = { .tv_sec = seconds };

	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
}

static struct error *parse_answer(const struct strbuf *answer, daemon_members *out)
{
	struct cursor in = cursor_over(answer->text, answer->length);

	while (cursor_left(&in)) {
		struct daemon_member *member = vec_extend(out, 1);

		member->pid = (pid_t)cursor_u64(&in);
		member->minutes = cursor_u64(&in);
		member->name = mem_string(cursor_string(&in));
		member->run = mem_string(cursor_string(&in));
	}
	return in.failed || !out->count ? error_new(EPROTO, "its answer is not that of a tally daemon")
					: NULL;
}

struct error *daemon_socket_ask(int base_fd, const struct daemon_request *request, daemon_members *out)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = address_in(base_fd);
	AUTO_STRBUF struct strbuf answer = { 0 };

	set_patience(fd, CLIENT_PATIENCE_SECONDS);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    send(fd, request, sizeof(*request), MSG_NOSIGNAL) < 0 ||
	    !file_read_fd(fd, LONGEST_ANSWER, &answer))
		return error_new(errno, "%s", errno == EAGAIN ? "it does not answer" : strerror(errno));
	return parse_answer(&answer, out);
}

struct error *daemon_socket_listen(int base_fd, int *out)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = address_in(base_fd);
	struct stat status;

	if (fstatat(base_fd, DAEMON_CONTROL, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(status.st_mode))
		unlinkat(base_fd, DAEMON_CONTROL, 0);
	/* bind() gives the file the mode of the socket. */
	if (fd < 0 || fchmod(fd, 0600) || bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(fd, SOMAXCONN))
		return error_system(errno, "cannot make the socket '" DAEMON_CONTROL "'");
	*out = MOVE_FD(fd);
	return NULL;
}

int daemon_socket_accept(int listener, struct daemon_request *out)
{
	AUTO_CLOSE int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		return -1;
	set_patience(fd, DAEMON_PATIENCE_SECONDS);
	if (recv(fd, out, sizeof(*out), MSG_WAITALL) != sizeof(*out))
		return -1;
	out->session[sizeof(out->session) - 1] = '\0';
	return MOVE_FD(fd);
}

void daemon_socket_tell(int connection, const struct daemon_member *member)
{
	AUTO_STRBUF struct strbuf bytes = { 0 };

	encode_u64(&bytes, member->pid);
	encode_u64(&bytes, member->minutes);
	strbuf_format(&bytes, "%s%c%s%c", member->name, '\0', member->run ?: "", '\0');
	if (send(connection, bytes.text, bytes.length, MSG_NOSIGNAL) != (ssize_t)bytes.length)
		shutdown(connection, SHUT_RDWR);
}
