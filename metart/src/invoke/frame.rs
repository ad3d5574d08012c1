//! Fills a call's parameters on the stack, as its [`Outline`] says.

use super::{Filling, INLINE, Outline, Way};
use crate::bits::read_bits;
use crate::model::Scalar;
use crate::{Arg, CallPlan, Form, Number, Permit, Result, Value};
use std::mem::MaybeUninit;

/// Room for a number, a pointer, a string object, or a pointer and the short text after it.
type Cell = MaybeUninit<[u128; 4]>;
const WORD: usize = size_of::<usize>();

struct Frame<'o> {
    outline: &'o Outline,
    /// Bit `i` is set once cell `i` holds a string.
    strings: u32,
    argv: &'o mut [MaybeUninit<*mut u8>; INLINE],
    cells: &'o mut [Cell; INLINE],
}

impl Drop for Frame<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        while let Some(at) = self.strings.checked_ilog2() {
            self.strings ^= 1 << at;
            if let Filling::Argument(_, Way::String(ty, _)) = self.outline.parameters[at as usize] {
                // SAFETY: the cell holds such a string.
                let _ = unsafe { ty.destroy(self.cells[at as usize].as_mut_ptr().cast()) };
            }
        }
    }
}

impl Frame<'_> {
    /// Fills every parameter, unless a way does not cover its value.
    ///
    /// # Safety
    /// The arguments have the shapes that the outline was made for, and their pointers are valid.
    #[inline(always)]
    unsafe fn fill(&mut self, args: &[Arg]) -> Option<()> {
        let parameters = self.outline.parameters.iter().zip(self.cells.iter_mut());
        for (at, ((filling, cell), slot)) in parameters.zip(self.argv.iter_mut()).enumerate() {
            let cell = cell.as_mut_ptr().cast::<u8>();
            slot.write(match filling {
                Filling::Constant(payload) => payload.as_ptr().cast_mut().cast(),
                Filling::Argument(index, way) => {
                    // SAFETY: passed on from the caller.
                    let storage = unsafe { way.apply(args.get(*index)?, cell) }?;
                    self.strings |= u32::from(matches!(way, Way::String(..))) << at;
                    storage
                }
            });
        }
        Some(())
    }
}

impl Way {
    /// The storage of the parameter: in the argument, or in `cell`.
    ///
    /// # Safety
    /// The way was found for an argument of this shape, and `cell` is an unused [`Cell`].
    #[inline(always)]
    unsafe fn apply(&self, arg: &Arg, cell: *mut u8) -> Option<*mut u8> {
        // SAFETY: passed on from the caller. Each arm writes no more than a cell.
        unsafe {
            let put = |pointer: *mut u8| cell.cast::<*mut u8>().write(pointer);
            match *self {
                Way::Object(offset) => return Some(arg.address().wrapping_add(offset)),
                Way::Double | Way::Null => return Some(arg.storage()),
                Way::Address(offset) => put(arg.address().wrapping_add(offset)),
                Way::Pointer(offset) => {
                    let pointer = arg.storage().cast::<*mut u8>().read_unaligned();
                    put(if pointer.is_null() { pointer } else { pointer.wrapping_add(offset) })
                }
                Way::Integer(ref range, to) if arg.ty().scalar() == Some(Scalar::Int) => {
                    let value = i64::from(read_bits(arg.storage(), size_of::<i32>()) as i32);
                    match to {
                        _ if !range.contains(&value) => return None,
                        Scalar::Float => cell.cast::<f32>().write(value as f32),
                        Scalar::Double => cell.cast::<f64>().write(value as f64),
                        _ => cell.cast::<i64>().write(value),
                    }
                }
                _ => self.convert(arg, cell)?,
            }
        }
        Some(cell)
    }

    /// The rarer and the slower part of [`Way::apply`].
    #[inline(never)]
    unsafe fn convert(&self, arg: &Arg, cell: *mut u8) -> Option<()> {
        let c_string = || arg.literal_text().filter(|text| !text.contains(&0));
        let bits = |number: Number, to| match arg.shape().is_literal {
            true => number.to_bits_rounding(to),
            false => number.to_bits(to),
        };
        // SAFETY: as for `apply`.
        unsafe {
            match *self {
                Way::Integer(_, to) | Way::Real(to) => {
                    cell.cast::<u128>().write(bits(arg.number()?, to)?)
                }
                Way::Number(to) if arg.ty() == to => cell.cast::<u128>().write(arg.loaded().bits()),
                Way::Number(to) => cell.cast::<u128>().write(arg.converted_bits(to).ok()?),
                Way::CString => cell.cast::<*mut u8>().write(c_string().map(|_| arg.address())?),
                Way::CopiedCString => {
                    let text = c_string().filter(|it| WORD + it.len() < size_of::<Cell>())?;
                    let copy = cell.add(WORD);
                    copy.copy_from_nonoverlapping(text.as_ptr(), text.len());
                    copy.add(text.len()).write(0);
                    cell.cast::<*mut u8>().write(copy);
                }
                Way::String(ty, string) if ty.size() <= size_of::<Cell>() => {
                    let text = match arg.form() {
                        Form::Text | Form::TerminatedText => arg.literal_text()?,
                        _ => arg.c_string(Permit::new()).ok()?.bytes(),
                    };
                    string.construct(cell, text).ok()?
                }
                _ => return None,
            }
        }
        Some(())
    }
}

impl CallPlan {
    /// Makes the call.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`], and [`crate::Method::select`] gave this plan for these
    /// very arguments.
    #[inline(always)]
    pub unsafe fn invoke<'a>(&self, this: &Arg<'a>, args: &[Arg<'a>]) -> Result<Value<'a>> {
        // SAFETY: passed on from the caller.
        unsafe {
            match self.idle_outline() {
                Some(outline) => outline.pass_as_given(this, args),
                None => self.convert_and_invoke(this, args).map(Value::copy_fields),
            }
        }
    }

    /// Its outline, if no argument needs converting.
    #[inline(always)]
    pub(crate) fn idle_outline(&self) -> Option<&Outline> {
        self.own_outline().filter(|it| it.is_idle)
    }

    /// # Safety
    /// As for [`CallPlan::invoke`].
    #[inline(never)]
    pub(crate) unsafe fn convert_and_invoke<'a>(
        &self,
        this: &Arg<'a>,
        args: &[Arg<'a>],
    ) -> Result<Value<'a>> {
        // SAFETY: passed on from the caller, and a frame that is filled has a slot for each parameter.
        unsafe {
            if let Some(outline) = self.own_outline().filter(|it| !it.result_may_borrow) {
                let (argv, cells) =
                    (&mut [MaybeUninit::uninit(); INLINE], &mut [Cell::uninit(); INLINE]);
                let mut frame = Frame { outline, strings: 0, argv, cells };
                if frame.fill(args).is_some() {
                    let (first, len) = (frame.argv.as_ptr().cast(), outline.parameters.len());
                    return outline.invoke(this.address(), std::slice::from_raw_parts(first, len));
                }
            }
            self.run(Permit::new(), this, args, None)
        }
    }
}

impl Outline {
    /// # Safety
    /// As for [`CallPlan::invoke`], on the plan whose [`CallPlan::idle_outline`] this is.
    #[inline(always)]
    pub(crate) unsafe fn pass_as_given<'a>(
        &self,
        this: &Arg<'a>,
        args: &[Arg<'a>],
    ) -> Result<Value<'a>> {
        let mut argv = [MaybeUninit::<*mut u8>::uninit(); INLINE];
        argv.iter_mut().zip(args).for_each(|(slot, arg)| _ = slot.write(arg.storage()));
        // SAFETY: there is a slot for each argument, and none needs converting.
        unsafe {
            self.invoke(
                this.address(),
                std::slice::from_raw_parts(argv.as_ptr().cast(), args.len()),
            )
        }
    }
}
