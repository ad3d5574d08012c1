// The bindings that a nanobind user would write by hand.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include "subject.h"

namespace nb = nanobind;

NB_MODULE(peer, module) {
    nb::class_<Subject>(module, "Subject")
        .def(nb::init<int>())
        .def("add", &Subject::add)
        .def("area", &Subject::area)
        .def("length", &Subject::length)
        .def("set", nb::overload_cast<int>(&Subject::set))
        .def("set", nb::overload_cast<double>(&Subject::set))
        .def_rw("count", &Subject::count);
}
