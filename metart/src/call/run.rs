//! Runs a [`Plan`].

use super::plan::{Returns, Source, Target, in_argument};
use super::{Plan, Shortcut, Step, Temporaries};
use crate::number::read_bits;
use crate::value::Holding;
use crate::{Arg, Result, Value};
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// Calls with up to this many parameters keep their arguments on the stack.
pub(super) const INLINE: usize = 16;

impl Shortcut {
    /// # Safety
    /// As for [`Plan::invoke`], on the plan that has this shortcut.
    #[inline(always)]
    pub(crate) unsafe fn take<'a>(&self, this: &Arg<'a>, args: &[Arg<'a>]) -> Result<Value<'a>> {
        let mut argv = [MaybeUninit::<*mut u8>::uninit(); INLINE];
        argv.iter_mut().zip(args).for_each(|(slot, arg)| _ = slot.write(arg.storage()));
        let this = this.address().wrapping_add(self.this_offset);
        // SAFETY: a slot is filled for each argument, and the plan says that they need no conversion.
        unsafe {
            let argv = std::slice::from_raw_parts(argv.as_ptr().cast(), args.len());
            if self.makes_object {
                let object = self.make(this, argv)?;
                return Ok(Value::owning(self.result.ty, object, Holding::Heap));
            }
            let mut result = MaybeUninit::<u128>::uninit();
            self.entry.call(this, argv, result.as_mut_ptr().cast())?;
            // A read that is wider than the write would wait for it.
            let bits = read_bits(result.as_ptr().cast(), self.result_size);
            Ok(Value::borrowed(Arg::new(self.result, [bits as usize, (bits >> 64) as usize])))
        }
    }

    #[inline(never)]
    unsafe fn make(&self, this: *mut u8, argv: &[*mut u8]) -> Result<*mut u8> {
        // SAFETY: passed on from the caller, and the entry constructs its result.
        unsafe { self.result.ty.new_with(|at| self.entry.call(this, argv, at)) }
    }
}

impl Plan {
    /// Makes the call.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`], and [`crate::Method::select`] gave this plan for these
    /// very arguments.
    #[inline(always)]
    pub unsafe fn invoke<'a>(&self, this: &Arg<'a>, args: &[Arg<'a>]) -> Result<Value<'a>> {
        // SAFETY: passed on from the caller.
        unsafe {
            match &self.shortcut {
                Some(shortcut) => shortcut.take(this, args),
                None => self.run(this, args, None).map(Value::unpacked),
            }
        }
    }

    /// Like [`Plan::invoke`] for any plan. An object that it returns is made in `storage`, if given.
    ///
    /// # Safety
    /// As for [`Plan::invoke`], and `storage` is aligned, unused room for the result.
    #[inline(never)]
    pub(crate) unsafe fn run<'a>(
        &self,
        this: &Arg<'a>,
        args: &[Arg<'a>],
        storage: Option<NonNull<u8>>,
    ) -> Result<Value<'a>> {
        let mut temporaries = Temporaries::default();
        let mut values = SmallVec::<[Arg; INLINE]>::new();
        // SAFETY: the steps were found for arguments of these shapes, and the caller vouches for
        // their values and for the call.
        unsafe {
            let this = Step::run(&self.receiver, *this, &mut temporaries).map_err(|cause| {
                cause.context(format_args!("cannot call `{}`", self.function.signature))
            })?;
            let mut convert = |index: usize, steps: &[Step]| {
                Step::run(steps, args[index], &mut temporaries)
                    .map_err(|cause| in_argument(self.function, index, cause))
            };
            let mut gives = false;
            for source in &self.sources {
                values.push(match source {
                    Source::Argument { index, steps, is_given_away: false } => {
                        convert(*index, steps)?
                    }
                    Source::Constant(payload) => Arg::new(Arg::NULL.shape, *payload),
                    Source::Absent => Arg::VOID,
                    Source::Argument { .. } => {
                        gives = true;
                        Arg::VOID
                    }
                });
            }
            // Last, so that a call that is refused has taken nothing.
            for (source, value) in self.sources.iter().zip(&mut values).take_while(|_| gives) {
                if let Source::Argument { index, steps, is_given_away: true } = source {
                    *value = convert(*index, steps)?;
                }
            }
            let mut result = self.enter(this, &values, storage)?;
            if !temporaries.is_empty() {
                temporaries.leave_to(&mut result);
            }
            Ok(result)
        }
    }

    /// # Safety
    /// `this` and `values` have the types that the function declares.
    #[inline(always)]
    unsafe fn enter<'a>(
        &self,
        this: Arg<'a>,
        values: &[Arg<'a>],
        storage: Option<NonNull<u8>>,
    ) -> Result<Value<'a>> {
        let ty = self.result.ty;
        // SAFETY: passed on from the caller. A native member keeps none of its arguments.
        unsafe {
            let call = |result: *mut u8| match self.target {
                Target::Entry(entry) => {
                    let argv: SmallVec<[_; INLINE]> = values.iter().map(Arg::storage).collect();
                    entry.call(this.address(), &argv, result)
                }
                Target::Native(construct) => {
                    construct(Arg::place(ty, result, false), Arg::detach_all(values)).map(drop)
                }
            };
            match (self.target, self.returns, storage) {
                (Target::Native(method), ..) if self.function.needs_object() => {
                    method(Arg::new(this.shape, this.payload), Arg::detach_all(values))
                }
                (_, Returns::Object, None) => Value::build(ty, call),
                (_, Returns::Object, Some(at)) => {
                    call(at.as_ptr()).map(|()| Value::owning(ty, at.as_ptr(), Holding::InPlace))
                }
                (_, returns, _) => {
                    let mut result = Arg::unknown(self.result);
                    call(result.payload.as_mut_ptr().cast())?;
                    Ok(match returns {
                        Returns::Copied => Value::borrowed(result.loaded()),
                        Returns::Owned if !result.address().is_null() => {
                            let object = result.object()?.most_derived();
                            let mut owned =
                                Value::owning(object.ty(), object.address(), Holding::Heap);
                            owned.arg.shape.is_const = object.is_const();
                            owned
                        }
                        _ => Value::borrowed(result),
                    })
                }
            }
        }
    }
}
