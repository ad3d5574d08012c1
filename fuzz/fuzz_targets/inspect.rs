//! Fuzzes the reader that needs no module. Any input must give an error, or graphs that can be
//! listed and compared.

#![no_main]

use ustream::inspect::{Graphs, diff};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut graphs = Graphs::from_bytes(bytes);
    while let Ok(Some(graph)) = graphs.read() {
        graph.leaves(|_, _| {});
        diff(&graph, &graph);
    }
});
