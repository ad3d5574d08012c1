//! Takes one graph's bytes to a sink: in place if that is memory, and else through a small buffer.
//!
//! Invariant: until a graph is known to be whole, its bytes reach only a sink that can take them
//! back. One that outgrows the buffer on its way to any other is measured, then written again.

use crate::format::frame::{self, CHECKSUM_LEN, HEADER_LEN, Header, Tag};
use crate::format::tables::RootOnlyTables;
use crate::format::wire::{INLINE, StoredPointer, varint_bytes};
use crate::memory::{BULK_LEN, CHUNK_LEN, Memory, Window, bytes_at, copy, copy_with_checksum};
use crate::write::{File, Sink, write_failed};
use metart::{Error, Result};
use std::io;
use std::ptr::null_mut;

/// The room that an empty sink gets, so that a small stream is one allocation.
const FIRST_LEN: usize = 512;

pub enum Destination<'a> {
    Memory(&'a mut dyn Memory),
    Stream(&'a mut dyn Sink),
}

impl<'a> Destination<'a> {
    #[inline(always)]
    pub fn shortened<'b>(self) -> Destination<'b>
    where
        'a: 'b,
    {
        match self {
            Destination::Memory(memory) => Destination::Memory(memory),
            Destination::Stream(sink) => Destination::Stream(sink),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// The window is the sink's own memory.
    InPlace,
    /// The window is the buffer, as in all the modes below, and nothing has left it.
    Held,
    /// Bytes go on to a file, which had this length before.
    Drafted(u64),
    /// The header is final, and bytes go on to any sink.
    Final,
    /// Bytes are counted and dropped.
    Measuring,
}

/// `unchecked <= next <= end`, which all lie in the window.
pub struct Output<'a> {
    next: *mut u8,
    /// Where the room or the piece ends.
    end: *mut u8,
    /// The address that the payload's first byte would have, were it all in the window.
    origin: usize,
    /// The checksum has got this far.
    unchecked: *mut u8,
    window: Window,
    /// Where in the window the graph begins.
    start: usize,
    mode: Mode,
    /// What the frame's checksum continues, and what it has come to.
    earlier: u32,
    checksum: u32,
    /// The stream's signature comes first.
    needs_signature: bool,
    is_measured: bool,
    failure: Option<Error>,
    destination: Destination<'a>,
    buffer: &'a mut Vec<u8>,
}

impl<'a> Output<'a> {
    #[inline(always)]
    pub fn new(
        destination: Destination<'a>,
        buffer: &'a mut Vec<u8>,
        earlier: u32,
        needs_signature: bool,
    ) -> Self {
        Output {
            next: null_mut(),
            end: null_mut(),
            origin: 0,
            unchecked: null_mut(),
            window: Window { data: null_mut(), len: 0, capacity: 0 },
            start: 0,
            mode: Mode::Measuring,
            earlier,
            checksum: earlier,
            needs_signature,
            is_measured: false,
            failure: None,
            destination,
            buffer,
        }
    }

    /// Begins the frame, or begins it again. With its header, the bytes are final as they come.
    #[inline(always)]
    pub fn begin(&mut self, header: Option<Header>) {
        if self.mode != Mode::Measuring {
            self.take_back();
        }
        let least = if self.needs_signature { FIRST_LEN } else { HEADER_LEN };
        match &mut self.destination {
            Destination::Memory(memory) => match memory.window(least, &mut self.window) {
                true => self.mode = Mode::InPlace,
                false => self.lose(no_memory()),
            },
            Destination::Stream(_) => {
                self.mode = if header.is_some() { Mode::Final } else { Mode::Held };
                self.empty_buffer();
            }
        }
        self.start = self.window.len;
        self.enter(0);
        // SAFETY: each window has room for both.
        unsafe {
            if self.needs_signature {
                self.put(frame::signature(false));
            }
            self.put(header.map_or([0; HEADER_LEN], Header::to_bytes));
        }
        (self.origin, self.unchecked) = (self.next.addr(), self.next);
        (self.checksum, self.is_measured) = (self.earlier, header.is_some());
    }

    /// Leaves the sink as it was before the graph, and only counts from now on.
    #[inline(never)]
    pub fn take_back(&mut self) {
        match (std::mem::replace(&mut self.mode, Mode::Measuring), &mut self.destination) {
            // SAFETY: those bytes were there before.
            (Mode::InPlace, Destination::Memory(memory)) => unsafe { memory.set_len(self.start) },
            (Mode::Drafted(len), _) => {
                let failure = self.draft().and_then(|file| file.truncate(len).err());
                self.failure = self.failure.take().or(failure.map(write_failed));
            }
            _ => {}
        }
        self.empty_buffer();
        self.enter(self.position());
    }

    /// Why the sink may not be as it was, after [`Output::take_back`].
    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }

    #[cold]
    fn lose(&mut self, cause: io::Error) {
        self.failure.get_or_insert_with(|| write_failed(cause));
        self.take_back();
    }

    fn draft(&mut self) -> Option<&mut File> {
        if let Destination::Stream(sink) = &mut self.destination { sink.as_draft() } else { None }
    }

    #[inline]
    fn empty_buffer(&mut self) {
        self.buffer.clear();
        self.buffer.reserve(CHUNK_LEN);
        self.window = Window { data: self.buffer.as_mut_ptr(), len: 0, capacity: CHUNK_LEN };
    }

    /// Goes on after the window's bytes, at this position of the payload.
    #[inline(always)]
    fn enter(&mut self, position: usize) {
        let Window { data, len, capacity } = self.window;
        self.next = data.wrapping_add(len);
        self.end = self.next.wrapping_add(CHUNK_LEN.min(capacity - len));
        (self.origin, self.unchecked) = (self.next.addr().wrapping_sub(position), self.next);
    }

    /// How much of the window is written.
    #[inline(always)]
    fn filled(&self) -> usize {
        self.next.addr() - self.window.data.addr()
    }

    /// How many bytes the payload has so far.
    #[inline(always)]
    pub fn position(&self) -> usize {
        self.next.addr().wrapping_sub(self.origin)
    }

    #[inline(always)]
    fn room(&self) -> usize {
        self.end.addr() - self.next.addr()
    }

    /// # Safety
    /// There is room for them.
    #[inline(always)]
    unsafe fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        let at = self.next;
        // SAFETY: passed on from the caller.
        unsafe {
            self.next = at.add(N);
            at.cast::<[u8; N]>().write(bytes);
        }
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self, bytes: [u8; N]) {
        if self.room() < N {
            self.make_room(N);
        }
        // SAFETY: there is room now.
        unsafe { self.put(bytes) }
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        if self.room() < bytes.len() {
            return self.many_bytes(bytes);
        }
        let at = self.next;
        // SAFETY: there is room.
        unsafe {
            self.next = at.add(bytes.len());
            copy(bytes.as_ptr(), at, bytes.len());
        }
    }

    /// A sequence of `count` values that are stored as they lie.
    #[inline(always)]
    pub fn sequence(&mut self, count: usize, bytes: &[u8]) {
        if count + INLINE >= 0x80 || self.room() <= bytes.len() {
            return self.long_sequence(count, bytes);
        }
        let at = self.next;
        // SAFETY: there is room for a head of one byte too.
        unsafe {
            self.next = at.add(1 + bytes.len());
            at.write((count + INLINE) as u8);
            copy(bytes.as_ptr(), at.add(1), bytes.len());
        }
    }

    #[inline(never)]
    fn long_sequence(&mut self, count: usize, bytes: &[u8]) {
        // Making room could move them.
        if (self.window.data.cast_const()..self.next).contains(&bytes.as_ptr()) {
            return self.lose(io::Error::other("the graph holds the string that it is written to"));
        }
        self.varint(count + INLINE);
        self.bytes(bytes);
    }

    #[inline(always)]
    pub fn varint(&mut self, value: usize) {
        if value < 0x80 { self.array([value as u8]) } else { self.long_varint(value) }
    }

    #[inline(never)]
    fn long_varint(&mut self, value: usize) {
        varint_bytes(value, |byte| self.array([byte]));
    }

    #[inline(always)]
    pub fn null(&mut self) {
        self.array([0]);
    }

    /// A link to `id`, which is not 0.
    #[inline(always)]
    pub fn link(&mut self, id: u32) {
        self.array(StoredPointer { id, is_aliased: false }.to_bytes());
    }

    /// The tables of a graph that is nothing but its root.
    #[inline(always)]
    pub fn root_only_tables(&mut self, (bytes, len): RootOnlyTables) {
        self.array(bytes);
        self.next = self.next.wrapping_sub(bytes.len() - len.min(bytes.len()));
    }

    #[inline(never)]
    fn many_bytes(&mut self, mut bytes: &[u8]) {
        if bytes.len() >= CHUNK_LEN {
            return self.bulk(bytes);
        }
        while !bytes.is_empty() {
            self.make_room(bytes.len());
            let (now, later) = bytes.split_at(bytes.len().min(self.room()));
            self.bytes(now);
            bytes = later;
        }
    }

    fn bulk(&mut self, bytes: &[u8]) {
        // Memory that doubles on the way to a large size would for a while hold it twice.
        let is_large = !self.is_measured && bytes.len() >= BULK_LEN.max(self.position() / 4);
        let needed = self.filled() + bytes.len();
        if let (true, Mode::InPlace, Destination::Memory(memory)) =
            (is_large, self.mode, &self.destination)
            && memory.capacity() < needed
        {
            self.take_back();
        }
        self.make_room(bytes.len());
        if matches!(self.mode, Mode::InPlace | Mode::Held) {
            // SAFETY: these modes make all the room that is asked for.
            self.checksum = unsafe { copy_with_checksum(bytes, self.next, self.checksum) };
            self.next = self.next.wrapping_add(bytes.len());
            (self.unchecked, self.end) = (self.next, self.next);
            return;
        }
        self.origin = self.origin.wrapping_sub(bytes.len());
        for piece in bytes.chunks(CHUNK_LEN) {
            if self.mode != Mode::Measuring {
                self.checksum = frame::checksum(self.checksum, piece);
                self.send(piece).unwrap_or_else(|cause| self.lose(cause));
            }
        }
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.destination {
            Destination::Stream(sink) if self.mode != Mode::Measuring => sink.append(bytes),
            _ => Ok(()),
        }
    }

    /// The checksum of the payload so far.
    #[inline(always)]
    fn checksum(&self) -> u32 {
        // SAFETY: the window is written up to `next`.
        let bytes = unsafe { bytes_at(self.unchecked, self.next.addr() - self.unchecked.addr()) };
        frame::checksum(self.checksum, bytes)
    }

    /// Makes room for `len` bytes if they stay in the window, and otherwise empties the buffer.
    #[inline(never)]
    fn make_room(&mut self, len: usize) {
        if self.mode != Mode::Measuring {
            self.checksum = self.checksum();
        }
        self.move_window(len).unwrap_or_else(|cause| self.lose(cause));
        self.enter(self.position());
    }

    fn move_window(&mut self, len: usize) -> io::Result<()> {
        let filled = self.filled();
        let may_hold = filled + len <= BULK_LEN && self.draft().is_none();
        let memory: &mut dyn Memory = match (self.mode, &mut self.destination) {
            (Mode::InPlace, Destination::Memory(memory)) => *memory,
            (Mode::Held, _) if may_hold => self.buffer,
            (Mode::Held, _) => {
                let len = self.draft().map(File::len).transpose()?;
                self.mode = len.map_or(Mode::Measuring, Mode::Drafted);
                return self.spill();
            }
            _ => return self.spill(),
        };
        // SAFETY: the window is written up to there.
        unsafe { memory.set_len(filled) };
        if memory.window(len, &mut self.window) { Ok(()) } else { Err(no_memory()) }
    }

    fn spill(&mut self) -> io::Result<()> {
        // SAFETY: the window is written up to `next`.
        self.send(unsafe { bytes_at(self.window.data, self.filled()) })?;
        self.empty_buffer();
        Ok(())
    }

    /// The frame's header, once its payload is all there.
    #[inline(always)]
    pub fn header(&self, schema: &[u8]) -> Header {
        let tag = if schema.is_empty() { Tag::Graph } else { Tag::GraphWithSchema };
        Header { tag, value: self.position() }
    }

    /// Ends the frame and adds `schema`. Returns the checksum, or `None` if the graph was only
    /// measured, and must be written again after [`Output::begin`] with this header.
    #[inline(always)]
    pub fn finish(&mut self, header: Header, schema: &[u8]) -> Result<Option<u32>> {
        let checksum = self.checksum();
        self.unchecked = self.next;
        self.array(checksum.to_le_bytes());
        if !schema.is_empty() {
            self.bytes(schema);
        }
        let (at, filled) =
            (self.start + HEADER_LEN * usize::from(self.needs_signature), self.filled());
        if matches!(self.mode, Mode::InPlace | Mode::Held) {
            // SAFETY: the whole graph is still in the window.
            unsafe { self.window.data.add(at).cast::<[u8; HEADER_LEN]>().write(header.to_bytes()) };
        }
        if let (Mode::InPlace, Destination::Memory(memory)) = (self.mode, &mut self.destination) {
            // SAFETY: the window is written up to there.
            unsafe { memory.set_len(filled) };
            return Ok(Some(checksum));
        }
        let is_written = self.finish_buffered(header, at, schema.len()).map_err(write_failed)?;
        self.failure.take().map_or(Ok(is_written.then_some(checksum)), Err)
    }

    /// Returns whether the graph is written. Its header lies `at`.
    #[inline(never)]
    fn finish_buffered(&mut self, header: Header, at: usize, schema: usize) -> io::Result<bool> {
        match (self.mode, &mut self.destination) {
            (Mode::Measuring, Destination::Memory(memory)) if self.failure.is_none() => {
                // With the signature, the header and the stream's end.
                let len = header.value + CHECKSUM_LEN + schema + 3 * HEADER_LEN;
                memory.window(len, &mut self.window).then_some(()).ok_or_else(no_memory)?;
                // SAFETY: those bytes were there before.
                unsafe { memory.set_len(self.window.len) };
                return Ok(false);
            }
            (Mode::Measuring, _) => return Ok(false),
            (Mode::Drafted(start), _) => {
                let patch = |file: &mut File| file.overwrite(start + at as u64, &header.to_bytes());
                self.draft().map_or(Ok(()), patch)?;
            }
            _ => {}
        }
        self.spill().map(|()| true)
    }
}

fn no_memory() -> io::Error {
    io::ErrorKind::OutOfMemory.into()
}
