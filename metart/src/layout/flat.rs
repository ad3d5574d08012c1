//! A layout as a flat list of steps, with its records expanded and adjacent numbers joined.

use super::bytes::is_byte_array;
use super::{HiddenAddress, Layout, LayoutKind, Member, Pointer, Rule};
use crate::bits::BitField;
use crate::heap::WORD;
use crate::model::Scalar;
use crate::standard::Text;

/// More prefetches would only queue behind one another.
const MOST_PREFETCHES: usize = 8;

#[derive(Clone, Copy)]
pub struct FlatStep {
    pub offset: usize,
    pub op: Op,
}

#[derive(Clone, Copy)]
pub enum Op {
    /// So many bytes that are their own value.
    Numbers(usize),
    /// A string that [`Text::is_plain`], with its character.
    PlainText(&'static Layout),
    Text(&'static Text, &'static Layout),
    /// A plain vector of these elements, which are dense.
    DenseVector(&'static Layout),
    /// A plain vector of these pointers.
    Pointers(&'static Layout, &'static Pointer),
    Pointer(&'static Pointer),
    BitField(BitField, Scalar),
    /// So many bytes with no meaning: padding, or a value with nothing in it.
    Zeros(usize),
    /// So many bytes may hide an address. The steps that follow cover them.
    HiddenAddress(usize, HiddenAddress),
    /// Anything else, by its kind.
    Value(&'static Layout),
}

pub struct Flat {
    pub steps: Box<[FlatStep]>,
    /// For each step, the innermost field of a class that it is part of, and that field's offset.
    pub fields: Box<[Option<(&'static Member, usize)>]>,
    /// The offsets of pointers to the memory that its strings and containers own.
    pub content_offsets: Box<[usize]>,
    /// The offsets of its raw and smart pointers.
    pub pointer_offsets: Box<[usize]>,
    /// A value is nothing but numbers, with no padding.
    pub is_dense: bool,
    pub is_plain: bool,
}

impl Layout {
    #[inline(always)]
    pub fn flat(&'static self) -> &'static Flat {
        self.flat.get_or_init(|| {
            let mut flattener = Flattener { steps: Vec::new(), fields: Vec::new(), is_aligned: self.ty.align() >= WORD };
            flattener.add(self, 0, None);
            let Flattener { steps, fields, .. } = flattener;
            let offsets = |pick: fn(&FlatStep) -> Option<usize>| steps.iter().filter_map(pick).take(MOST_PREFETCHES).collect();
            Flat {
                content_offsets: offsets(FlatStep::content),
                pointer_offsets: offsets(FlatStep::pointer),
                is_dense: matches!(steps[..], [FlatStep { op: Op::Numbers(len), .. }] if len == self.size),
                is_plain: self.is_plain(),
                steps: steps.into(),
                fields: fields.into(),
            }
        })
    }

    fn is_dense(&'static self) -> bool {
        self.is_plain() && self.flat().is_dense
    }
}

impl FlatStep {
    fn content(&self) -> Option<usize> {
        let within = match self.op {
            Op::PlainText(_) | Op::DenseVector(_) | Op::Pointers(..) => 0,
            Op::Value(layout) => match layout.kind() {
                LayoutKind::Container(it) => it.container.prefetch_offset(),
                LayoutKind::Bits(bits) if bits.fixed_len().is_none() => 0,
                // Its control block.
                LayoutKind::Shared { .. } => WORD,
                _ => return None,
            },
            Op::Text(text, _) => text.prefetch_offset(),
            _ => return None,
        };
        Some(self.offset + within)
    }

    fn pointer(&self) -> Option<usize> {
        match self.op {
            Op::Pointer(..) => Some(self.offset),
            Op::Value(layout) if matches!(layout.kind(), LayoutKind::Shared { .. }) => {
                Some(self.offset)
            }
            _ => None,
        }
    }
}

type EnclosingField = Option<(&'static Member, usize)>;

struct Flattener {
    steps: Vec<FlatStep>,
    fields: Vec<EnclosingField>,
    /// An address could lie at each multiple of its size.
    is_aligned: bool,
}

impl Flattener {
    fn push(&mut self, offset: usize, op: Op, field: EnclosingField) {
        if let (Some(FlatStep { offset: start, op: Op::Numbers(len) }), Op::Numbers(more)) =
            (self.steps.last_mut(), op)
            && *start + *len == offset
        {
            return *len += more;
        }
        self.steps.push(FlatStep { offset, op });
        self.fields.push(field);
    }

    /// How a value may hide an address, unless a `type` rule says what it really is.
    fn storage(
        &self,
        layout: &Layout,
        offset: usize,
        field: EnclosingField,
    ) -> Option<HiddenAddress> {
        let declared = field.and_then(|it| it.0.field);
        declared.is_none_or(|it| it.rules.ty.is_none()).then_some(())?;
        match layout.kind() {
            LayoutKind::Number(_) if layout.rule == Rule::Address => Some(HiddenAddress::Declared),
            LayoutKind::Bytes(bytes) => bytes.storage,
            LayoutKind::Array { element, .. }
                if is_byte_array(layout) && self.is_aligned && offset.is_multiple_of(WORD) =>
            {
                let is_text = element.ty.scalar() == Some(Scalar::Char);
                Some(if is_text { HiddenAddress::PossibleText } else { HiddenAddress::Possible })
            }
            _ => None,
        }
    }

    fn add(&mut self, layout: &'static Layout, mut offset: usize, field: EnclosingField) {
        if let Some(storage) = self.storage(layout, offset, field) {
            self.push(offset, Op::HiddenAddress(layout.size, storage), field);
        }
        let op = match layout.kind() {
            &(LayoutKind::Number(scalar) | LayoutKind::Duration { count: scalar, .. }) => {
                Op::Numbers(scalar.value_size())
            }
            LayoutKind::Enum(_) => Op::Numbers(layout.size),
            LayoutKind::Bytes(bytes) => {
                let mut done = 0;
                for &(start, end) in bytes.padding.iter().chain([&(layout.size, layout.size)]) {
                    (start > done)
                        .then(|| self.push(offset + done, Op::Numbers(start - done), field));
                    (end > start).then(|| self.push(offset + start, Op::Zeros(end - start), field));
                    done = end;
                }
                return;
            }
            LayoutKind::Array { element, .. } if element.is_dense() => Op::Numbers(layout.size),
            LayoutKind::Record(record) if record.stored().next().is_some() => {
                for member in record.stored() {
                    let offset = offset + member.offset;
                    let field = member.field.map(|_| (member, offset)).or(field);
                    match member.bits.zip(member.layout.ty.storage_scalar()) {
                        Some((bits, scalar)) => {
                            self.push(offset, Op::BitField(bits, scalar), field)
                        }
                        None => self.add(member.layout, offset, field),
                    }
                }
                return;
            }
            LayoutKind::Record(_) | LayoutKind::Lock => Op::Zeros(1),
            LayoutKind::Text { text, character } if text.is_plain() => Op::PlainText(character),
            LayoutKind::Text { text, character } => Op::Text(text, character),
            LayoutKind::Container(it) if it.container.vector().is_some() => match it.element.kind()
            {
                LayoutKind::Pointer(pointer) if it.element.size == WORD => {
                    Op::Pointers(it.element, pointer)
                }
                _ if it.element.is_dense() => Op::DenseVector(it.element),
                _ => Op::Value(layout),
            },
            LayoutKind::Pointer(pointer) => {
                offset += pointer.offset;
                Op::Pointer(pointer)
            }
            _ => Op::Value(layout),
        };
        self.push(offset, op, field);
    }
}
