#pragma once

/* Closes a TCP socket for good. After a plain close(), the kernel goes on sending what is queued
 * for minutes, so when a network heals, old writes would land on top of their successors. */
void socket_hang_up(int fd);
