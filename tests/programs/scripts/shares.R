# Spends three quarters of its CPU time in fit, and a quarter in order_rows.
cpu <- function() sum(proc.time()[1:2])
fit <- function(until) while (cpu() < until) for (i in 1:100000) sqrt(i)
order_rows <- function(until) while (cpu() < until) base::sort(runif(50000))
while ((start <- cpu()) < as.numeric(commandArgs(TRUE))) {
    fit(start + 0.15)
    order_rows(start + 0.2)
}
