#include "common/python.h"

#include <string.h>
#include <sys/param.h>

#include "common/hash.h"

#define OLDEST_MINOR 8
#define NEWEST_MINOR 14

/* From this one on, the runtime begins with the offsets. */
#define SELF_DESCRIBING_MINOR 13
#define OFFSETS_COOKIE "xdebugpy"
#define OFFSETS_FREE_THREADED 16

/* These bound a walk through memory that has changed under us. */
#define MAX_THREADS 8192
#define MAX_SKIPPED_FRAMES 1024
#define MAX_LINE_TABLE_BYTES (1 << 22)

/* Of a C library's descriptor of a thread. */
#define THREAD_DESCRIPTOR_BYTES 4096

/* Frames with this owner or a later one only mark where C has called Python. */
#define FIRST_OWNER_IN_C 3

/* On 64-bit machines, from 3.8 on. The last two columns say where the runtime has each offset. */
/* clang-format off */
static const uint16_t offsets[PYTHON_MEMBERS][NEWEST_MINOR - OLDEST_MINOR + 1] = {
    [RUNTIME_INTERPRETERS] = { 32,  32,  32,  40,  40,  40,  40},
    [INTERPRETER_NEXT] =     {  0,   0,   0,   0,   0,  64,  64},
    [INTERPRETER_THREADS] =  {  8,   8,   8,  16,  72,  72,  72},
    [THREAD_NEXT] =          {  8,   8,   8,   8,   8, 168, 192},
    [THREAD_ID] =            {176, 176, 176, 152, 136, 192, 216},
    [THREAD_FRAME] =         { 24,  24,  24,  56,  56, 184, 208},
    [FRAME_PREVIOUS] =       { 24,  24,  24,  48,   8, 232, 256},
    [FRAME_CODE] =           { 32,  32,  32,  32,   0, 240, 264},
    [FRAME_INSTRUCTION] =    {104, 104,  96,  56,  56, 248, 272},
    [FRAME_OWNER] =          {  0,   0,   0,  69,  70, 264, 288},
    [CODE_FILE] =            {104, 104, 104, 112, 112, 280, 320},
    [CODE_NAME] =            {112, 112, 112, 128, 128, 296, 336},
    [CODE_LINES] =           {120, 120, 120, 136, 136, 304, 344},
    [CODE_FIRST_LINE] =      { 40,  40,  40,  72,  68, 312, 352},
    [CODE_INSTRUCTIONS] =    {  0,   0,   0, 184, 192, 344, 384},
    [OBJECT_TYPE] =          {  8,   8,   8,   8,   8, 360, 408},
    [BYTES_SIZE] =           { 16,  16,  16,  16,  16, 520, 600},
    [BYTES_CONTENT] =        { 32,  32,  32,  32,  32, 528, 608},
    [TEXT_LENGTH] =          { 16,  16,  16,  16,  16, 552, 632},
    [TEXT_STATE] =           { 32,  32,  32,  32,  32, 544, 624},
    [TEXT_ASCII] =           { 48,  48,  48,  48,  40, 560, 640},
    [FRAME_COPY] =           {  0,   0,   0,   0,   0,   0, 304},
    [CODE_COPIES] =          {  0,   0,   0,   0,   0,   0, 392},
};
/* clang-format on */

/* Before 3.11 each is told by a function that was new in it. */
static unsigned find_minor(struct memory *memory, const struct symbols *symbols)
{
    uint64_t address = symbols->address_of(symbols, "Py_Version");
    if (address) {
        uint64_t version = memory_word(memory, address);
        return version >> 24 == 3 ? (uint8_t)(version >> 16) : 0;
    }
    return symbols->address_of(symbols, "Py_NewRef")                   ? 10
           : symbols->address_of(symbols, "PyFrame_GetCode")           ? 9
           : symbols->address_of(symbols, "PyCode_NewWithPosOnlyArgs") ? 8
                                                                       : 0;
}

bool python_open(struct python *python, struct memory *memory, const struct symbols *symbols)
{
    *python = (struct python){.minor = find_minor(memory, symbols),
                              .runtime = symbols->address_of(symbols, PYTHON_RUNTIME),
                              .code_type = symbols->address_of(symbols, "PyCode_Type")};
    /* A build that traces references has larger objects. */
    if (python->minor < OLDEST_MINOR || python->minor > NEWEST_MINOR || !python->runtime ||
        (python->minor < SELF_DESCRIBING_MINOR &&
         symbols->address_of(symbols, "_Py_ForgetReference")))
        return false;
    for (int member = 0; member < PYTHON_MEMBERS; member++)
        python->at[member] = offsets[member][python->minor - OLDEST_MINOR];
    if (python->minor < SELF_DESCRIBING_MINOR)
        return true;
    for (int member = 0; member < PYTHON_MEMBERS; member++)
        python->at[member] = (uint16_t)memory_word(memory, python->runtime + python->at[member]);
    python->is_free_threaded = memory_word(memory, python->runtime + OFFSETS_FREE_THREADED);
    uint64_t cookie = memory_word(memory, python->runtime);
    return memcmp(&cookie, OFFSETS_COOKIE, sizeof cookie) == 0;
}

uint64_t python_thread_id(const struct python *python, struct memory *memory, uint64_t thread)
{
    return memory_word(memory, thread + python->at[THREAD_ID]);
}

static uint64_t innermost_frame(const struct python *python, struct memory *memory, uint64_t thread)
{
    uint64_t frame = memory_word(memory, thread + python->at[THREAD_FRAME]);
    /* These two have a structure on the C stack in between. */
    if (frame && (python->minor == 11 || python->minor == 12))
        frame = memory_word(memory, frame + (python->minor == 11 ? sizeof frame : 0));
    return frame;
}

/* Both lists have the newest first. A thread has a state in each interpreter that it has entered.
 */
uint64_t python_find_thread(const struct python *python, struct memory *memory, uint64_t address)
{
    const uint16_t *at = python->at;
    uint64_t oldest = 0;
    unsigned seen = 0;
    for (uint64_t interpreter = memory_word(memory, python->runtime + at[RUNTIME_INTERPRETERS]);
         interpreter && seen++ < MAX_THREADS;
         interpreter = memory_word(memory, interpreter + at[INTERPRETER_NEXT])) {
        for (uint64_t thread = memory_word(memory, interpreter + at[INTERPRETER_THREADS]);
             thread && seen++ < MAX_THREADS;
             thread = memory_word(memory, thread + at[THREAD_NEXT])) {
            if (address - python_thread_id(python, memory, thread) < THREAD_DESCRIPTOR_BYTES &&
                innermost_frame(python, memory, thread))
                return thread;
            oldest = thread;
        }
    }
    return address ? 0 : oldest;
}

/* In bytes; negative before the first instruction. */
static int64_t instruction_offset(const struct python *python, struct memory *memory,
                                  uint64_t frame, uint64_t code)
{
    const uint16_t *at = python->at;
    if (python->minor < 11)
        return (int32_t)memory_number(memory, frame + at[FRAME_INSTRUCTION], sizeof(int32_t)) *
               (python->minor == 10 ? INT64_C(2) : 1);
    uint64_t first = code + at[CODE_INSTRUCTIONS];
    if (python->is_free_threaded && python->minor >= 14) {
        uint64_t copy = memory_number(memory, frame + at[FRAME_COPY], sizeof(int32_t));
        first = memory_word(memory,
                            memory_word(memory, code + at[CODE_COPIES]) + (1 + copy) * sizeof copy);
    }
    return (int64_t)(memory_word(memory, frame + at[FRAME_INSTRUCTION]) - first);
}

/* Code that is freed, as a module's is once it has run, leaves its address to other code. */
static struct script_position position_of(const struct python *python, struct memory *memory,
                                          uint64_t frame)
{
    const uint16_t *at = python->at;
    const uint64_t tag_bits = 3;
    uint64_t code = memory_word(memory, frame + at[FRAME_CODE]) & ~tag_bits;
    memory->has_failed |= memory_word(memory, code + at[OBJECT_TYPE]) != python->code_type;
    int64_t offset = instruction_offset(python, memory, frame, code);
    uint64_t texts = memory_word(memory, code + at[CODE_NAME]) * 31 +
                     memory_word(memory, code + at[CODE_FILE]) * 1021 +
                     memory_word(memory, code + at[CODE_LINES]);
    uint64_t line = memory_number(memory, code + at[CODE_FIRST_LINE], sizeof(int32_t));
    uint64_t identity = hash_mix(hash_mix(texts) + code) + (line << 32) + (uint64_t)offset;
    return (struct script_position){hash_mix(identity), code, offset};
}

size_t python_stack(const struct python *python, struct memory *memory, uint64_t thread,
                    struct script_position *positions, size_t most)
{
    size_t count = 0;
    unsigned skipped = 0;
    for (uint64_t frame = innermost_frame(python, memory, thread); frame && count < most;
         frame = memory_word(memory, frame + python->at[FRAME_PREVIOUS])) {
        if (python->minor >= 12 &&
            memory_number(memory, frame + python->at[FRAME_OWNER], 1) >= FIRST_OWNER_IN_C)
            memory->has_failed |= ++skipped > MAX_SKIPPED_FRAMES;
        else
            positions[count++] = position_of(python, memory, frame);
    }
    return memory->has_failed ? 0 : count;
}

/* The bytes of an object, which are read a few at a time. */
struct stream {
    struct memory *memory;
    uint64_t address;
    uint64_t left;
    uint8_t buffer[128];
    size_t next;
    size_t filled;
};

static bool has_byte(struct stream *stream)
{
    if (stream->next < stream->filled)
        return true;
    struct memory *memory = stream->memory;
    size_t size = MIN(stream->left, sizeof stream->buffer);
    if (!size || memory->has_failed ||
        (memory->has_failed = !memory->read(memory, stream->address, stream->buffer, size)))
        return false;
    stream->address += size;
    stream->left -= size;
    stream->next = 0;
    stream->filled = size;
    return true;
}

static uint8_t next_byte(struct stream *stream)
{
    return has_byte(stream) ? stream->buffer[stream->next++] : 0;
}

/* In UTF-8. A byte of a file's name that Python could not decode is itself again. */
static size_t encode(uint32_t character, char *into)
{
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *into = (char)character;
        return 1;
    }
    size_t size = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size; --i > 0; character >>= 6)
        into[i] = (char)(0x80 | (character & 0x3f));
    *into = (char)(0xff00 >> size | character);
    return size;
}

/* A text that is too long loses its start, since the end of a path says more. */
static void read_text(const struct python *python, struct memory *memory, uint64_t text, char *into,
                      size_t size)
{
    const uint16_t *at = python->at;
    unsigned shift = python->is_free_threaded && python->minor >= 14 ? 8 : 2;
    uint64_t state = memory_number(memory, text + at[TEXT_STATE], sizeof(uint32_t)) >> shift;
    uint64_t width = state & 7;
    bool is_compact = state & 8;
    bool is_ascii = state & 16;
    uint64_t length = memory_word(memory, text + at[TEXT_LENGTH]);
    memory->has_failed |= !is_compact || (width != 1 && width != 2 && width != 4);
    uint64_t kept = MIN(length, (size - 5) / (is_ascii ? 1 : MIN(width + 1, 4)));
    uint64_t first = text + at[TEXT_ASCII] + (is_ascii ? 0 : python->minor < 12 ? 24 : 16);
    struct stream stream = {
        .memory = memory, .address = first + (length - kept) * width, .left = kept * width};
    char *end = into;
    while (has_byte(&stream) && end + 4 < into + size) {
        uint32_t character = 0;
        for (unsigned i = 0; i < width; i++)
            character |= (uint32_t)next_byte(&stream) << 8 * i;
        end += encode(character, end);
    }
    *end = '\0';
}

/* Each of these three returns how far the instruction's line is from the function's first. The
 * formats are in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
static int lines_before_3_10(struct stream *table, int64_t offset)
{
    int lines = 0;
    while (has_byte(table) && (offset -= next_byte(table)) >= 0)
        lines += (int8_t)next_byte(table);
    return lines;
}

static int lines_in_3_10(struct stream *table, int64_t offset)
{
    const uint8_t no_line = 0x80;
    int lines = 0;
    while (offset >= 0 && has_byte(table)) {
        offset -= next_byte(table);
        uint8_t step = next_byte(table);
        lines += step == no_line ? 0 : (int8_t)step;
    }
    table->memory->has_failed |= offset >= 0;
    return lines;
}

static int next_signed(struct stream *table)
{
    unsigned number = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; (byte & 0x40) && shift < 24; shift += 6)
        number |= ((byte = next_byte(table)) & 0x3fU) << shift;
    return number & 1 ? -(int)(number >> 1) : (int)(number >> 1);
}

/* Only the first byte of an entry has the top bit. */
static int lines_from_3_11(struct stream *table, int64_t offset)
{
    int64_t lines = 0;
    while (offset >= 0 && has_byte(table)) {
        uint8_t byte = next_byte(table);
        int form = byte >> 3 & 15;
        if (!(byte & 0x80))
            continue;
        offset -= INT64_C(2) * ((byte & 7) + 1);
        lines += form == 13 || form == 14   ? next_signed(table)
                 : form == 11 || form == 12 ? form - 10
                                            : 0;
    }
    table->memory->has_failed |= offset >= 0;
    return (int)lines;
}

void python_describe(const struct python *python, struct memory *memory,
                     const struct script_position *position, struct script_line *line)
{
    const uint16_t *at = python->at;
    uint64_t code = position->code;
    read_text(python, memory, memory_word(memory, code + at[CODE_NAME]), line->function,
              sizeof line->function);
    read_text(python, memory, memory_word(memory, code + at[CODE_FILE]), line->file,
              sizeof line->file);
    /* These are the interpreter's own, for an import and from 3.13 on for a call of a class. */
    if (strcmp(line->file, "__init__") == 0 || strstr(line->file, "<frozen importlib._bootstrap")) {
        *line->function = '\0';
        return;
    }
    for (char *noise; (noise = strstr(line->function, "<locals>."));)
        memmove(noise, noise + strlen("<locals>."), strlen(noise + strlen("<locals>")));
    uint64_t bytes = memory_word(memory, code + at[CODE_LINES]);
    uint64_t size = memory_word(memory, bytes + at[BYTES_SIZE]);
    struct stream table = {.memory = memory,
                           .address = bytes + at[BYTES_CONTENT],
                           .left = MIN(size, MAX_LINE_TABLE_BYTES)};
    int lines = python->minor < 10    ? lines_before_3_10(&table, position->offset)
                : python->minor == 10 ? lines_in_3_10(&table, position->offset)
                                      : lines_from_3_11(&table, position->offset);
    line->line = (uint32_t)memory_number(memory, code + at[CODE_FIRST_LINE], sizeof(int32_t)) +
                 (uint32_t)lines;
}
