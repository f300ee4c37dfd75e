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
    Py_ssize_t words, k, opened = 0, total = 0;
    Py_buffer queries, distances, rows;
    if (!PyArg_ParseTuple(args, "sO!ny*nw*w*", &kernel, &PyTuple_Type, &listed, &words, &queries, &k, &distances, &rows))
        return NULL;

    Scan *scan = scan_named(kernel);
    Py_ssize_t segment_count = PyTuple_Size(listed);
    Py_buffer *buffers = PyMem_Calloc((size_t)segment_count + 1, sizeof *buffers);
    Segment *segments = PyMem_Calloc((size_t)segment_count + 1, sizeof *segments);
    if (!buffers || !segments) {
        PyErr_NoMemory();
        goto done;
    }
    int fits = scan && words > 0 && words < 1 << 20;
    while (fits && opened < segment_count) {
        Py_ssize_t count;
        long long first_row;
        Py_buffer *blocks = &buffers[opened];
        if (!PyArg_ParseTuple(PyTuple_GetItem(listed, opened), "y*nL", blocks, &count, &first_row)) goto done;
        segments[opened++] = (Segment){blocks->buf, (size_t)count, first_row};
        fits = count >= 0 && count <= blocks->len / (words * 4 * LANES) * LANES;
        total += count;
    }
    Py_ssize_t query_count = fits ? queries.len / (words * 4) : 0;
    if (!fits || k < 0 || k > total || distances.len != query_count * k * 4 || rows.len != query_count * k * 8) {
        PyErr_SetString(PyExc_ValueError, "unknown kernel, or a buffer of the wrong size");
        goto done;
    }

    int failed;
    Py_BEGIN_ALLOW_THREADS
    failed = search(scan, segments, (size_t)segment_count, (size_t)words, queries.buf, (size_t)query_count, (size_t)k,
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
    {"search", py_search, METH_VARARGS, "Write each query's k nearest codes into distances and rows."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_hamming", .m_methods = methods};

PyMODINIT_FUNC PyInit__hamming(void) { return PyModule_Create(&definition); }
