"use strict";
/* Both pages load the same script. */

if (document.body.dataset.page === "job")
    startJobPage();
else
    startSitePage();
