/* jobprof-container, which a site has called for the containers that Slurm itself starts. */
#ifndef JOBPROF_INJECTOR_CONTAINERS_HOOKS_H
#define JOBPROF_INJECTOR_CONTAINERS_HOOKS_H

/* As a hook of enroot's, and so of Pyxis's. */
void enter_enroot(const char *library_dir);

/* Changes the config.json that Slurm has written to that folder for a task of --container. */
void enter_bundle(const char *folder, const char *library_dir);

#endif
