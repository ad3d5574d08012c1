//! Takes one graph's bytes to a sink, through a small buffer.
//!
//! Invariant: until a graph is known to be whole, its bytes reach only a sink that can take them
//! back. One that outgrows the buffer on its way to any other is measured, then written again.

use super::Sink;
use crate::format::frame::{self, CHECKSUM_LEN, HEADER_LEN, Header};
use crate::format::wire::{Link, MAX_VARINT_LEN};
use crate::memory::copy;
use std::io;

/// Small enough to stay in the cache between its checksum and its copy.
const PIECE_LEN: usize = 1 << 16;
/// The most that is held back from a sink that cannot go back.
const HOLD_LEN: usize = 4 << 20;
/// The most that one call of [`Output::room`] asks for.
const ROOM_LEN: usize = 1 << 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Nothing has left the buffer.
    Fresh,
    /// Bytes go to memory, where the frame's header lies at this offset.
    Tentative(usize),
    /// The header is final, and bytes go on to any sink.
    Final,
    /// Bytes are counted and dropped.
    Measuring,
}

pub struct Output<'a> {
    buffer: Vec<u8>,
    /// How long the buffer may get. It has the capacity for that.
    limit: usize,
    /// Added to the buffer's length, it gives the position in the payload.
    base: usize,
    /// The payload in the buffer begins here.
    start: usize,
    mode: Mode,
    /// What the frame's checksum continues, and what it has come to.
    earlier: u32,
    checksum: u32,
    /// The stream's signature comes first.
    needs_signature: bool,
    failure: Option<io::Error>,
    sink: &'a mut dyn Sink,
}

impl<'a> Output<'a> {
    #[inline(always)]
    pub fn new(
        sink: &'a mut dyn Sink,
        spare: &mut Vec<u8>,
        earlier: u32,
        needs_signature: bool,
    ) -> Self {
        if spare.capacity() < PIECE_LEN {
            *spare = Vec::with_capacity(PIECE_LEN);
        }
        let buffer = std::mem::take(spare);
        let (mode, checksum) = (Mode::Fresh, earlier);
        Output {
            buffer,
            limit: 0,
            base: 0,
            start: 0,
            mode,
            earlier,
            checksum,
            needs_signature,
            failure: None,
            sink,
        }
    }

    #[inline(always)]
    pub fn give_back(self, spare: &mut Vec<u8>) {
        *spare = self.buffer;
    }

    /// Begins the frame, or begins it again. With its header, the bytes are final as they come.
    #[inline(always)]
    pub fn begin(&mut self, header: Option<Header>) {
        self.take_back();
        self.buffer.clear();
        if self.needs_signature {
            self.buffer.extend_from_slice(&frame::signature(false));
        }
        self.buffer.extend_from_slice(&header.map_or([0; HEADER_LEN], Header::to_bytes));
        self.mode = if header.is_some() { Mode::Final } else { Mode::Fresh };
        (self.start, self.limit, self.checksum) = (self.buffer.len(), PIECE_LEN, self.earlier);
        self.base = self.start.wrapping_neg();
    }

    /// Leaves the sink as it was before the graph.
    #[inline]
    pub fn take_back(&mut self) {
        if let Mode::Tentative(header) = self.mode
            && let Some(memory) = self.sink.as_memory()
        {
            memory.truncate(header - HEADER_LEN * usize::from(self.needs_signature));
            self.mode = Mode::Measuring;
        }
    }

    /// How many bytes the payload has so far.
    #[inline(always)]
    pub fn position(&self) -> usize {
        self.base.wrapping_add(self.buffer.len())
    }

    /// Room for `len` more bytes, at most [`ROOM_LEN`].
    #[inline(always)]
    fn room(&mut self, len: usize) -> *mut u8 {
        if self.buffer.len() + len > self.limit {
            self.make_room();
        }
        self.buffer.as_mut_ptr().wrapping_add(self.buffer.len())
    }

    /// # Safety
    /// That much of the room has been written.
    #[inline(always)]
    unsafe fn advance(&mut self, len: usize) {
        // SAFETY: passed on from the caller.
        unsafe { self.buffer.set_len(self.buffer.len() + len) }
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self, bytes: [u8; N]) {
        // SAFETY: the room takes the bytes.
        unsafe {
            self.room(N).cast::<[u8; N]>().write(bytes);
            self.advance(N);
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        if bytes.len() > ROOM_LEN {
            return self.many_bytes(bytes);
        }
        // SAFETY: the room takes the bytes.
        unsafe {
            copy(bytes.as_ptr(), self.room(bytes.len()), bytes.len());
            self.advance(bytes.len());
        }
    }

    #[inline(always)]
    pub fn varint(&mut self, value: usize) {
        if value < 0x80 { self.array([value as u8]) } else { self.long_varint(value) }
    }

    #[inline(never)]
    fn long_varint(&mut self, value: usize) {
        self.room(MAX_VARINT_LEN);
        crate::format::wire::put_varint(&mut self.buffer, value);
    }

    #[inline(always)]
    pub fn null(&mut self) {
        self.array([0]);
    }

    /// A link to `id`, which is not 0.
    #[inline(always)]
    pub fn link(&mut self, id: u32) {
        self.array(Link { id, is_aliased: false }.to_bytes());
    }

    #[inline(never)]
    fn many_bytes(&mut self, bytes: &[u8]) {
        if bytes.len() < PIECE_LEN {
            return bytes.chunks(ROOM_LEN).for_each(|piece| self.bytes(piece));
        }
        // Memory that doubles on the way to a large size would for a while hold it twice.
        let is_bulk = bytes.len() >= HOLD_LEN.max(self.position() / 4);
        let is_cramped = |memory: &mut dyn super::Memory| memory.spare() < bytes.len() + PIECE_LEN;
        if self.mode != Mode::Final && is_bulk && self.sink.as_memory().is_none_or(is_cramped) {
            self.take_back();
            self.mode = Mode::Measuring;
        }
        if self.may_hold(bytes.len()) {
            return self.buffer.extend_from_slice(bytes);
        }
        self.spill();
        self.base += bytes.len();
        for piece in bytes.chunks(PIECE_LEN) {
            if self.mode != Mode::Measuring {
                self.send(piece);
                self.checksum = frame::checksum(self.checksum, piece);
            }
        }
    }

    /// Whether the buffer is to keep `len` more bytes. If so, it now has room for them.
    fn may_hold(&mut self, len: usize) -> bool {
        let needed = self.buffer.len() + len;
        let may = self.mode == Mode::Fresh && needed <= HOLD_LEN && self.sink.as_memory().is_none();
        if may {
            self.buffer.reserve(len);
            self.limit = self.buffer.capacity().min(HOLD_LEN);
        }
        may
    }

    #[inline(never)]
    fn make_room(&mut self) {
        if !self.may_hold(ROOM_LEN) {
            self.spill();
        }
    }

    /// Empties the buffer.
    fn spill(&mut self) {
        if self.mode == Mode::Fresh {
            let header = self.start - HEADER_LEN;
            let tentative =
                |memory: &mut dyn super::Memory| Mode::Tentative(memory.bytes().len() + header);
            self.mode = self.sink.as_memory().map_or(Mode::Measuring, tentative);
        }
        let mut buffer = std::mem::take(&mut self.buffer);
        if self.mode != Mode::Measuring {
            self.checksum = frame::checksum(self.checksum, &buffer[self.start..]);
            self.send(&buffer);
        }
        (self.base, self.start, self.limit) = (self.base.wrapping_add(buffer.len()), 0, PIECE_LEN);
        buffer.clear();
        self.buffer = buffer;
    }

    #[inline]
    fn send(&mut self, bytes: &[u8]) {
        if let Err(failure) = self.sink.append(bytes) {
            self.take_back();
            (self.failure, self.mode) = (Some(failure), Mode::Measuring);
        }
    }

    /// Ends the frame and adds `schema`. Returns the checksum, or `None` if the graph was only
    /// measured, and must be written again after [`Output::begin`] with this header.
    #[inline(always)]
    pub fn finish(&mut self, header: Header, schema: &[u8]) -> io::Result<Option<u32>> {
        if self.mode != Mode::Measuring {
            let checksum = frame::checksum(self.checksum, &self.buffer[self.start..]);
            match (self.mode, self.start.checked_sub(HEADER_LEN)) {
                (Mode::Fresh, Some(at)) => {
                    self.buffer[at..][..HEADER_LEN].copy_from_slice(&header.to_bytes())
                }
                (Mode::Tentative(at), _) => {
                    if let Some(memory) = self.sink.as_memory() {
                        memory.bytes()[at..][..HEADER_LEN].copy_from_slice(&header.to_bytes());
                    }
                }
                _ => {}
            }
            self.buffer.extend_from_slice(&checksum.to_le_bytes());
            if !schema.is_empty() {
                self.buffer.extend_from_slice(schema);
            }
            return self
                .sink
                .append(&self.buffer)
                .inspect_err(|_| self.take_back())
                .map(|()| Some(checksum));
        }
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        // The signature, the header and the stream's end.
        let total = header.value + CHECKSUM_LEN + schema.len() + 3 * HEADER_LEN;
        self.sink.as_memory().map_or(Ok(()), |memory| memory.reserve(total)).map(|()| None)
    }
}
