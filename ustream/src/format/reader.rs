//! Splits a stream into the frames of its graphs.
//!
//! Invariant: it reads no byte past the frame that it was asked for, and its memory grows only as
//! bytes arrive, whatever length a header claims.

use super::compress;
use super::frame::{self, CHECKSUM_LEN, HEADER_LEN, Header, Tag};
use crate::error::{damaged, error, io};
use metart::{Error, ErrorKind, Result};
use std::io::{BufReader, Read};
use std::mem::{replace, take};
use std::path::Path;

#[cold]
fn truncated(position: &str) -> Error {
    error!(Truncated, "the stream is cut short {position}: its writer failed or was never closed")
}

#[cold]
#[inline(never)]
fn take_rest<'a>(memory: &mut &'a [u8]) -> &'a [u8] {
    take(memory)
}

/// Reads `len` bytes into `buffer`, or as many as there are.
fn read_up_to<'b>(source: &mut dyn Read, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
    buffer.clear();
    source.take(len as u64).read_to_end(buffer).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::OutOfMemory => error!(OutOfMemory, "no memory for a graph's bytes"),
        _ => io("read the stream", cause),
    })?;
    Ok(buffer)
}

/// Input that must be copied to be read: any but uncompressed bytes in memory.
struct CopiedInput<'a> {
    source: Box<dyn Read + 'a>,
    /// In a compressed stream: the current block, and how many of its bytes have been read.
    block: Option<(Vec<u8>, usize)>,
    compressed: Vec<u8>,
}

impl<'a> CopiedInput<'a> {
    fn new(source: impl Read + 'a) -> Box<Self> {
        Box::new(CopiedInput { source: Box::new(source), block: None, compressed: Vec::new() })
    }

    /// The next `len` uncompressed bytes, or as many as there are.
    #[inline(never)]
    fn read<'b>(&mut self, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        let Some((block, used)) = &mut self.block else {
            return read_up_to(&mut self.source, len, buffer);
        };
        buffer.clear();
        while buffer.len() < len {
            if *used == block.len() {
                let cut = || truncated("inside a block");
                let header = match read_up_to(&mut self.source, HEADER_LEN, &mut self.compressed)? {
                    [] => break,
                    bytes => Header::from_bytes(bytes.try_into().map_err(|_| cut())?)?,
                };
                if header.tag != Tag::Compressed {
                    return Err(damaged("a frame is not compressed, unlike its stream"));
                }
                let len = header.value + CHECKSUM_LEN;
                let rest = read_up_to(&mut self.source, len, &mut self.compressed)?;
                let rest = Some(rest).filter(|it| it.len() == len).ok_or_else(cut)?;
                compress::decompress(frame::checked_payload(rest)?, block)?;
                *used = 0;
            }
            let count = (len - buffer.len()).min(block.len() - *used);
            buffer.extend_from_slice(&block[*used..][..count]);
            *used += count;
        }
        Ok(buffer)
    }
}

/// Holds the frames that cannot be read in place.
#[derive(Default)]
pub struct Buffers {
    pub graph: Vec<u8>,
    pub schema: Vec<u8>,
    header: Vec<u8>,
}

/// One graph's frames. Neither checksum has been verified.
pub struct Frames<'a> {
    pub payload: &'a [u8],
    pub checksum: u32,
    /// The checksum of the previous graph, which this one continues.
    pub previous_checksum: u32,
    /// The schema frame, less its header.
    pub schema: Option<&'a [u8]>,
    /// It begins a stream, so no earlier schema counts.
    pub is_first: bool,
}

#[derive(Clone, Copy)]
enum Expecting {
    Signature,
    Header,
    Payload(Header),
    Nothing,
}

pub struct FrameReader<'a> {
    /// The unread bytes, unless they come through `copied`.
    memory: &'a [u8],
    copied: Option<Box<CopiedInput<'a>>>,
    /// What follows the stream's end is the caller's. Otherwise it must be another stream.
    stops_at_end: bool,
    expecting: Expecting,
    failure: Option<Error>,
    last_checksum: u32,
    is_first: bool,
}

impl<'a> FrameReader<'a> {
    #[inline(always)]
    pub fn from_bytes(memory: &'a [u8]) -> Self {
        FrameReader {
            memory,
            copied: None,
            stops_at_end: false,
            expecting: Expecting::Signature,
            failure: None,
            last_checksum: 0,
            is_first: true,
        }
    }

    pub fn new(source: impl Read + 'a, stops_at_end: bool) -> Self {
        FrameReader {
            copied: Some(CopiedInput::new(source)),
            stops_at_end,
            ..Self::from_bytes(&[])
        }
    }

    pub fn open(path: &Path) -> Result<Self> {
        match std::fs::File::open(path) {
            Ok(file) => Ok(Self::new(BufReader::with_capacity(1 << 16, file), false)),
            Err(cause) => Err(io(format_args!("read {}", path.display()), cause)),
        }
    }

    /// Makes every later read fail with this error.
    #[cold]
    pub fn fail(&mut self, error: Error) -> Error {
        (self.expecting, self.failure) = (Expecting::Nothing, Some(error.clone()));
        error
    }

    /// Like [`FrameReader::fail`], but only for an error that the next graph would not be free of.
    #[cold]
    pub fn fail_if_damaged(&mut self, error: Error) -> Error {
        match error.kind() {
            ErrorKind::Damaged | ErrorKind::Truncated | ErrorKind::Io => self.fail(error),
            _ => error,
        }
    }

    /// Whether the stream's intact end comes next.
    #[inline(always)]
    pub fn at_end(&mut self) -> Result<bool> {
        let header = self.next_graph_header(&mut Vec::new()).map_err(|it| self.fail(it))?;
        Ok(header.is_none())
    }

    /// The next graph, or `None` at the end.
    #[inline(always)]
    pub fn next<'b>(&mut self, buffers: &'b mut Buffers) -> Result<Option<Frames<'b>>>
    where
        'a: 'b,
    {
        self.frames(buffers).map_err(|error| self.fail(error))
    }
}

/// `'b` is how long the bytes that are read stay valid, in the input or in a buffer.
impl<'a: 'b, 'b> FrameReader<'a> {
    /// The next `len` bytes, or as many as there are.
    #[inline(always)]
    fn read(&mut self, len: usize, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        match &mut self.copied {
            None => Ok(self.memory.split_off(..len).unwrap_or_else(|| take_rest(&mut self.memory))),
            Some(input) => input.read(len, buffer),
        }
    }

    /// What follows a header: the payload and its checksum.
    #[inline(always)]
    fn read_frame(&mut self, header: Header, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        let len = header.value + CHECKSUM_LEN;
        let bytes = self.read(len, buffer)?;
        if bytes.len() == len { Ok(bytes) } else { Err(truncated("inside a graph")) }
    }

    #[inline(always)]
    fn frames(&mut self, buffers: &'b mut Buffers) -> Result<Option<Frames<'b>>> {
        let Some(header) = self.next_graph_header(&mut buffers.header)? else { return Ok(None) };
        self.expecting = Expecting::Header;
        let (payload, checksum) = frame::split(self.read_frame(header, &mut buffers.graph)?);
        let mut schema = None;
        if header.tag == Tag::GraphWithSchema {
            let bytes = self.read(HEADER_LEN, &mut buffers.header)?.try_into();
            let header = Header::from_bytes(bytes.map_err(|_| truncated("inside a graph"))?)?;
            if header.tag != Tag::Schema {
                return Err(damaged("a graph's schema is missing"));
            }
            schema = Some(self.read_frame(header, &mut buffers.schema)?);
        }
        let previous_checksum = replace(&mut self.last_checksum, checksum);
        let is_first = take(&mut self.is_first);
        Ok(Some(Frames { payload, checksum, previous_checksum, schema, is_first }))
    }

    /// Reads past signatures and ends of streams. Returns `None` if no graph follows.
    #[inline(always)]
    fn next_graph_header(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Header>> {
        if let Expecting::Signature = self.expecting {
            let signature = self.read(HEADER_LEN, buffer)?;
            self.begin_stream(signature)?;
        }
        while let Expecting::Header = self.expecting {
            let header = match self.read(HEADER_LEN, buffer)? {
                [] => return Err(truncated("between two graphs")),
                bytes => bytes.try_into().map_err(|_| truncated("inside a header"))?,
            };
            let header = Header::from_bytes(header)?;
            if let Tag::Graph | Tag::GraphWithSchema = header.tag {
                self.expecting = Expecting::Payload(header);
                return Ok(Some(header));
            }
            self.end_stream(header, buffer)?;
        }
        match self.expecting {
            Expecting::Payload(header) => Ok(Some(header)),
            _ => self.failure.clone().map_or(Ok(None), Err),
        }
    }

    #[inline(always)]
    fn begin_stream(&mut self, signature: &[u8]) -> Result<()> {
        let signature = signature.try_into().map_err(|_| match signature {
            start if frame::begins_like_a_stream(start) => truncated("before its first graph"),
            _ => frame::not_a_stream(),
        })?;
        if frame::is_compressed(signature)? {
            let input = self.copied.get_or_insert_with(|| CopiedInput::new(self.memory));
            input.block = Some(Default::default());
        }
        (self.expecting, self.last_checksum, self.is_first) = (Expecting::Header, 0, true);
        Ok(())
    }

    /// Checks a stream's end, and begins the next stream if there is one.
    #[inline(never)]
    fn end_stream(&mut self, header: Header, buffer: &mut Vec<u8>) -> Result<()> {
        if header.tag != Tag::End {
            return Err(damaged("a frame is out of place"));
        }
        let block = self.copied.as_mut().and_then(|input| input.block.take());
        let is_right = header.value == self.last_checksum as usize || cfg!(fuzzing);
        if !is_right || block.is_some_and(|(block, used)| used < block.len()) {
            return Err(damaged("its end does not belong to its last graph"));
        }
        self.expecting = Expecting::Nothing;
        match if self.stops_at_end { &[] } else { self.read(HEADER_LEN, buffer)? } {
            [] => Ok(()),
            next if frame::begins_like_a_stream(next) => self.begin_stream(next),
            _ => Err(damaged("other bytes follow its end")),
        }
    }
}
