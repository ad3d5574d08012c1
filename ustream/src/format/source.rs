//! Splits a stream into graphs.
//!
//! Invariant: it reads no byte past the frame that it was asked for, and its memory grows only as
//! bytes arrive, whatever a header claims.

use super::compress;
use super::frame::{self, CHECKSUM_LEN, HEADER_LEN, Header, Tag};
use crate::error::{damaged, error, io};
use metart::{Error, ErrorKind, Result};
use std::io::Read;

/// Where the bytes come from.
pub enum Input<'a> {
    Memory(&'a [u8]),
    /// It holds streams and nothing else, so whatever follows an end must be another stream.
    Whole(Box<dyn Read + 'a>),
    /// What follows the stream's end is the caller's.
    Borrowed(Box<dyn Read + 'a>),
}

impl<'a> Input<'a> {
    /// The next `len` bytes, or as many as there are.
    #[inline(always)]
    fn read<'b>(&mut self, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        match self {
            Input::Memory(rest) => Ok(rest.split_off(..len.min(rest.len())).unwrap_or_default()),
            Input::Whole(reader) | Input::Borrowed(reader) => read_from(reader, len, buffer),
        }
    }
}

#[inline(never)]
fn read_from<'b>(reader: &mut dyn Read, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
    const FIRST_STEP: usize = 1 << 16;
    let mut filled = 0;
    while filled < len {
        // The buffer keeps its length between frames, so its bytes are zeroed only once.
        if filled == buffer.len() {
            let step = (len - filled).min(filled.clamp(FIRST_STEP, 16 * FIRST_STEP));
            buffer
                .try_reserve(step)
                .map_err(|_| error!(OutOfMemory, "no memory for a graph's bytes"))?;
            buffer.resize(filled + step, 0);
        }
        let end = len.min(buffer.len());
        match reader.read(&mut buffer[filled..end]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(io("read the stream", cause)),
        }
    }
    Ok(&buffer[..filled])
}

#[cold]
fn cut(place: &str) -> Error {
    error!(Truncated, "the stream is cut short {place}: its writer failed or was never closed")
}

/// The block of a compressed stream that is being read.
#[derive(Default)]
struct Unpacker {
    packed: Vec<u8>,
    bytes: Vec<u8>,
    used: usize,
}

impl Unpacker {
    #[inline(never)]
    fn read<'b>(&mut self, input: &mut Input, len: usize, to: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        to.clear();
        while to.len() < len {
            if self.used == self.bytes.len() && !self.refill(input)? {
                break;
            }
            let count = (len - to.len()).min(self.bytes.len() - self.used);
            to.extend_from_slice(&self.bytes[self.used..][..count]);
            self.used += count;
        }
        Ok(to)
    }

    fn refill(&mut self, input: &mut Input) -> Result<bool> {
        let header = match input.read(HEADER_LEN, &mut self.packed)? {
            [] => return Ok(false),
            bytes => Header::from_bytes(bytes.try_into().map_err(|_| cut("inside a block"))?)?,
        };
        if header.tag != Tag::Packed {
            return Err(damaged("a frame is not compressed, unlike its stream"));
        }
        let rest = input.read(header.value + CHECKSUM_LEN, &mut self.packed)?;
        if rest.len() < header.value + CHECKSUM_LEN {
            return Err(cut("inside a block"));
        }
        self.used = 0;
        compress::unpack(frame::unsealed(rest)?, &mut self.bytes).map(|()| true)
    }
}

/// Room for the frames of a stream that is not in memory.
#[derive(Default)]
pub struct Buffers {
    pub graph: Vec<u8>,
    pub schema: Vec<u8>,
}

/// One graph's frames. Neither checksum has been tested.
pub struct Frames<'a> {
    pub payload: &'a [u8],
    pub checksum: u32,
    /// The checksum that this one continues.
    pub earlier: u32,
    /// The schema frame, less its header.
    pub schema: Option<&'a [u8]>,
    /// It begins a stream, so no earlier schema counts.
    pub is_first: bool,
}

#[derive(Clone)]
enum State {
    BeforeSignature,
    BeforeHeader,
    BeforePayload(Header),
    Ended,
    Failed(Error),
}

pub struct Source<'a> {
    input: Input<'a>,
    unpacker: Option<Box<Unpacker>>,
    state: State,
    last_checksum: u32,
    is_first: bool,
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub fn new(input: Input<'a>) -> Source<'a> {
        Source {
            input,
            unpacker: None,
            state: State::BeforeSignature,
            last_checksum: 0,
            is_first: true,
        }
    }

    #[inline(always)]
    fn read<'b>(&mut self, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        match &mut self.unpacker {
            None => self.input.read(len, buffer),
            Some(unpacker) => unpacker.read(&mut self.input, len, buffer),
        }
    }

    #[inline(always)]
    fn read_all<'b>(&mut self, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        Some(self.read(len, buffer)?)
            .filter(|it| it.len() == len)
            .ok_or_else(|| cut("inside a graph"))
    }

    /// Remembers damage, after which nothing more can be read.
    #[cold]
    pub fn fail(&mut self, error: Error) -> Error {
        let is_fatal =
            matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Truncated | ErrorKind::Io);
        if is_fatal { self.abandon(error) } else { error }
    }

    /// Has every later read fail with this error.
    #[cold]
    pub fn abandon(&mut self, error: Error) -> Error {
        self.state = State::Failed(error.clone());
        error
    }

    /// Whether the stream's intact end comes next.
    #[inline(always)]
    pub fn at_end(&mut self, buffers: &mut Buffers) -> Result<bool> {
        self.advance(&mut buffers.schema)
            .map(|header| header.is_none())
            .map_err(|it| self.abandon(it))
    }

    #[inline(always)]
    fn advance(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Header>> {
        loop {
            match self.state {
                State::BeforeSignature => {
                    let bytes = self.read(HEADER_LEN, buffer)?;
                    self.begin(bytes)?;
                }
                State::BeforeHeader => {}
                State::BeforePayload(header) => return Ok(Some(header)),
                State::Ended => return Ok(None),
                State::Failed(ref error) => return Err(error.clone()),
            }
            let header = match self.read(HEADER_LEN, buffer)? {
                [] => return Err(cut("between two graphs")),
                bytes => Header::from_bytes(bytes.try_into().map_err(|_| cut("inside a header"))?)?,
            };
            match header.tag {
                Tag::Graph | Tag::GraphWithSchema => {
                    self.state = State::BeforePayload(header);
                    return Ok(Some(header));
                }
                Tag::End => self.state = self.end(header, buffer)?,
                Tag::Schema | Tag::Packed => return Err(damaged("a frame is out of place")),
            }
        }
    }

    #[inline(always)]
    fn begin(&mut self, bytes: &[u8]) -> Result<State> {
        let signature = bytes.try_into().map_err(|_| match frame::begins_like_a_stream(bytes) {
            true => cut("before its first graph"),
            false => frame::not_a_stream(),
        })?;
        if frame::read_signature(signature)? {
            self.unpacker = Some(Box::default());
        }
        (self.last_checksum, self.is_first) = (0, true);
        Ok(State::BeforeHeader)
    }

    #[inline(never)]
    fn end(&mut self, header: Header, buffer: &mut Vec<u8>) -> Result<State> {
        let has_leftovers = self.unpacker.take().is_some_and(|it| it.used < it.bytes.len());
        if has_leftovers || (header.value != self.last_checksum as usize && !cfg!(fuzzing)) {
            return Err(damaged("its end does not belong to its last graph"));
        }
        if matches!(self.input, Input::Borrowed(_)) {
            return Ok(State::Ended);
        }
        match self.read(HEADER_LEN, buffer)? {
            [] => Ok(State::Ended),
            bytes if frame::begins_like_a_stream(bytes) => self.begin(bytes),
            _ => Err(damaged("other bytes follow its end")),
        }
    }

    /// The next graph, or `None` at the end.
    #[inline(always)]
    pub fn next<'b>(&mut self, buffers: &'b mut Buffers) -> Result<Option<Frames<'b>>>
    where
        'a: 'b,
    {
        self.frames(buffers).map_err(|error| self.abandon(error))
    }

    #[inline(always)]
    fn frames<'b>(&mut self, buffers: &'b mut Buffers) -> Result<Option<Frames<'b>>>
    where
        'a: 'b,
    {
        let Some(header) = self.advance(&mut buffers.schema)? else { return Ok(None) };
        self.state = State::BeforeHeader;
        let rest = self.read_all(header.value + CHECKSUM_LEN, &mut buffers.graph)?;
        let (payload, checksum) = frame::split(rest);
        let mut schema = None;
        if header.tag == Tag::GraphWithSchema {
            let bytes = self.read_all(HEADER_LEN, &mut buffers.schema)?;
            let header = Header::from_bytes(bytes.try_into().unwrap_or_default())?;
            if header.tag != Tag::Schema {
                return Err(damaged("a graph's schema is missing"));
            }
            schema = Some(self.read_all(header.value + CHECKSUM_LEN, &mut buffers.schema)?);
        }
        let earlier = std::mem::replace(&mut self.last_checksum, checksum);
        let is_first = std::mem::take(&mut self.is_first);
        Ok(Some(Frames { payload, checksum, earlier, schema, is_first }))
    }
}
