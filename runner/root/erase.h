#ifndef JOBPROF_RUNNER_ROOT_ERASE_H
#define JOBPROF_RUNNER_ROOT_ERASE_H

/* Removes a folder whose contents another user may be changing, and whose parent is root's. It
 * opens no file, follows no link, enters no other file system, and gives up after the seconds. */
int erase_folder(const char *path, unsigned seconds);

#endif
