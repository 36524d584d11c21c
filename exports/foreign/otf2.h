/* Reads an OTF2 archive, such as Score-P and EZTrace write. */
#ifndef JOBPROF_EXPORTS_FOREIGN_OTF2_H
#define JOBPROF_EXPORTS_FOREIGN_OTF2_H

#include "exports/foreign/intake.h"

/* The anchor is the file that ends in ".otf2". */
int otf2_read_archive(struct intake *intake, const char *anchor, struct error *err);

#endif
