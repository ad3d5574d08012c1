//! Splits a stream into graphs.
//!
//! Invariant: it reads no byte past the frame that it was asked for, and its memory grows only as
//! bytes arrive, whatever a header claims.

use super::compress;
use super::frame::{self, CHECKSUM_LEN, HEADER_LEN, Header, Tag};
use crate::error::{damaged, error, io};
use metart::{Error, ErrorKind, Result};
use std::io::{BufReader, Read};
use std::mem::take;
use std::path::Path;

/// Where the bytes come from.
pub enum Input<'a> {
    Memory(&'a [u8]),
    /// It holds streams and nothing else, so whatever follows an end must be another stream.
    Whole(Box<dyn Read + 'a>),
    /// What follows the stream's end is the caller's.
    Borrowed(Box<dyn Read + 'a>),
}

impl Input<'static> {
    pub fn open(path: &Path) -> Result<Self> {
        match std::fs::File::open(path) {
            Ok(file) => Ok(Input::Whole(Box::new(BufReader::with_capacity(1 << 16, file)))),
            Err(cause) => Err(io(format_args!("read {}", path.display()), cause)),
        }
    }
}

/// The way to a stream's frames, unless they lie in memory as they are.
#[derive(Default)]
struct Detour<'a> {
    reader: Option<Box<dyn Read + 'a>>,
    is_borrowed: bool,
    unpacker: Option<Unpacker>,
    /// Room for a header.
    word: Vec<u8>,
}

/// The bytes as they are stored.
struct Stored<'s, 'a>(&'s mut &'a [u8], &'s mut Option<Box<dyn Read + 'a>>);

impl<'a> Stored<'_, 'a> {
    /// The next `len` bytes, or as many as there are.
    fn read<'b>(&mut self, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        match self.1 {
            None => Ok(take_from(self.0, len)),
            Some(reader) => read_from(reader, len, buffer),
        }
    }
}

#[inline(always)]
fn take_from<'a>(rest: &mut &'a [u8], len: usize) -> &'a [u8] {
    rest.split_off(..len).unwrap_or_else(|| take(rest))
}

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
fn cut(location: &str) -> Error {
    error!(Truncated, "the stream is cut short {location}: its writer failed or was never closed")
}

#[cold]
fn cut_signature(few: &[u8]) -> Error {
    if frame::begins_like_a_stream(few) {
        cut("before its first graph")
    } else {
        frame::not_a_stream()
    }
}

/// The block of a compressed stream that is being read.
#[derive(Default)]
struct Unpacker {
    packed: Vec<u8>,
    bytes: Vec<u8>,
    used: usize,
}

impl Unpacker {
    fn read<'b>(
        &mut self,
        input: &mut Stored,
        len: usize,
        to: &'b mut Vec<u8>,
    ) -> Result<&'b [u8]> {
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

    fn refill(&mut self, input: &mut Stored) -> Result<bool> {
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    BeforeSignature,
    BeforeHeader,
    BeforePayload,
    /// Or it has failed, if [`FrameReader::failure`] says so.
    Ended,
}

pub struct FrameReader<'a> {
    /// Of an input in memory.
    rest: &'a [u8],
    detour: Option<Box<Detour<'a>>>,
    state: State,
    /// The last one that was read.
    header: Header,
    failure: Option<Error>,
    last_checksum: u32,
    is_first: bool,
}

impl<'a> FrameReader<'a> {
    #[inline(always)]
    pub fn new(input: Input<'a>) -> FrameReader<'a> {
        let detour = |reader, is_borrowed| {
            Some(Box::new(Detour { reader: Some(reader), is_borrowed, ..Detour::default() }))
        };
        let (rest, detour) = match input {
            Input::Memory(bytes) => (bytes, None),
            Input::Whole(reader) => (&[][..], detour(reader, false)),
            Input::Borrowed(reader) => (&[][..], detour(reader, true)),
        };
        FrameReader {
            rest,
            detour,
            state: State::BeforeSignature,
            header: Header { tag: Tag::End, value: 0 },
            failure: None,
            last_checksum: 0,
            is_first: true,
        }
    }

    /// The next `len` bytes, or as many as there are.
    #[inline(always)]
    fn read<'b>(&mut self, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        #[inline(never)]
        fn by_detour<'a: 'b, 'b>(
            detour: &mut Detour<'a>,
            rest: &mut &'a [u8],
            len: usize,
            buffer: &'b mut Vec<u8>,
        ) -> Result<&'b [u8]> {
            let mut stored = Stored(rest, &mut detour.reader);
            match &mut detour.unpacker {
                None => stored.read(len, buffer),
                Some(unpacker) => unpacker.read(&mut stored, len, buffer),
            }
        }
        match &mut self.detour {
            None => Ok(take_from(&mut self.rest, len)),
            Some(detour) => by_detour(detour, &mut self.rest, len, buffer),
        }
    }

    /// A signature or a header, or else the few bytes that are left.
    #[inline(always)]
    fn read_word(&mut self) -> Result<Result<[u8; HEADER_LEN], Vec<u8>>> {
        #[inline(never)]
        fn slowly(source: &mut FrameReader) -> Result<Result<[u8; HEADER_LEN], Vec<u8>>> {
            let mut buffer =
                source.detour.as_mut().map(|it| take(&mut it.word)).unwrap_or_default();
            let bytes = source.read(HEADER_LEN, &mut buffer)?;
            let word = bytes.try_into().map_err(|_| bytes.to_vec());
            source.detour.iter_mut().for_each(|it| it.word = take(&mut buffer));
            Ok(word)
        }
        match self.rest.split_first_chunk() {
            Some((word, rest)) if self.detour.is_none() => {
                self.rest = rest;
                Ok(Ok(*word))
            }
            _ => slowly(self),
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
        (self.state, self.failure) = (State::Ended, Some(error.clone()));
        error
    }

    /// Whether the stream's intact end comes next.
    #[inline(always)]
    pub fn at_end(&mut self) -> Result<bool> {
        let has_graph = self.advance().map_err(|it| self.abandon(it))?;
        if has_graph {
            self.state = State::BeforePayload;
        }
        Ok(!has_graph)
    }

    /// Reads on until `header` is that of a graph. Returns false at the end instead.
    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        if self.state == State::BeforeSignature {
            let signature = self.read_word()?.map_err(|few| cut_signature(&few))?;
            self.state = self.begin(signature)?;
        }
        if self.state == State::BeforeHeader && self.read_header()? {
            return Ok(true);
        }
        self.advance_further()
    }

    /// Returns whether it is a graph's.
    #[inline(always)]
    fn read_header(&mut self) -> Result<bool> {
        let missing = |few: Vec<u8>| {
            cut(if few.is_empty() { "between two graphs" } else { "inside a header" })
        };
        self.header = Header::from_bytes(self.read_word()?.map_err(missing)?)?;
        Ok(matches!(self.header.tag, Tag::Graph | Tag::GraphWithSchema))
    }

    /// Before a header, it has just read one that is no graph's.
    #[inline(never)]
    fn advance_further(&mut self) -> Result<bool> {
        while self.state == State::BeforeHeader {
            self.state = self.end()?;
            if self.state == State::BeforeHeader && self.read_header()? {
                return Ok(true);
            }
        }
        self.failure.clone().map_or(Ok(self.state == State::BeforePayload), Err)
    }

    #[inline(always)]
    fn begin(&mut self, signature: [u8; HEADER_LEN]) -> Result<State> {
        if frame::read_signature(signature)? {
            self.unpack();
        }
        (self.last_checksum, self.is_first) = (0, true);
        Ok(State::BeforeHeader)
    }

    #[cold]
    fn unpack(&mut self) {
        self.detour.get_or_insert_default().unpacker = Some(Unpacker::default());
    }

    fn end(&mut self) -> Result<State> {
        if self.header.tag != Tag::End {
            return Err(damaged("a frame is out of place"));
        }
        let unpacker = self.detour.as_mut().and_then(|detour| detour.unpacker.take());
        let is_linked = self.header.value == self.last_checksum as usize || cfg!(fuzzing);
        if !is_linked || unpacker.is_some_and(|it| it.used < it.bytes.len()) {
            return Err(damaged("its end does not belong to its last graph"));
        }
        if self.detour.as_ref().is_some_and(|detour| detour.is_borrowed) {
            return Ok(State::Ended);
        }
        if self.detour.is_none() && self.rest.is_empty() {
            return Ok(State::Ended);
        }
        match self.read_word()? {
            Err(few) if few.is_empty() => Ok(State::Ended),
            Err(few) if frame::begins_like_a_stream(&few) => Err(cut_signature(&few)),
            Ok(word) if frame::begins_like_a_stream(&word) => self.begin(word),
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
        if !self.advance()? {
            return Ok(None);
        }
        let header = self.header;
        self.state = State::BeforeHeader;
        let rest = self.read_all(header.value + CHECKSUM_LEN, &mut buffers.graph)?;
        let (payload, checksum) = frame::split(rest);
        let mut schema = None;
        if header.tag == Tag::GraphWithSchema {
            let header = Header::from_bytes(self.read_word()?.map_err(|_| cut("inside a graph"))?)?;
            if header.tag != Tag::Schema {
                return Err(damaged("a graph's schema is missing"));
            }
            schema = Some(self.read_all(header.value + CHECKSUM_LEN, &mut buffers.schema)?);
        }
        let earlier = std::mem::replace(&mut self.last_checksum, checksum);
        let is_first = take(&mut self.is_first);
        Ok(Some(Frames { payload, checksum, earlier, schema, is_first }))
    }
}
