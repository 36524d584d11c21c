/* A process in a container, whose pids may mean nothing to the node. formats/containers.h says how
 * the watcher learns the right ones. These may change errno. */
#ifndef JOBPROF_INJECTOR_CORE_GUEST_H
#define JOBPROF_INJECTOR_CORE_GUEST_H

#include <stdbool.h>
#include <stdint.h>

#define PID_NAMESPACE_SIZE 32

/* Empty if /proc does not tell. */
void guest_name_namespace(char name[PID_NAMESPACE_SIZE]);

/* 0 if its pids are the node's, and else a number that tells it from other such processes. Outside
 * a container this makes no system call. */
uint32_t guest_number(void);

/* Tells the watcher that the name is this process's, and waits for no answer. */
void guest_announce(const char *spool, const char *name);

/* If this is a container's first process, tells the watcher so. */
void guest_succeed_runtime(const char *spool);

#endif
