//! Reads streams by their own schema, with no module: their values, their paths and their differences.
//!
//! A [`Graph`] gives each value as a [`Node`]. `paths` flattens a graph into paths and leaves, which
//! comparisons, snapshots and most output formats build on.
//!
//! Invariant: nothing here touches a live object, and nothing here is `unsafe`.

#![forbid(unsafe_code)]

pub(crate) mod compare;
mod digest;
mod graph;
pub(crate) mod labels;
pub(crate) mod leaf;
pub(crate) mod paths;
mod refine;
mod tree;

pub use crate::format::schema::{Def, Field, Order, Sequence, StoredType};
pub use crate::format::tables::{Location, Parent};
pub use compare::{Difference, diff};
pub(crate) use graph::with_graph;
pub use graph::{Graph, Graphs, Node, Nodes, Target, Value};
pub use leaf::Leaf;
pub use paths::PathValue;
pub use tree::{Part, Position};
