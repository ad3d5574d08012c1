// The subject's bindings for nanobind, and a bare vectorcall as the floor.
#include "subject.h"
#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/trampoline.h>

namespace nb = nanobind;

struct PyListener : Listener {
    NB_TRAMPOLINE(Listener);
    int onNumber(int x) override { NB_OVERRIDE(onNumber, x); }
    int onItem(const Item& item) override { NB_OVERRIDE(onItem, item); }
    int untouched(int x) override { NB_OVERRIDE(untouched, x); }
};

// With an object, it is the first argument.
static long vectorcall(nb::handle function, nb::handle object, int count) {
    long sum = 0;
    size_t first = object.is_none();
    while (count--) {
        PyObject* values[] = {object.ptr(), PyLong_FromLong(1)};
        PyObject* result = PyObject_Vectorcall(function.ptr(), values + first, 2 - first, nullptr);
        if (!result) throw nb::python_error();
        sum += PyLong_AsLong(result);
        Py_DECREF(result);
        Py_DECREF(values[1]);
    }
    return sum;
}

NB_MODULE(peer, m) {
    nb::set_leak_warnings(false);
    nb::class_<Item>(m, "Item").def_rw("weight", &Item::weight);
    nb::class_<Listener, PyListener>(m, "Listener").def(nb::init<>()).def("untouched", &Listener::untouched);
    m.def("callNumber", callNumber).def("callItem", callItem).def("callUntouched", callUntouched);
    m.def("callFunction", callFunction);
    m.def("vectorcall", vectorcall, nb::arg(), nb::arg().none(), nb::arg());
}
