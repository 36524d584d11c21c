#include "exports/traces/lines.h"

void put_decimal(GString *text, uint64_t number, unsigned decimals)
{
    char digits[48];
    char *const end = digits + sizeof digits;
    char *first = end;
    for (unsigned i = 0; i < decimals; i++, number /= 10)
        *--first = (char)('0' + number % 10);
    if (decimals)
        *--first = '.';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    put_bytes(text, first, (size_t)(end - first));
}

void put_double(GString *text, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (number >= 0 && number < 0x1p63 && number == (double)(uint64_t)number)
        put_decimal(text, (uint64_t)number, 0);
    else
        put_text(text, g_ascii_formatd(digits, sizeof digits, "%.15g", number));
}

int lines_flush(GString *text, FILE *stream, struct error *err)
{
    if (fwrite(text->str, 1, text->len, stream) != text->len)
        return fail(err, "cannot write the output: %m");
    g_string_truncate(text, 0);
    return 0;
}
