/* The site's settings for findings, so that a merge gives the same report anywhere. */
#include "collectors/collect.h"

void collect_site(const struct collection *collection, struct part_writer *writer)
{
    const struct part_site *site = &collection->request->site;
    if (site->disabled_findings[0] || site->help_url[0])
        part_write(writer, PART_SITE, site, sizeof *site);
}
