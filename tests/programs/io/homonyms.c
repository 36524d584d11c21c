/* A library with names of its own that the io mode wraps too, and with -DPROGRAM what uses it. */
double truncate(double value, int digits);
int printf(const char *format, ...);
int puts(const char *text);
extern int stat;

#ifdef PROGRAM
int main(void)
{
    stat++;
    return printf("%d", stat) + (int)(10 * truncate(0.29, 1));
}
#else
int stat = 4;

double truncate(double value, int digits)
{
    return digits ? (int)(10 * value) / 10.0 : (int)value;
}

int printf(const char *format, ...)
{
    return puts(format) < 0 ? 0 : stat;
}
#endif
