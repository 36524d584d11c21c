/* The kernel's folders of events. What is returned is for g_free or g_ptr_array_unref. */
#ifndef JOBPROF_COLLECTORS_EVENTS_SOURCES_FOLDERS_H
#define JOBPROF_COLLECTORS_EVENTS_SOURCES_FOLDERS_H

#include <glib.h>

/* Sorted. None if the folder is NULL or cannot be read. */
GPtrArray *folder_names(const char *folder);

/* The path of what has this name in any letter case, or NULL. A user's name cannot lead out of the
 * folder. */
char *folder_find(const char *folder, const char *name);

/* The text of the file that folder_find finds, without white space at its ends, or NULL. */
char *folder_read(const char *folder, const char *name);

#endif
