//! A Python file as an argument for a `std::istream&` or a `std::ostream&`.

use crate::cpython::PERMIT;
use crate::errors::{OrRaise, raised};
use metart::Type;
use metart::managed::parameters::bare;
use metart::managed::{Channel, Handle, OpenStream};
use metart::model::Request;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use std::io::Read;
use std::rc::Rc;

/// A `metart._files.Channel`.
struct FileChannel(Py<PyAny>);

fn transfer(
    file: &Bound<PyAny>,
    request: Request,
    data: &mut [u8],
    size: isize,
) -> PyResult<isize> {
    let seek = |whence: i32| file.call_method1("seek", (size, whence))?.extract();
    match request {
        Request::Write => file.call_method1("write", (&*data,)).map(|_| size),
        Request::Flush => file.call_method0("flush").map(|_| 0),
        Request::Read => {
            let read = file.call_method1("read", (size,))?.cast_into::<PyBytes>()?;
            Ok(read.as_bytes().read(data)? as isize)
        }
        Request::Unread => file.call_method1("unread", (size,)).map(|_| size),
        Request::SeekFromStart => seek(0),
        Request::SeekFromHere => seek(1),
        Request::SeekFromEnd => seek(2),
    }
}

impl Channel for FileChannel {
    fn transfer(&mut self, request: Request, data: &mut [u8], size: isize) -> Option<isize> {
        Python::try_attach(|py| {
            let outcome = transfer(self.0.bind(py), request, data, size);
            outcome.map_err(|failure| self.0.setattr(py, "failure", failure)).ok()
        })?
    }
}

/// A file that a call is using.
pub struct File<'py> {
    stream: Rc<OpenStream>,
    channel: Bound<'py, PyAny>,
}

impl<'py> File<'py> {
    /// The stream for `value`, if it is a file and one of `types` wants a stream.
    pub fn open(value: &Bound<'py, PyAny>, types: &[Type]) -> PyResult<Option<(Self, Handle)>> {
        let targets =
            types.iter().map(|&it| bare(it)).map(|it| it.pointee().map_or(it, |it| it.ty));
        let streams: Vec<_> = targets.filter(|it| it.protocols().stream.is_some()).collect();
        if streams.is_empty() || !(value.hasattr("read")? || value.hasattr("write")?) {
            return Ok(None);
        }
        let files = value.py().import("metart._files")?;
        let (can_read, can_write): (bool, bool) =
            files.call_method1("abilities", (value,))?.extract()?;
        let suits = |ty: &&Type| {
            (can_read || ty.name().contains("_ostream") || ty.name().ends_with(":ostream"))
                && (can_write || ty.name().contains("istream"))
        };
        let unfit =
            || raised!(Mismatch, "the file was not opened for what a `{}` does", streams[0]);
        let ty = *streams.iter().find(suits).ok_or_else(unfit)?;
        let channel = files.call_method1("Channel", (value,))?;
        let (stream, handle) =
            OpenStream::new(PERMIT, ty, FileChannel(channel.clone().unbind())).or_raise()?;
        Ok(Some((File { stream, channel }, handle)))
    }

    /// Leaves the file where C++ stopped, and raises what it raised during the call.
    pub fn finish(&self) -> PyResult<()> {
        self.stream.unread();
        self.channel.call_method0("finish").map(drop)
    }
}
