#include "reports/diff/labels.h"

#include <math.h>

static struct label plain_label(double value)
{
    int decimals = value > 0 ? 2 - (int)floor(log10(value)) : 0;
    return label_of(value < 1e9 ? "%.*f" : "%.*e", CLAMP(decimals, 0, 6), value);
}

struct label amount_label(double value, enum unit unit)
{
    if (!isfinite(value))
        return label_of("n/a");
    if (fabs(value) >= 1e18 || (value < 0 && unit != UNIT_SECONDS))
        return label_of("%.2e", value);
    switch (unit) {
    case UNIT_SHARE:
        return label_of("%.0f%%", 100 * value);
    case UNIT_SECONDS:
        return value == 0 ? label_of("0")
                          : label_of("%s%s", value < 0 ? "-" : "", seconds_label(fabs(value)).text);
    case UNIT_BYTES:
        return value == 0 ? label_of("0") : bytes_label((json_int_t)value);
    case UNIT_JOULES:
        return value < 3.6e6 ? label_of("%s kJ", plain_label(value / 1e3).text)
                             : label_of("%s kWh", plain_label(value / 3.6e6).text);
    case UNIT_COUNT:
        return count_label((json_int_t)value);
    default:
        return plain_label(value);
    }
}

struct label relative_change(double a, double b, enum unit unit)
{
    if (!isfinite(b - a))
        return label_of("%s", "");
    double points = unit == UNIT_SHARE ? round(100 * b) - round(100 * a) : round(100 * (b / a - 1));
    if (a == b || points == 0)
        return label_of("same");
    if (unit == UNIT_SHARE)
        return label_of("%+.0f point%s", points, fabs(points) == 1 ? "" : "s");
    if (a <= 0)
        return label_of("new");
    return points >= 100 ? factor_label(b / a) : label_of("%+.0f%%", points);
}

struct label time_change(double seconds)
{
    if (isnan(seconds))
        return label_of("%s", "");
    return label_of("%s%s", seconds >= 0.5e-6 ? "+" : "", amount_label(seconds, UNIT_SECONDS).text);
}
