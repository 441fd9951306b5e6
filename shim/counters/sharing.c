#include "counters/sharing.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    JOIN_TRIES = 100, /* the holder may be between bind and listen, or just leaving */
    JOIN_PAUSE_US = 2000,
    RECEIVE_WAIT_MS = 20,
    SEND_BUFFER_SIZE = 1 << 20, /* bytes: seconds of readings, if the system allows that much */
};

static bool is_own_user(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

void sharing_join(Sharing *sharing, const char *uuid)
{
    /* A release whose readings differ in size takes another name. */
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int length = snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "ccshim-counters.%zu.%u.%s", sizeof(Reading),
                          geteuid(), uuid);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    *sharing = (Sharing){.socket = -1};
    for (int try = 0; *uuid && try < JOIN_TRIES; try++) {
        sharing->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (sharing->socket < 0)
            return;
        if (bind(sharing->socket, (struct sockaddr *)&name, size) == 0 && listen(sharing->socket, MAX_FOLLOWERS) == 0)
            return;
        bool is_connected = connect(sharing->socket, (struct sockaddr *)&name, size) == 0;
        sharing->is_following = is_connected && is_own_user(sharing->socket);
        if (sharing->is_following)
            return;
        sharing_leave(sharing);
        if (is_connected)
            return;
        usleep(JOIN_PAUSE_US);
    }
}

void sharing_leave(Sharing *sharing)
{
    if (sharing->socket >= 0)
        close(sharing->socket);
    while (sharing->follower_count)
        close(sharing->followers[--sharing->follower_count]);
    *sharing = (Sharing){.socket = -1};
}

static void admit_followers(Sharing *sharing)
{
    for (int follower; (follower = accept4(sharing->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
        setsockopt(follower, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_SIZE}, sizeof(int));
        if (sharing->follower_count < MAX_FOLLOWERS && is_own_user(follower))
            sharing->followers[sharing->follower_count++] = follower;
        else
            close(follower);
    }
}

void sharing_send(Sharing *sharing, const Readings *readings)
{
    if (sharing->socket < 0 || !readings->count)
        return;
    admit_followers(sharing);
    for (size_t i = sharing->follower_count; i-- > 0;)
        if (send(sharing->followers[i], readings->items, readings->count * sizeof(Reading), MSG_NOSIGNAL) < 0 &&
            errno != EAGAIN) {
            close(sharing->followers[i]);
            sharing->followers[i] = sharing->followers[--sharing->follower_count];
        }
}

bool sharing_receive(Sharing *sharing, Readings *readings)
{
    poll(&(struct pollfd){.fd = sharing->socket, .events = POLLIN}, 1, RECEIVE_WAIT_MS);
    ssize_t size = recv(sharing->socket, readings->items, sizeof readings->items, 0);
    readings->count = size > 0 ? (size_t)size / sizeof(Reading) : 0;
    return size > 0 || (size < 0 && errno == EAGAIN);
}
