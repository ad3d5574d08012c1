//! The streams that no module can load, as rows that open.

use crate::failure::{Failure, Result, count};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;
use ustream::inspect::{Graph, Graphs, Part, Position};

struct Stream {
    name: String,
    bytes: Arc<Vec<u8>>,
    graphs: usize,
}

#[derive(Default)]
pub struct Streams(Vec<Stream>);

/// Asks for some rows under the one with this path. That is a stream's index, a graph's, an entry's
/// id and a route, or as much of those as the row has.
#[derive(Deserialize)]
pub struct Rows {
    path: Vec<usize>,
    start: usize,
    count: usize,
}

#[derive(Serialize)]
pub struct Row {
    name: String,
    r#type: String,
    value: String,
    children: usize,
    path: Vec<usize>,
}

impl Row {
    fn of(stream: usize, graph: usize, Part { name, ty, value, children, position }: Part) -> Row {
        let path =
            [stream, graph, position.entry as usize].into_iter().chain(position.indices).collect();
        Row { name, r#type: ty, value, children, path }
    }
}

impl Stream {
    fn with_graphs<T>(
        &self,
        range: Range<usize>,
        mut each: impl FnMut(usize, &Graph) -> T,
    ) -> Result<Vec<T>> {
        let (mut graphs, mut found) = (Graphs::from_bytes(&self.bytes), Vec::new());
        for number in 0..range.end.min(self.graphs) {
            let graph = graphs.read()?.filter(|_| range.contains(&number));
            found.extend(graph.map(|graph| each(number, &graph)));
        }
        Ok(found)
    }
}

impl Streams {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Fails unless it is whole.
    pub fn add(&mut self, name: &str, bytes: Arc<Vec<u8>>) -> Result<()> {
        let (mut reader, mut graphs) = (Graphs::from_bytes(&bytes), 0);
        while reader.read()?.is_some() {
            graphs += 1;
        }
        drop(reader);
        self.0.push(Stream { name: name.to_owned(), bytes, graphs });
        Ok(())
    }

    pub fn rows(&self, Rows { path, start, count: wanted }: Rows) -> Result<Vec<Row>> {
        let range = start..start.saturating_add(wanted);
        let absent = || Failure::not_found("no stream has such a row");
        let Some((&index, rest)) = path.split_first() else {
            let row = |(index, stream): (usize, &Stream)| Row {
                name: stream.name.clone(),
                r#type: String::new(),
                value: count(stream.graphs, "graph"),
                children: stream.graphs,
                path: vec![index],
            };
            return Ok(self.0.iter().enumerate().skip(start).take(wanted).map(row).collect());
        };
        let stream = self.0.get(index).ok_or_else(absent)?;
        match rest {
            [] => stream.with_graphs(range, |number, graph| Row {
                name: format!("graph {}", number + 1),
                ..Row::of(index, number, graph.root_part())
            }),
            &[number, entry, ref route @ ..] => {
                let position = Position {
                    entry: entry.try_into().map_err(|_| absent())?,
                    indices: route.to_vec(),
                };
                let parts = stream.with_graphs(number..number.saturating_add(1), |_, graph| {
                    graph.parts(&position, range.clone())
                });
                let parts = parts?.pop().flatten().ok_or_else(absent)?;
                Ok(parts.into_iter().map(|part| Row::of(index, number, part)).collect())
            }
            [_] => Err(absent()),
        }
    }
}
