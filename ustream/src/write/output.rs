//! Takes one graph's bytes to a sink: in place if that is memory, and else through a small buffer.
//!
//! Invariant: until a graph is known to be whole, its bytes reach only a sink that can take them
//! back. One that outgrows the buffer on its way to any other is measured, then written again.

use super::Sink;
use crate::format::frame::{self, CHECKSUM_LEN, HEADER_LEN, Header};
use crate::format::wire::{HERE, Link, varint_bytes};
use crate::memory::{BULK_LEN, Memory, PIECE_LEN, Window, bytes_at, copy, copy_with_checksum};
use std::io;
use std::ptr::null_mut;

/// The room that an empty sink gets, so that a small stream is one allocation.
const FIRST_LEN: usize = 512;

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

/// `window <= unchecked <= next <= end`, which all lie in the window of the mode's memory.
pub struct Output<'a> {
    next: *mut u8,
    /// Where the room or the piece ends.
    end: *mut u8,
    /// The address that the payload's first byte would have, were it all in the window.
    origin: usize,
    /// The checksum has got this far.
    unchecked: *mut u8,
    window: *mut u8,
    /// Where in the window the graph begins.
    start: usize,
    mode: Mode,
    /// What the frame's checksum continues, and what it has come to.
    earlier: u32,
    checksum: u32,
    /// The stream's signature comes first.
    needs_signature: bool,
    is_measured: bool,
    failure: Option<io::Error>,
    sink: &'a mut dyn Sink,
    buffer: &'a mut Vec<u8>,
}

impl<'a> Output<'a> {
    #[inline(always)]
    pub fn new(
        sink: &'a mut dyn Sink,
        buffer: &'a mut Vec<u8>,
        earlier: u32,
        needs_signature: bool,
    ) -> Self {
        Output {
            next: null_mut(),
            end: null_mut(),
            origin: 0,
            unchecked: null_mut(),
            window: null_mut(),
            start: 0,
            mode: Mode::Measuring,
            earlier,
            checksum: earlier,
            needs_signature,
            is_measured: false,
            failure: None,
            sink,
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
        let window = match self.sink.as_memory().map(|memory| memory.window(least)) {
            Some(Ok(window)) => {
                self.mode = Mode::InPlace;
                window
            }
            Some(Err(failure)) => self.lose(failure),
            None => {
                self.mode = if header.is_some() { Mode::Final } else { Mode::Held };
                self.empty_buffer()
            }
        };
        self.start = window.len;
        self.enter(window, 0);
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
        match std::mem::replace(&mut self.mode, Mode::Measuring) {
            // SAFETY: those bytes were there before.
            Mode::InPlace => unsafe { self.sink.as_memory().expect(KIND).set_len(self.start) },
            Mode::Drafted(len) => {
                let failure = self.sink.as_draft().expect(KIND).truncate(len).err();
                self.failure = self.failure.take().or(failure);
            }
            _ => {}
        }
        let (position, window) = (self.position(), self.empty_buffer());
        self.enter(window, position);
    }

    /// Why the sink may not be as it was, after [`Output::take_back`].
    pub fn take_failure(&mut self) -> Option<io::Error> {
        self.failure.take()
    }

    #[cold]
    fn lose(&mut self, failure: io::Error) -> Window {
        self.failure.get_or_insert(failure);
        self.take_back();
        self.empty_buffer()
    }

    #[inline]
    fn empty_buffer(&mut self) -> Window {
        self.buffer.clear();
        self.buffer.reserve(PIECE_LEN);
        Window { data: self.buffer.as_mut_ptr(), len: 0, capacity: PIECE_LEN }
    }

    /// Goes on after the window's bytes, at this position of the payload.
    #[inline(always)]
    fn enter(&mut self, Window { data, len, capacity }: Window, position: usize) {
        (self.window, self.next) = (data, data.wrapping_add(len));
        self.end = self.next.wrapping_add(PIECE_LEN.min(capacity - len));
        (self.origin, self.unchecked) = (self.next.addr().wrapping_sub(position), self.next);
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
        if count + HERE >= 0x80 || self.room() <= bytes.len() {
            return self.long_sequence(count, bytes);
        }
        let at = self.next;
        // SAFETY: there is room for a head of one byte too.
        unsafe {
            self.next = at.add(1 + bytes.len());
            at.write((count + HERE) as u8);
            copy(bytes.as_ptr(), at.add(1), bytes.len());
        }
    }

    #[inline(never)]
    fn long_sequence(&mut self, count: usize, bytes: &[u8]) {
        if self.refuses(bytes) {
            return;
        }
        self.varint(count + HERE);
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
        self.array(Link { id, is_aliased: false }.to_bytes());
    }

    /// Fails if the bytes are the sink's own, which making room could move.
    fn refuses(&mut self, bytes: &[u8]) -> bool {
        let is_own = (self.window.cast_const()..self.next).contains(&bytes.as_ptr());
        if is_own {
            self.lose(io::Error::other("the graph holds the string that it is written to"));
        }
        is_own
    }

    #[inline(never)]
    fn many_bytes(&mut self, mut bytes: &[u8]) {
        if bytes.len() >= PIECE_LEN {
            // Memory that doubles on the way to a large size would for a while hold it twice.
            let is_bulk = !self.is_measured && bytes.len() >= BULK_LEN.max(self.position() / 4);
            if is_bulk && self.mode == Mode::InPlace && self.spare() < bytes.len() {
                self.take_back();
            }
            self.make_room(bytes.len());
            match self.mode {
                Mode::InPlace | Mode::Held => {
                    // SAFETY: these modes make all the room that is asked for.
                    self.checksum = unsafe { copy_with_checksum(bytes, self.next, self.checksum) };
                    self.next = self.next.wrapping_add(bytes.len());
                    (self.unchecked, self.end) = (self.next, self.next);
                }
                _ => bytes.chunks(PIECE_LEN).for_each(|piece| self.send_past_buffer(piece)),
            }
            return;
        }
        while !bytes.is_empty() {
            self.make_room(bytes.len());
            let (now, later) = bytes.split_at(bytes.len().min(self.room()));
            self.bytes(now);
            bytes = later;
        }
    }

    /// How many more bytes the sink's memory takes without moving.
    fn spare(&mut self) -> usize {
        self.make_room(0);
        let len = self.next.addr() - self.window.addr();
        let Some(memory) = self.sink.as_memory() else { return 0 };
        // SAFETY: the window is written up to there.
        unsafe { memory.set_len(len) };
        memory.spare()
    }

    fn send_past_buffer(&mut self, piece: &[u8]) {
        self.origin = self.origin.wrapping_sub(piece.len());
        if self.mode != Mode::Measuring {
            self.checksum = frame::checksum(self.checksum, piece);
            self.sink.append(piece).unwrap_or_else(|failure| drop(self.lose(failure)));
        }
    }

    /// Brings the checksum up to date.
    #[inline(always)]
    fn check(&mut self) {
        // SAFETY: the window is written up to `next`.
        let bytes = unsafe { bytes_at(self.unchecked, self.next.addr() - self.unchecked.addr()) };
        (self.checksum, self.unchecked) = (frame::checksum(self.checksum, bytes), self.next);
    }

    /// Makes room for `len` bytes if they stay in the window, and otherwise empties the buffer.
    #[inline(never)]
    fn make_room(&mut self, len: usize) {
        if self.mode != Mode::Measuring {
            self.check();
        }
        let window = self.next_window(len).unwrap_or_else(|failure| self.lose(failure));
        self.enter(window, self.position());
    }

    fn next_window(&mut self, len: usize) -> io::Result<Window> {
        let written = self.next.addr() - self.window.addr();
        let memory: &mut dyn Memory = match self.mode {
            Mode::InPlace => self.sink.as_memory().expect(KIND),
            Mode::Held if written + len <= BULK_LEN && self.sink.as_draft().is_none() => {
                self.buffer
            }
            _ => return self.spill().map(|()| self.empty_buffer()),
        };
        // SAFETY: the window is written up to there.
        unsafe { memory.set_len(written) };
        memory.window(len)
    }

    fn spill(&mut self) -> io::Result<()> {
        if self.mode == Mode::Held {
            let len = self.sink.as_draft().map(|file| file.len()).transpose()?;
            self.mode = len.map_or(Mode::Measuring, Mode::Drafted);
        }
        if self.mode == Mode::Measuring {
            return Ok(());
        }
        // SAFETY: the window is written up to `next`.
        self.sink.append(unsafe { bytes_at(self.window, self.next.addr() - self.window.addr()) })
    }

    /// Ends the frame and adds `schema`. Returns the checksum, or `None` if the graph was only
    /// measured, and must be written again after [`Output::begin`] with this header.
    #[inline(always)]
    pub fn finish(&mut self, header: Header, schema: &[u8]) -> io::Result<Option<u32>> {
        self.check();
        let checksum = self.checksum;
        self.array(checksum.to_le_bytes());
        if !schema.is_empty() {
            self.bytes(schema);
        }
        let at = self.start + HEADER_LEN * usize::from(self.needs_signature);
        if matches!(self.mode, Mode::InPlace | Mode::Held) {
            // SAFETY: the whole graph is still in the window.
            unsafe { self.window.add(at).cast::<[u8; HEADER_LEN]>().write(header.to_bytes()) };
        }
        if self.mode != Mode::InPlace {
            let len = header.value + CHECKSUM_LEN + schema.len();
            return self.finish_buffered(header, at, len).map(|it| it.then_some(checksum));
        }
        let len = self.next.addr() - self.window.addr();
        // SAFETY: the window is written up to there.
        unsafe { self.sink.as_memory().expect(KIND).set_len(len) };
        Ok(Some(checksum))
    }

    /// Returns whether the graph is written. It takes `len` bytes after its header, which lies `at`.
    #[inline(never)]
    fn finish_buffered(&mut self, header: Header, at: usize, len: usize) -> io::Result<bool> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        match self.mode {
            Mode::Measuring => {
                if let Some(memory) = self.sink.as_memory() {
                    // With the signature, the header and the stream's end.
                    let window = memory.window(len + 3 * HEADER_LEN)?;
                    // SAFETY: those bytes were there before.
                    unsafe { memory.set_len(window.len) };
                }
                return Ok(false);
            }
            Mode::Drafted(start) => {
                let file = self.sink.as_draft().expect(KIND);
                file.overwrite(start + at as u64, &header.to_bytes())?;
            }
            _ => self.mode = Mode::Final,
        }
        self.spill().map(|()| true)
    }
}

const KIND: &str = "a sink stays of one kind";
