/* Reads an event file's plain scalars into a column for each tag, and stops at the first record that is anything else.
 *
 * Python then deals with that record, be it damage or a histogram, and calls again. So this may refuse whatever it
 * likes, but what it accepts must mean the same to protobuf: `make fuzz-kernel` checks that, and every memory access.
 */
#define Py_LIMITED_API 0x030B0000 /* With later headers, "y#" and Py_RETURN_NONE would still break on 3.11. */
#include <Python.h>

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GNUC__) && !defined(PORTABLE_CRC)
#include <cpuid.h>
#define CRC_INSTRUCTION
static bool has_crc_instruction;
#endif

#define HEADER_BYTES 12
#define FOOTER_BYTES 4
#define LONGEST_EVENT 1024
#define BUCKETS 1024
#define LARGEST_PAGE 5000 /* In points. The rows of a power of two would compete for one place in the cache. */
#define RECORDS_WITH_THE_GIL 4096 /* Fewer take less time than getting it back may. */

/* ---- Bytes. A span is read through `take`, which never goes past its end. ---- */

typedef struct {
    const uint8_t *at;
    size_t size;
} Span;

static inline bool take(Span *from, size_t size, Span *taken) {
    if (size > from->size) return false;
    *taken = (Span){from->at, size};
    *from = (Span){from->at + size, from->size - size};
    return true;
}

static inline bool take_literal(Span *from, const char *bytes, size_t size) {
    Span taken;
    return size <= from->size && memcmp(from->at, bytes, size) == 0 && take(from, size, &taken);
}

#define SKIP(from, literal) take_literal(from, literal, sizeof(literal) - 1)

static inline uint32_t uint32_at(const uint8_t *at) {
    return (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline uint64_t uint64_at(const uint8_t *at) { return uint32_at(at) | (uint64_t)uint32_at(at + 4) << 32; }

/* ---- Checksums: CRC-32C, eight bytes at a time, by the processor's instruction or else by tables. ---- */

static uint32_t crc_tables[8][256];
static uint32_t crc_after_zeros[8];

static inline uint32_t crc_step(uint32_t crc, uint64_t word) {
#ifdef CRC_INSTRUCTION
    if (has_crc_instruction) {
        uint64_t wide = crc;
        __asm__ volatile("crc32q %1, %0" : "+r"(wide) : "r"(word));
        return (uint32_t)wide;
    }
#endif
    uint32_t next = 0;
    for (int byte = 0; byte < 8; byte++) next ^= crc_tables[7 - byte][(word ^ crc) >> 8 * byte & 0xFF];
    return next;
}

/* Of eight bytes or more. The odd ones go first, as a word that begins with zeros, which a CRC of zero ignores. */
static inline uint32_t masked_crc(Span data) {
    size_t odd = data.size % 8;
    uint32_t crc = crc_step(0, uint64_at(data.at) << (63 - 8 * odd) << 1) ^ crc_after_zeros[odd];
    for (size_t place = odd; place < data.size; place += 8) crc = crc_step(crc, uint64_at(data.at + place));
    crc = ~crc;
    return (crc >> 15 | crc << 17) + 0xA282EAD8;
}

static uint32_t after_zero_byte(uint32_t crc) {
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
    return crc;
}

static void prepare_checksums(void) {
    for (int zeros = 0; zeros < 8; zeros++) {
        crc_after_zeros[zeros] = zeros ? after_zero_byte(crc_after_zeros[zeros - 1]) : 0xFFFFFFFF;
        for (uint32_t byte = 0; byte < 256; byte++)
            crc_tables[zeros][byte] = after_zero_byte(zeros ? crc_tables[zeros - 1][byte] : byte);
    }
#ifdef CRC_INSTRUCTION
    unsigned a, b, features, d;
    has_crc_instruction = __get_cpuid(1, &a, &b, &features, &d) && features & bit_SSE4_2;
#endif
}

static inline bool take_record(Span *from, Span *event) {
    Span header, footer;
    if (!take(from, HEADER_BYTES, &header)) return false;
    uint64_t length = uint64_at(header.at);
    return length >= 8 && length <= LONGEST_EVENT && uint32_at(header.at + 8) == masked_crc((Span){header.at, 8}) &&
           take(from, (size_t)length, event) && take(from, FOOTER_BYTES, &footer) &&
           uint32_at(footer.at) == masked_crc(*event);
}

/* ---- Protobuf, in the one order in which writers put the fields of schema.py. ---- */

#define WALL_TIME "\x09"
#define STEP "\x10"
#define SUMMARY "\x2a"
#define VALUE "\x0a"
#define TAG "\x0a"
#define SIMPLE_VALUE "\x15"
#define EXACT_VALUE "\xa1\x06"
#define TENSOR "\x42"
#define DTYPE_FLOAT "\x08\x01"
#define DTYPE_DOUBLE "\x08\x02"
#define EMPTY_SHAPE "\x12\x00"
#define TENSOR_CONTENT "\x22"
#define FLOAT_VAL "\x2a"
#define DOUBLE_VAL "\x32"
#define METADATA "\x4a"
#define SCALARS_PLUGIN "\x0a\x09\x0a\x07scalars"
#define DISPLAY_NAME "\x12"
#define DESCRIPTION "\x1a"
#define SCALAR_DATA_CLASS "\x20\x01"

typedef struct {
    int64_t step;
    double value, wall_time;
} Point;

static inline bool take_varint(Span *from, int most_bytes, uint64_t *number) {
    Span byte;
    *number = 0;
    for (int shift = 0; shift < 7 * most_bytes && take(from, 1, &byte); shift += 7) {
        *number |= (uint64_t)(*byte.at & 0x7F) << shift;
        if (*byte.at < 0x80) return shift < 63 || *byte.at == 1;
    }
    return false;
}

/* A length, and that many bytes. */
static inline bool take_sized(Span *from, Span *contents) {
    uint64_t size;
    return take_varint(from, 2, &size) && take(from, (size_t)size, contents);
}

/* The same, where nothing may follow. The span becomes the contents. */
static inline bool enter(Span *span) {
    Span rest = *span;
    return take_sized(&rest, span) && rest.size == 0;
}

static inline bool take_float(Span *from, double *number) {
    Span bytes;
    float single;
    if (!take(from, 4, &bytes)) return false;
    uint32_t bits = uint32_at(bytes.at);
    memcpy(&single, &bits, 4);
    *number = single;
    return true;
}

static inline bool take_double(Span *from, double *number) {
    Span bytes;
    if (!take(from, 8, &bytes)) return false;
    uint64_t bits = uint64_at(bytes.at);
    memcpy(number, &bits, 8);
    return true;
}

static inline bool parse_tensor(Span tensor, double *number) {
    bool is_float = SKIP(&tensor, DTYPE_FLOAT);
    if (!is_float && !SKIP(&tensor, DTYPE_DOUBLE)) return false;
    SKIP(&tensor, EMPTY_SHAPE);
    if (!SKIP(&tensor, TENSOR_CONTENT) && !(is_float ? SKIP(&tensor, FLOAT_VAL) : SKIP(&tensor, DOUBLE_VAL)))
        return false;
    if (!enter(&tensor)) return false;
    return (is_float ? take_float(&tensor, number) : take_double(&tensor, number)) && tensor.size == 0;
}

static bool is_scalar_metadata(Span field) {
    Span text;
    if (!(SKIP(&field, METADATA) && enter(&field) && SKIP(&field, SCALARS_PLUGIN))) return false;
    if (SKIP(&field, DISPLAY_NAME) && !take_sized(&field, &text)) return false;
    if (SKIP(&field, DESCRIPTION) && !take_sized(&field, &text)) return false;
    SKIP(&field, SCALAR_DATA_CLASS);
    return field.size == 0;
}

static inline bool parse_event(Span event, Span *tag, Point *point) {
    uint64_t step = 0;
    Span tensor;
    if (!(SKIP(&event, WALL_TIME) && take_double(&event, &point->wall_time)) || isnan(point->wall_time)) return false;
    if (SKIP(&event, STEP) && !take_varint(&event, 10, &step)) return false;
    point->step = (int64_t)step;
    if (!(SKIP(&event, SUMMARY) && enter(&event) && SKIP(&event, VALUE) && enter(&event))) return false;
    if (!(SKIP(&event, TAG) && take_sized(&event, tag))) return false;
    if (SKIP(&event, SIMPLE_VALUE))
        return take_float(&event, &point->value) &&
               (!SKIP(&event, EXACT_VALUE) || take_double(&event, &point->value)) && event.size == 0;
    return SKIP(&event, TENSOR) && take_sized(&event, &tensor) && parse_tensor(tensor, &point->value) &&
           (event.size == 0 || is_scalar_metadata(event));
}

/* ---- Columns ---- */

/* A column grows by another page, so that no point is moved before `copy_into`. */
typedef struct Page {
    struct Page *earlier;
    size_t capacity;
    char cells[]; /* Eight bytes each: all the steps, then the values, then the wall times. */
} Page;

typedef struct Column {
    struct Column *next, *next_in_bucket;
    struct Column *likely_next; /* That of the record which followed last time. It spares most look-ups. */
    Page *page;                 /* The latest, which has `room` left. The earlier ones are full. */
    size_t count, room, tag_size;
    uint8_t tag[];
} Column;

typedef struct {
    PyObject_HEAD
    Column *first, *last, *latest; /* In the order in which the tags came; and the one added to last. */
    Column *buckets[BUCKETS];
} Columns;

static inline bool has_tag(const Column *column, Span tag) {
    return column->tag_size == tag.size && memcmp(column->tag, tag.at, tag.size) == 0;
}

/* NULL without memory, and for a new tag that is not known to be valid UTF-8. */
static Column *column_of(Columns *self, Span tag, bool is_text) {
    size_t hash = 0, all_bits = 0;
    for (size_t place = 0; place < tag.size; place++) {
        hash = hash * 33 + tag.at[place];
        all_bits |= tag.at[place];
    }
    Column **bucket = &self->buckets[hash % BUCKETS], *column;
    for (column = *bucket; column; column = column->next_in_bucket)
        if (has_tag(column, tag)) return column;
    if (!is_text && all_bits >= 0x80) return NULL;
    if (!(column = calloc(1, sizeof(Column) + tag.size))) return NULL;
    memcpy(column->tag, tag.at, column->tag_size = tag.size);
    column->next_in_bucket = *bucket;
    *(self->last ? &self->last->next : &self->first) = column;
    return *bucket = self->last = column;
}

static bool add_page(Column *column) {
    size_t capacity = column->count < LARGEST_PAGE ? column->count + 16 : LARGEST_PAGE;
    Page *page = malloc(sizeof(Page) + 3 * 8 * capacity);
    if (!page) return false;
    page->earlier = column->page;
    page->capacity = column->room = capacity;
    column->page = page;
    return true;
}

static inline bool append(Columns *self, Span tag, bool is_text, Point point) {
    Column *column = self->latest ? self->latest->likely_next : NULL;
    if (!(column && has_tag(column, tag)) && !(column = column_of(self, tag, is_text))) return false;
    if (!column->room && !add_page(column)) return false;
    size_t capacity = column->page->capacity;
    char *cell = column->page->cells + 8 * (capacity - column->room--);
    memcpy(cell, &point.step, 8);
    memcpy(cell + 8 * capacity, &point.value, 8);
    memcpy(cell + 16 * capacity, &point.wall_time, 8);
    column->count++;
    if (self->latest) self->latest->likely_next = column;
    self->latest = column;
    return true;
}

/* ---- Python's side, which columns.py documents. An object is for one thread at a time. ---- */

static PyObject *scan(PyObject *self, PyObject *arguments) {
    Py_buffer chunk;
    Py_ssize_t position;
    double wall_time;
    if (!PyArg_ParseTuple(arguments, "y*nd", &chunk, &position, &wall_time)) return NULL;
    if (position < 0 || position > chunk.len) {
        PyBuffer_Release(&chunk);
        return PyErr_Format(PyExc_ValueError, "%zd is outside the chunk", position);
    }
    Span rest = {(const uint8_t *)chunk.buf + position, (size_t)(chunk.len - position)}, event, tag;
    Point point;
    PyThreadState *thread = NULL;
    size_t count = 0;
    while (take_record(&rest, &event) && parse_event(event, &tag, &point)) {
        if (!append((Columns *)self, tag, false, point)) break;
        position = chunk.len - (Py_ssize_t)rest.size;
        wall_time = point.wall_time;
        if (++count == RECORDS_WITH_THE_GIL) thread = PyEval_SaveThread();
    }
    if (thread) PyEval_RestoreThread(thread);
    PyBuffer_Release(&chunk);
    return Py_BuildValue("nd", position, wall_time);
}

static PyObject *add(PyObject *self, PyObject *arguments) {
    PyObject *text;
    Py_ssize_t size;
    long long step;
    double value, wall_time;
    if (!PyArg_ParseTuple(arguments, "ULdd", &text, &step, &value, &wall_time)) return NULL;
    const uint8_t *tag = (const uint8_t *)PyUnicode_AsUTF8AndSize(text, &size);
    if (!tag) return NULL;
    if (!append((Columns *)self, (Span){tag, (size_t)size}, true, (Point){step, value, wall_time}))
        return PyErr_NoMemory();
    return Py_NewRef(Py_None);
}

static PyObject *counts(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    PyObject *by_tag = PyDict_New();
    for (Column *column = ((Columns *)self)->first; by_tag && column; column = column->next) {
        PyObject *tag = PyUnicode_FromStringAndSize((const char *)column->tag, (Py_ssize_t)column->tag_size);
        PyObject *count = tag ? PyLong_FromSize_t(column->count) : NULL;
        if (!count || PyDict_SetItem(by_tag, tag, count) < 0) Py_CLEAR(by_tag);
        Py_XDECREF(tag);
        Py_XDECREF(count);
    }
    return by_tag;
}

static PyObject *copy_into(PyObject *self, PyObject *block) {
    Py_buffer buffer;
    size_t total = 0;
    for (Column *column = ((Columns *)self)->first; column; column = column->next) total += column->count;
    if (PyObject_GetBuffer(block, &buffer, PyBUF_WRITABLE) < 0) return NULL;
    bool fits = (size_t)buffer.len == 3 * 8 * total;
    char *out = buffer.buf;
    PyThreadState *thread = total >= RECORDS_WITH_THE_GIL ? PyEval_SaveThread() : NULL;
    for (Column *column = ((Columns *)self)->first; fits && column; column = column->next) {
        size_t start = column->count, room = column->room;
        for (Page *page = column->page; page; page = page->earlier, room = 0) {
            size_t count = page->capacity - room;
            start -= count;
            for (size_t row = 0; row < 3; row++)
                memcpy(out + 8 * (row * total + start), page->cells + 8 * row * page->capacity, 8 * count);
        }
        out += 8 * column->count;
    }
    if (thread) PyEval_RestoreThread(thread);
    PyBuffer_Release(&buffer);
    if (!fits) return PyErr_Format(PyExc_ValueError, "the block is not for %zu points", total);
    return Py_NewRef(Py_None);
}

static void dealloc(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    for (Column *column = ((Columns *)self)->first, *next; column; column = next) {
        next = column->next;
        for (Page *page = column->page, *earlier; page; page = earlier) {
            earlier = page->earlier;
            free(page);
        }
        free(column);
    }
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"scan", scan, METH_VARARGS, NULL},
    {"add", add, METH_VARARGS, NULL},
    {"counts", counts, METH_NOARGS, NULL},
    {"copy_into", copy_into, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
static PyType_Slot slots[] = {{Py_tp_dealloc, (void *)dealloc}, {Py_tp_methods, methods}, {0, NULL}};
static PyType_Spec spec = {"_kernel.Columns", sizeof(Columns), 0, Py_TPFLAGS_DEFAULT, slots};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_kernel", .m_size = -1};

PyMODINIT_FUNC PyInit__kernel(void) {
    prepare_checksums();
    PyObject *module = PyModule_Create(&definition), *type = module ? PyType_FromSpec(&spec) : NULL;
    if (!type || PyModule_AddObjectRef(module, "Columns", type) < 0 || PyModule_AddIntMacro(module, SOURCE_DIGEST) < 0)
        Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
