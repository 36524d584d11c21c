#!/usr/bin/env bats
# The site's dashboard. The tests themselves are in tests/browser/dashboard.py.

load helpers

@test "in Chromium, the dashboard shows a site's jobs, directly and behind nginx" {
    PATH=$JOBPROF_PREFIX/bin:$PATH env --chdir="$CHECKOUT" \
        timeout 600 /usr/bin/python3 -B -m unittest tests.browser.dashboard
}
