//! Tells the code which version of CPython it is built for.

fn main() {
    pyo3_build_config::use_pyo3_cfgs();
}
