/* The Python face of the search: it checks every buffer's size, then lets go of the GIL. */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <string.h>

#include "scan.h"

static Scan *scan_named(const char *name) {
    Kernel kernels[MOST_KERNELS];
    for (size_t i = available_kernels(kernels); i--;)
        if (!strcmp(kernels[i].name, name)) return kernels[i].scan;
    return NULL;
}

static int is_length(Py_ssize_t bits) { return bits > 0 && bits % 8 == 0 && bits < MOST_BITS; }

static Py_ssize_t block_bytes(Py_ssize_t bits) { return (Py_ssize_t)(planes_for((size_t)bits) * sizeof(Plane)); }

static Py_ssize_t rows_in(const Py_buffer *blocks, Py_ssize_t bits) { return blocks->len / block_bytes(bits) * LANES; }

static PyObject *py_block_bytes(PyObject *module, PyObject *args) {
    Py_ssize_t bits;
    if (!PyArg_ParseTuple(args, "n", &bits)) return NULL;
    if (!is_length(bits)) return PyErr_Format(PyExc_ValueError, "bits must be under %d, not %zd", MOST_BITS, bits);
    return PyLong_FromSsize_t(block_bytes(bits));
}

static PyObject *py_put(PyObject *module, PyObject *args) {
    Py_buffer blocks, codes;
    Py_ssize_t bits, first;
    if (!PyArg_ParseTuple(args, "w*nny*", &blocks, &bits, &first, &codes)) return NULL;
    int fits = is_length(bits) && first >= 0 && codes.len / (bits / 8) <= rows_in(&blocks, bits) - first;
    if (fits) put_codes(blocks.buf, (size_t)bits, (size_t)first, codes.buf, (size_t)(codes.len / (bits / 8)));
    PyBuffer_Release(&blocks);
    PyBuffer_Release(&codes);
    return fits ? Py_BuildValue("") : PyErr_Format(PyExc_ValueError, "a buffer of the wrong size");
}

static PyObject *py_kernels(PyObject *module, PyObject *unused) {
    Kernel kernels[MOST_KERNELS];
    size_t count = available_kernels(kernels);
    PyObject *names = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; names && i < count; i++) {
        PyObject *name = PyUnicode_FromString(kernels[i].name);
        if (!name || PyTuple_SetItem(names, (Py_ssize_t)i, name)) Py_CLEAR(names);
    }
    return names;
}

static PyObject *py_search(PyObject *module, PyObject *args) {
    const char *kernel;
    PyObject *listed, *result = NULL;
    Py_ssize_t bits, k, opened = 0, total = 0;
    Py_buffer queries, distances, rows;
    if (!PyArg_ParseTuple(args, "sO!ny*nw*w*", &kernel, &PyTuple_Type, &listed, &bits, &queries, &k, &distances, &rows))
        return NULL;

    Scan *scan = scan_named(kernel);
    Py_ssize_t segment_count = PyTuple_Size(listed);
    Py_buffer *buffers = PyMem_Calloc((size_t)segment_count + 1, sizeof *buffers);
    Segment *segments = PyMem_Calloc((size_t)segment_count + 1, sizeof *segments);
    if (!buffers || !segments) {
        PyErr_NoMemory();
        goto done;
    }
    int fits = scan && is_length(bits);
    while (fits && opened < segment_count) {
        Py_ssize_t count;
        long long first_row;
        Py_buffer *blocks = &buffers[opened];
        if (!PyArg_ParseTuple(PyTuple_GetItem(listed, opened), "y*nL", blocks, &count, &first_row)) goto done;
        segments[opened++] = (Segment){blocks->buf, (size_t)count, first_row};
        fits = count >= 0 && count <= rows_in(blocks, bits);
        total += count;
    }
    Py_ssize_t query_count = fits ? queries.len / (bits / 8) : 0;
    if (!fits || k < 0 || k > total || distances.len != query_count * k * 4 || rows.len != query_count * k * 8) {
        PyErr_SetString(PyExc_ValueError, "unknown kernel, or a buffer of the wrong size");
        goto done;
    }

    int failed;
    Py_BEGIN_ALLOW_THREADS
    failed = search(scan, segments, (size_t)segment_count, (size_t)bits, queries.buf, (size_t)query_count, (size_t)k,
                    distances.buf, rows.buf);
    Py_END_ALLOW_THREADS
    result = failed ? PyErr_NoMemory() : Py_BuildValue("");

done:
    while (opened--) PyBuffer_Release(&buffers[opened]);
    PyMem_Free(buffers);
    PyMem_Free(segments);
    PyBuffer_Release(&queries);
    PyBuffer_Release(&distances);
    PyBuffer_Release(&rows);
    return result;
}

static PyMethodDef methods[] = {
    {"kernels", py_kernels, METH_NOARGS, "The kernels that this processor can run, fastest first."},
    {"block_bytes", py_block_bytes, METH_VARARGS, "The size of a block of 512 codes of so many bits."},
    {"put", py_put, METH_VARARGS, "Write codes into blocks, from a row on."},
    {"search", py_search, METH_VARARGS, "Write each query's k nearest codes into distances and rows."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_hamming", .m_methods = methods};

PyMODINIT_FUNC PyInit__hamming(void) { return PyModule_Create(&definition); }
