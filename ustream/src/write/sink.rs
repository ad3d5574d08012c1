//! Where a stream's bytes go.

use crate::format::compress::{self, BLOCK_LEN};
use crate::memory::Memory;
use metart_support::file::Replacement;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

/// Takes a stream's bytes in order.
pub trait Sink {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Passes on whatever it has held back.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Follows the last byte of an intact stream.
    fn commit(&mut self) -> io::Result<()> {
        self.flush()
    }

    /// Itself, if graphs can be written straight into it.
    #[inline]
    fn as_memory(&mut self) -> Option<&mut dyn Memory> {
        None
    }

    /// Itself, if it can go back. A large graph is then written in one pass instead of two.
    fn as_draft(&mut self) -> Option<&mut File> {
        None
    }
}

impl<S: Sink + ?Sized> Sink for &mut S {
    #[inline]
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        (**self).append(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        (**self).flush()
    }

    fn commit(&mut self) -> io::Result<()> {
        (**self).commit()
    }

    #[inline]
    fn as_memory(&mut self) -> Option<&mut dyn Memory> {
        (**self).as_memory()
    }

    fn as_draft(&mut self) -> Option<&mut File> {
        (**self).as_draft()
    }
}

impl Sink for Vec<u8> {
    #[inline]
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        Memory::append(self, bytes)
    }

    #[inline]
    fn as_memory(&mut self) -> Option<&mut dyn Memory> {
        Some(self)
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

/// A file, which is replaced only once its stream is whole.
pub struct File(Option<BufWriter<Replacement>>);

impl File {
    pub fn create(path: &std::path::Path) -> metart::Result<File> {
        match Replacement::create(path) {
            Ok(file) => Ok(File(Some(BufWriter::with_capacity(1 << 16, file)))),
            Err(cause) => Err(crate::error::io(format_args!("write {}", path.display()), cause)),
        }
    }

    fn open(&mut self) -> io::Result<&mut BufWriter<Replacement>> {
        self.0.as_mut().ok_or_else(|| io::Error::other("the file is closed"))
    }

    /// With every byte so far in it.
    fn draft(&mut self) -> io::Result<&std::fs::File> {
        let file = self.open()?;
        file.flush()?;
        file.get_ref().draft().ok_or_else(|| io::ErrorKind::NotSeekable.into())
    }

    pub(super) fn len(&mut self) -> io::Result<u64> {
        self.draft()?.stream_position()
    }

    pub(super) fn overwrite(&mut self, at: u64, bytes: &[u8]) -> io::Result<()> {
        self.draft()?.write_all_at(bytes, at)
    }

    pub(super) fn truncate(&mut self, len: u64) -> io::Result<()> {
        let mut draft = self.draft()?;
        draft.seek(SeekFrom::Start(len))?;
        draft.set_len(len)
    }
}

impl Sink for File {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.open()?.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.open()?.flush()
    }

    fn commit(&mut self) -> io::Result<()> {
        self.0.take().map_or(Ok(()), |file| file.into_inner()?.commit())
    }

    fn as_draft(&mut self) -> Option<&mut File> {
        self.0.as_ref()?.get_ref().draft()?;
        Some(self)
    }
}

/// Compresses what it is given, a block at a time.
pub(super) struct Packer<'a> {
    pub sink: &'a mut dyn Sink,
    pub pending: &'a mut Vec<u8>,
}

impl Packer<'_> {
    fn pack(&mut self) -> io::Result<()> {
        let block = (!self.pending.is_empty()).then(|| compress::pack(self.pending));
        self.pending.clear();
        block.map_or(Ok(()), |block| self.sink.append(&block))
    }
}

impl Sink for Packer<'_> {
    fn append(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(BLOCK_LEN - self.pending.len()));
            self.pending.extend_from_slice(now);
            if self.pending.len() == BLOCK_LEN {
                self.pack()?;
            }
            bytes = later;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pack().and_then(|()| self.sink.flush())
    }

    fn commit(&mut self) -> io::Result<()> {
        self.pack().and_then(|()| self.sink.commit())
    }
}
