//! Takes one graph's bytes to a sink: in place if that is memory, and otherwise through a buffer.
//!
//! A frame begins with its length, and a graph may be refused after much of it is encoded.
//!
//! Invariant: until a graph is complete, its bytes reach only a sink that can take them back. If they
//! outgrow the buffer on the way to any other sink, the graph is measured first and encoded again.

use crate::error::error;
use crate::format::frame::{self, CHECKSUM_LEN, HEADER_LEN, Header, Tag};
use crate::format::wire::{INLINE, StoredPointer, varint_bytes};
use crate::memory::{BULK_LEN, CHUNK_LEN, Memory, Window, bytes_at, copy, copy_with_checksum};
use crate::write::sink::{Sink, write_failed};
use metart::{Error, Result};
use std::io::{self, ErrorKind::OutOfMemory, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::ptr::null_mut;

/// The capacity that a new stream asks of its memory, so that a small one is one allocation.
const FIRST_CAPACITY: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// The window is the sink's own memory. In every other mode it is the buffer.
    InPlace,
    /// All of the frame so far is in the buffer.
    Buffered,
    /// Each full buffer goes to a seekable file, which had this length before the frame.
    ToFile(u64),
    /// Each full buffer is counted and dropped.
    Measuring,
    /// The frame has been measured, and each full buffer goes to the sink.
    Streaming,
}

/// Invariant: `unsummed <= next <= end` lie in `window`, which is written up to `next`.
pub struct Output<'a> {
    next: *mut u8,
    /// The end of the window, or of the chunk whose checksum is computed while it is in the cache.
    end: *mut u8,
    /// The address that the payload's first byte would have, were it all in the window.
    origin: usize,
    /// The first byte that `checksum` does not cover.
    unsummed: *mut u8,
    window: Window,
    /// The length that the window had before the graph.
    start: usize,
    mode: Mode,
    previous_checksum: u32,
    checksum: u32,
    /// The stream's signature comes before the frame.
    needs_signature: bool,
    /// The frame's header, if an earlier pass has measured it.
    measured: Option<Header>,
    /// Why the sink may no longer be as it was. From then on bytes are only counted.
    pub failure: Option<Error>,
    sink: &'a mut dyn Sink,
    buffer: &'a mut Vec<u8>,
}

impl<'a> Output<'a> {
    #[inline(always)]
    pub fn new(
        sink: &'a mut dyn Sink,
        buffer: &'a mut Vec<u8>,
        previous_checksum: u32,
        needs_signature: bool,
    ) -> Self {
        Output {
            next: null_mut(),
            end: null_mut(),
            origin: 0,
            unsummed: null_mut(),
            window: Window::EMPTY,
            start: 0,
            mode: Mode::Measuring,
            previous_checksum,
            checksum: 0,
            needs_signature,
            measured: None,
            failure: None,
            sink,
            buffer,
        }
    }

    /// Begins the frame, or discards it and begins again.
    #[inline(always)]
    pub fn begin(&mut self) {
        match self.mode {
            Mode::Measuring => {}
            Mode::Streaming => return self.fail(changed()),
            _ => self.roll_back(),
        }
        let capacity = if self.needs_signature { FIRST_CAPACITY } else { HEADER_LEN };
        match self.sink.as_memory().map(|memory| memory.window(capacity, &mut self.window)) {
            Some(true) => self.mode = Mode::InPlace,
            Some(false) => self.fail(write_failed(OutOfMemory.into())),
            None => {
                self.mode = if self.measured.is_some() { Mode::Streaming } else { Mode::Buffered };
                self.empty_buffer();
            }
        }
        self.start = self.window.len;
        self.enter_window(0);
        if self.needs_signature {
            self.array(frame::signature(false));
        }
        self.array(self.measured.map_or([0; HEADER_LEN], Header::to_bytes));
        (self.origin, self.unsummed, self.checksum) =
            (self.next.addr(), self.next, self.previous_checksum);
    }

    /// Leaves the sink as it was before the graph, and only counts bytes from now on.
    #[inline(never)]
    pub fn roll_back(&mut self) {
        let undone =
            match (std::mem::replace(&mut self.mode, Mode::Measuring), self.sink.as_memory()) {
                (Mode::InPlace, Some(memory)) => {
                    // SAFETY: the memory had that many bytes before the graph.
                    unsafe { memory.set_len(self.start) };
                    Ok(())
                }
                (Mode::ToFile(len), _) => self.with_file(|mut file| {
                    file.seek(SeekFrom::Start(len)).and_then(|_| file.set_len(len))
                }),
                _ => Ok(()),
            };
        self.failure = self.failure.take().or(undone.err().map(write_failed));
        self.empty_buffer();
        self.enter_window(self.position());
    }

    #[cold]
    fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
        self.roll_back();
    }

    fn with_file(
        &mut self,
        action: impl FnOnce(&std::fs::File) -> io::Result<()>,
    ) -> io::Result<()> {
        self.sink.seekable_file()?.map_or(Ok(()), action)
    }

    #[inline]
    fn empty_buffer(&mut self) {
        self.buffer.clear();
        self.buffer.reserve(CHUNK_LEN);
        self.window = Window { data: self.buffer.as_mut_ptr(), len: 0, capacity: CHUNK_LEN };
    }

    /// Goes on after the bytes of a new window, which is at this position of the payload.
    #[inline(always)]
    fn enter_window(&mut self, position: usize) {
        let Window { data, len, capacity } = self.window;
        self.next = data.wrapping_add(len);
        self.end = self.next.wrapping_add(CHUNK_LEN.min(capacity - len));
        (self.origin, self.unsummed) = (self.next.addr().wrapping_sub(position), self.next);
    }

    /// How many bytes of the window are written.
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
    fn available(&self) -> usize {
        self.end.addr() - self.next.addr()
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self, bytes: [u8; N]) {
        if self.available() < N {
            self.reserve(N);
        }
        let at = self.next;
        self.next = at.wrapping_add(N);
        // SAFETY: `N` bytes were available, or `reserve` has made them so.
        unsafe { at.cast::<[u8; N]>().write(bytes) }
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        if self.available() < bytes.len() {
            return self.many_bytes(bytes);
        }
        let at = self.next;
        self.next = at.wrapping_add(bytes.len());
        // SAFETY: that many bytes were available.
        unsafe { copy(bytes.as_ptr(), at, bytes.len()) }
    }

    /// A sequence of `count` values that are stored as they lie in memory.
    #[inline(always)]
    pub fn sequence(&mut self, count: usize, bytes: &[u8]) {
        if count + INLINE >= 0x80 || self.available() <= bytes.len() {
            return self.long_sequence(count, bytes);
        }
        let at = self.next;
        self.next = at.wrapping_add(1 + bytes.len());
        // SAFETY: one byte for the head was available too.
        unsafe {
            at.write((count + INLINE) as u8);
            copy(bytes.as_ptr(), at.add(1), bytes.len());
        }
    }

    #[inline(never)]
    fn long_sequence(&mut self, count: usize, bytes: &[u8]) {
        // Growing the window could move them.
        if (self.window.data.cast_const()..self.next).contains(&bytes.as_ptr()) {
            let cause = io::Error::other("the graph holds the string that it is written to");
            return self.fail(write_failed(cause));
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

    /// A pointer to `id`, which is not 0.
    #[inline(always)]
    pub fn id(&mut self, id: u32) {
        self.array(StoredPointer { id, is_aliased: false }.to_bytes());
    }

    #[inline(never)]
    fn many_bytes(&mut self, bytes: &[u8]) {
        // Memory that doubles on the way to a large size would hold it twice for a while. Measuring
        // first lets it be allocated once.
        if self.measured.is_none()
            && bytes.len() >= BULK_LEN.max(self.position() / 4)
            && let needed = self.filled() + bytes.len()
            && self.sink.as_memory().is_some_and(|memory| memory.capacity() < needed)
        {
            self.roll_back();
        }
        self.reserve(bytes.len());
        if bytes.len() <= self.available() {
            return self.bytes(bytes);
        }
        if matches!(self.mode, Mode::InPlace | Mode::Buffered) {
            // SAFETY: in these modes `reserve` makes the window as large as it is asked to.
            self.checksum = unsafe { copy_with_checksum(bytes, self.next, self.checksum) };
            self.next = self.next.wrapping_add(bytes.len());
            return (self.unsummed, self.end) = (self.next, self.next);
        }
        // The buffer is empty, and they bypass it.
        self.origin = self.origin.wrapping_sub(bytes.len());
        for chunk in bytes.chunks(CHUNK_LEN) {
            if self.mode != Mode::Measuring {
                self.checksum = frame::checksum(self.checksum, chunk);
                self.sink.append(chunk).unwrap_or_else(|cause| self.fail(write_failed(cause)));
            }
        }
    }

    /// Brings the checksum up to date.
    #[inline(always)]
    fn update_checksum(&mut self) {
        // SAFETY: the window is written from `unsummed` to `next`.
        let bytes = unsafe { bytes_at(self.unsummed, self.next.addr() - self.unsummed.addr()) };
        (self.checksum, self.unsummed) = (frame::checksum(self.checksum, bytes), self.next);
    }

    /// Grows the window by `len` bytes if the frame stays in it, and otherwise empties the buffer.
    #[inline(never)]
    fn reserve(&mut self, len: usize) {
        if self.mode != Mode::Measuring {
            self.update_checksum();
        }
        self.next_window(len).unwrap_or_else(|cause| self.fail(write_failed(cause)));
        self.enter_window(self.position());
    }

    fn next_window(&mut self, len: usize) -> io::Result<()> {
        let filled = self.filled();
        if self.mode == Mode::Buffered {
            self.mode = match self.sink.seekable_file()? {
                Some(mut file) => Mode::ToFile(file.stream_position()?),
                None if filled + len > BULK_LEN => Mode::Measuring,
                None => Mode::Buffered,
            };
        }
        let memory: &mut dyn Memory = match (self.mode, self.sink.as_memory()) {
            (Mode::InPlace, Some(memory)) => memory,
            (Mode::Buffered, _) => self.buffer,
            _ => return self.flush_buffer(),
        };
        // SAFETY: the window is this memory's, and is written up to `next`.
        unsafe { memory.set_len(filled) };
        if memory.window(len, &mut self.window) { Ok(()) } else { Err(OutOfMemory.into()) }
    }

    fn flush_buffer(&mut self) -> io::Result<()> {
        if self.mode != Mode::Measuring {
            // SAFETY: the window is written up to `next`.
            self.sink.append(unsafe { bytes_at(self.window.data, self.filled()) })?;
        }
        self.empty_buffer();
        Ok(())
    }

    /// Ends the frame and appends the `schema` frame. Returns the checksum, or `None` if the graph was
    /// only measured and must be encoded again.
    #[inline(always)]
    pub fn finish(&mut self, schema: &[u8]) -> Result<Option<u32>> {
        let tag = if schema.is_empty() { Tag::Graph } else { Tag::GraphWithSchema };
        let header = Header { tag, value: self.position() };
        if self.measured.is_some_and(|it| it != header) {
            self.fail(changed());
        }
        self.update_checksum();
        let checksum = self.checksum;
        self.array(checksum.to_le_bytes());
        if !schema.is_empty() {
            self.bytes(schema);
        }
        let (at, filled) =
            (self.start + HEADER_LEN * usize::from(self.needs_signature), self.filled());
        if matches!(self.mode, Mode::InPlace | Mode::Buffered) {
            // SAFETY: in these modes the whole frame is in the window, and `begin` left room at `at`.
            unsafe { self.window.data.add(at).cast::<[u8; HEADER_LEN]>().write(header.to_bytes()) };
        }
        match (self.mode, self.sink.as_memory()) {
            // SAFETY: the window is this memory's, and is written up to `next`.
            (Mode::InPlace, Some(memory)) => unsafe { memory.set_len(filled) },
            _ => self
                .finish_buffer(header, at, schema.len())
                .unwrap_or_else(|it| self.fail(write_failed(it))),
        }
        self.failure.clone().map_or(Ok((self.mode != Mode::Measuring).then_some(checksum)), Err)
    }

    /// The header lies `at` bytes into what this graph has written.
    #[inline(never)]
    fn finish_buffer(&mut self, header: Header, at: usize, schema_len: usize) -> io::Result<()> {
        self.flush_buffer()?;
        match self.mode {
            Mode::ToFile(start) => {
                self.with_file(|file| file.write_all_at(&header.to_bytes(), start + at as u64))
            }
            Mode::Measuring if self.failure.is_none() => {
                self.measured = Some(header);
                // With the signature, the header and the stream's end.
                let len = header.value + CHECKSUM_LEN + schema_len + 3 * HEADER_LEN;
                self.sink.as_memory().map_or(Ok(()), |memory| memory.append(&[], len))
            }
            _ => Ok(()),
        }
    }
}

fn changed() -> Error {
    error!(Io, "the graph changed while it was being written")
}
