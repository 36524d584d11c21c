/* Joins the archive's objects into one. Its code gets a section of its own, which library.c relies
 * on, and its destructors run after those of the program, which may end MPI. */
SECTIONS
{
    jobprof_text 0 : { *(.text .text.*) }
    .fini_array.00101 0 : { *(.fini_array) }
}
