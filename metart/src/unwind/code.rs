//! Finds the calls of the C++ runtime in a function's machine code, which tell what its handlers do.
//!
//! On x86-64 it tries each byte as the start of an instruction. A false match would have to lead to
//! the very address of one of a few functions.

use super::image::Image;
use std::ffi::c_void;

#[derive(Clone, Copy, PartialEq)]
pub enum Callee {
    BeginCatch,
    Rethrow,
    Resume,
    Terminate,
    /// `__clang_call_terminate`, which has no symbol in a stripped library.
    ClangTerminate,
}

impl Callee {
    pub fn named(symbol: &[u8]) -> Option<Callee> {
        Some(match symbol {
            b"__cxa_begin_catch" => Callee::BeginCatch,
            b"__cxa_rethrow" => Callee::Rethrow,
            b"_Unwind_Resume" => Callee::Resume,
            b"_ZSt9terminatev" | b"__cxa_call_terminate" => Callee::Terminate,
            b"__clang_call_terminate" => Callee::ClangTerminate,
            _ => return None,
        })
    }
}

enum Branch {
    Call(usize),
    /// Through the pointer at this address.
    #[cfg_attr(target_arch = "aarch64", expect(dead_code))]
    CallSlot(usize),
    Jump(usize),
    ConditionalJump(usize),
}

/// The branch that begins `code`, which lies at `at`.
#[cfg(target_arch = "x86_64")]
fn branch(code: &[u8], at: usize) -> Option<Branch> {
    let target = |opcode: usize| {
        let distance = i32::from_le_bytes(*code.get(opcode..)?.first_chunk()?);
        Some((at + opcode + 4).wrapping_add_signed(distance as isize))
    };
    match code {
        [0xe8, ..] => target(1).map(Branch::Call),
        [0xff, 0x15, ..] => target(2).map(Branch::CallSlot),
        [0xe9, ..] => target(1).map(Branch::Jump),
        [0x0f, 0x80..=0x8f, ..] => target(2).map(Branch::ConditionalJump),
        _ => None,
    }
}

/// The slot through which an entry of the PLT jumps.
#[cfg(target_arch = "x86_64")]
fn plt_slot(code: &[u8], at: usize) -> Option<usize> {
    // Before the jump may come `endbr64`, mold's `mov $n, %r11d`, and `bnd`.
    let rest = code.strip_prefix(&[0xf3, 0x0f, 0x1e, 0xfa]).unwrap_or(code);
    let rest = rest.strip_prefix(&[0x41, 0xbb]).and_then(|it| it.get(4..)).unwrap_or(rest);
    let rest = rest.strip_prefix(&[0xf2]).unwrap_or(rest).strip_prefix(&[0xff, 0x25])?;
    let end = at + code.len() - rest.len() + 4;
    Some(end.wrapping_add_signed(i32::from_le_bytes(*rest.first_chunk()?) as isize))
}

#[cfg(target_arch = "aarch64")]
fn branch(code: &[u8], at: usize) -> Option<Branch> {
    let word = i32::from_le_bytes(*code.first_chunk().filter(|_| at % 4 == 0)?);
    let target = |distance: i32| at.wrapping_add_signed(distance as isize * 4);
    match word as u32 >> 24 {
        0x94..=0x97 => Some(Branch::Call(target(word << 6 >> 6))),
        0x14..=0x17 => Some(Branch::Jump(target(word << 6 >> 6))),
        0x54 => Some(Branch::ConditionalJump(target(word << 8 >> 13))),
        _ => None,
    }
}

#[cfg(target_arch = "aarch64")]
fn plt_slot(code: &[u8], at: usize) -> Option<usize> {
    const BTI: u32 = 0xd503_245f;
    let words = code.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it));
    let mut words = words.zip((at..).step_by(4)).skip_while(|it| it.0 == BTI);
    let ((adrp, at), (ldr, _)) = (words.next()?, words.next()?);
    let pages = ((adrp << 8) as i32 >> 13 << 2) as isize | (adrp >> 29 & 3) as isize;
    (adrp & 0x9f00_001f == 0x9000_0010 && ldr & 0xffc0_03ff == 0xf940_0211)
        .then(|| (at & !0xfff).wrapping_add_signed(pages << 12) + (ldr >> 10 & 0xfff) as usize * 8)
}

/// The code that one entry of the unwind tables covers. GCC gives a function's cold part its own.
#[derive(Clone, Copy, PartialEq)]
pub struct Function {
    start: usize,
    size: usize,
}

unsafe extern "C" {
    fn _Unwind_Find_FDE(address: usize, bases: *mut [usize; 3]) -> *const c_void;
}

impl Function {
    /// Its size is zero unless its entry has the usual encoding.
    pub fn at(address: usize) -> Option<Function> {
        let mut bases = [0; 3];
        // SAFETY: any address may be asked for, and an entry is at least four words of 32 bits.
        let (entry, [_, _, distance, size]) = unsafe {
            let entry = _Unwind_Find_FDE(address, &mut bases);
            (!entry.is_null()).then(|| (entry.addr(), entry.cast::<[i32; 4]>().read_unaligned()))?
        };
        let is_usual = (entry + 8).wrapping_add_signed(distance as isize) == bases[2];
        Some(Function { start: bases[2], size: if is_usual { size as usize } else { 0 } })
    }

    fn branches(self, image: &Image, from: usize) -> impl Iterator<Item = Branch> {
        let code = image.code(from, (self.start + self.size).saturating_sub(from));
        (0..code.len()).filter_map(move |at| branch(&code[at..], from + at))
    }

    /// What it calls, in its own code and in the parts to which that jumps.
    pub fn calls(self, image: &Image) -> Vec<Callee> {
        let mut parts = vec![self];
        for branch in self.branches(image, self.start) {
            if let Branch::Jump(to) | Branch::ConditionalJump(to) = branch
                && !image.code(to, 1).is_empty()
                && let Some(part) = Function::at(to).filter(|it| !parts.contains(it))
            {
                parts.push(part);
            }
        }
        let branches = parts.into_iter().flat_map(|it| it.branches(image, it.start));
        branches.filter_map(|it| callee(image, &it)).collect()
    }

    /// The first of `among` that the code calls after `from`, if it takes no conditional jump.
    pub fn first_call(
        mut self,
        image: &Image,
        mut from: usize,
        among: &[Callee],
    ) -> Option<Callee> {
        const MOST_JUMPS: usize = 32;
        'jumps: for _ in 0..MOST_JUMPS {
            for branch in self.branches(image, from) {
                if let Branch::Jump(to) = branch
                    && !image.code(to, 1).is_empty()
                    && let Some(part) = Function::at(to)
                {
                    (self, from) = (part, to);
                    continue 'jumps;
                } else if let Some(found) = callee(image, &branch).filter(|it| among.contains(it)) {
                    return Some(found);
                }
            }
            break;
        }
        None
    }
}

fn runtime_callee(image: &Image, branch: &Branch) -> Option<Callee> {
    match *branch {
        Branch::CallSlot(slot) => image.callee(slot),
        Branch::Call(to) => image.callee(plt_slot(image.code(to, 16), to).unwrap_or(to)),
        _ => None,
    }
}

fn callee(image: &Image, branch: &Branch) -> Option<Callee> {
    const CLANG_TERMINATE_SIZE: usize = 32;
    runtime_callee(image, branch).or_else(|| {
        let Branch::Call(to) = *branch else { return None };
        image.code(to, 1).first()?;
        let small =
            Function::at(to).filter(|it| it.start == to && it.size <= CLANG_TERMINATE_SIZE)?;
        let calls = small.branches(image, to).filter_map(|it| runtime_callee(image, &it));
        calls.eq([Callee::BeginCatch, Callee::Terminate]).then_some(Callee::ClangTerminate)
    })
}
