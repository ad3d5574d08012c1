//! Where a stream's bytes go: memory, a file or any `Write`, with or without compression.

use crate::format::compress::{self, BLOCK_LEN};
use crate::memory::Memory;
use metart_support::file::Replacement;
use std::io::{self, BufWriter, Write};

/// Takes a stream's bytes in order.
pub trait Sink {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Passes on whatever it has buffered.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Is called after the last byte of an intact stream.
    fn commit(&mut self) -> io::Result<()> {
        self.flush()
    }

    /// Its memory, if graphs can be written straight into that.
    #[inline]
    fn as_memory(&mut self) -> Option<&mut dyn Memory> {
        None
    }

    /// Its file, with every byte so far in it, if that can be patched and truncated. A large graph is
    /// then written in one pass instead of two.
    fn seekable_file(&mut self) -> io::Result<Option<&std::fs::File>> {
        Ok(None)
    }
}

#[cold]
pub(super) fn write_failed(cause: io::Error) -> metart::Error {
    crate::error::io("write the stream", cause)
}

impl Sink for &mut Vec<u8> {
    #[inline]
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        Memory::append(*self, bytes, 0)
    }

    #[inline]
    fn as_memory(&mut self) -> Option<&mut dyn Memory> {
        Some(*self)
    }
}

/// Any [`Write`]. A small graph is one write to it.
pub struct Io<W>(pub W);

impl<W: Write> Sink for Io<W> {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A file, which is replaced only once its stream is complete.
pub struct File(Option<BufWriter<Replacement>>);

impl File {
    pub fn create(path: &std::path::Path) -> metart::Result<File> {
        match Replacement::create(path) {
            Ok(file) => Ok(File(Some(BufWriter::with_capacity(1 << 16, file)))),
            Err(cause) => Err(crate::error::io(format_args!("write {}", path.display()), cause)),
        }
    }

    fn writer(&mut self) -> io::Result<&mut BufWriter<Replacement>> {
        self.0.as_mut().ok_or_else(|| io::Error::other("the file is closed"))
    }
}

impl Sink for File {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer()?.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer()?.flush()
    }

    fn commit(&mut self) -> io::Result<()> {
        self.0.take().map_or(Ok(()), |file| file.into_inner()?.commit())
    }

    fn seekable_file(&mut self) -> io::Result<Option<&std::fs::File>> {
        self.flush()?;
        Ok(self.writer()?.get_ref().draft())
    }
}

/// A sink whose bytes may be compressed on their way, a block at a time.
pub(super) struct MaybeCompressed<S> {
    pub sink: S,
    /// The bytes that do not fill a block yet. `None` without compression.
    pub block: Option<Vec<u8>>,
}

impl<S: Sink> MaybeCompressed<S> {
    #[inline]
    fn end_block(&mut self) -> io::Result<()> {
        let Some(block) = self.block.as_mut().filter(|it| !it.is_empty()) else { return Ok(()) };
        let frame = compress::compress(block);
        block.clear();
        self.sink.append(&frame)
    }
}

impl<S: Sink> Sink for MaybeCompressed<S> {
    #[inline(always)]
    fn append(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(block) = &mut self.block {
            let Some(part) = bytes.split_off(..BLOCK_LEN - block.len()) else {
                block.extend_from_slice(bytes);
                return Ok(());
            };
            block.extend_from_slice(part);
            self.end_block()?;
        }
        self.sink.append(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.end_block().and_then(|()| self.sink.flush())
    }

    #[inline]
    fn commit(&mut self) -> io::Result<()> {
        self.end_block().and_then(|()| self.sink.commit())
    }

    #[inline]
    fn as_memory(&mut self) -> Option<&mut dyn Memory> {
        if self.block.is_some() { None } else { self.sink.as_memory() }
    }

    fn seekable_file(&mut self) -> io::Result<Option<&std::fs::File>> {
        if self.block.is_some() { Ok(None) } else { self.sink.seekable_file() }
    }
}
