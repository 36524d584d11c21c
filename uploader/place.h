/* Where configure meant jobprof-upload to go. make writes the definitions. */
#ifndef JOBPROF_UPLOADER_PLACE_H
#define JOBPROF_UPLOADER_PLACE_H

extern const char uploader_folder[];
extern const char uploader_path[];

#endif
