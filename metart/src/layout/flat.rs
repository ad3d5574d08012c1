//! A layout as a flat list of steps, with its records opened up and adjacent numbers joined.

use super::bytes::is_byte_array;
use super::{Form, Layout, Member, Pointer, Rule, Storage};
use crate::model::Scalar;
use crate::number::BitField;
use crate::standard::Text;

const WORD: usize = size_of::<usize>();
/// More prefetches would only queue behind one another.
const MOST_PREFETCHES: usize = 8;

#[derive(Clone, Copy)]
pub struct Step {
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
    /// So many bytes that stand for nothing: padding, or a value with nothing in it.
    Zeros(usize),
    /// So many bytes may hide an address. The steps that follow cover them.
    Storage(usize, Storage),
    /// Anything else, by its form.
    Value(&'static Layout),
}

pub struct Flat {
    pub steps: Box<[Step]>,
    /// For each step, the innermost field of a class that it is part of, and that field's offset.
    pub fields: Box<[Option<(&'static Member, usize)>]>,
    /// The offsets of pointers to the memory that its strings and containers own.
    pub content_offsets: Box<[usize]>,
    /// Those of its raw and smart pointers.
    pub pointer_offsets: Box<[usize]>,
    /// Those of its plain vectors of pointers.
    pub pointer_vector_offsets: Box<[usize]>,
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
            let offsets = |pick: fn(&Step) -> Option<usize>| steps.iter().filter_map(pick).take(MOST_PREFETCHES).collect();
            Flat {
                content_offsets: offsets(Step::content),
                pointer_offsets: offsets(Step::pointer),
                pointer_vector_offsets: offsets(|it| matches!(it.op, Op::Pointers(..)).then_some(it.offset)),
                is_dense: matches!(steps[..], [Step { op: Op::Numbers(len), .. }] if len == self.size),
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

impl Step {
    fn content(&self) -> Option<usize> {
        let within = match self.op {
            Op::PlainText(_) | Op::DenseVector(_) | Op::Pointers(..) => 0,
            Op::Value(layout) => match layout.form() {
                Form::Container(it) => it.container.lead(),
                Form::Bits(bits) if bits.fixed_len().is_none() => 0,
                // Its control block.
                Form::Shared { .. } => WORD,
                _ => return None,
            },
            Op::Text(text, _) => text.lead(),
            _ => return None,
        };
        Some(self.offset + within)
    }

    fn pointer(&self) -> Option<usize> {
        match self.op {
            Op::Pointer(..) => Some(self.offset),
            Op::Value(layout) if matches!(layout.form(), Form::Shared { .. }) => Some(self.offset),
            _ => None,
        }
    }
}

type Within = Option<(&'static Member, usize)>;

struct Flattener {
    steps: Vec<Step>,
    fields: Vec<Within>,
    /// An address could lie at each multiple of its size.
    is_aligned: bool,
}

impl Flattener {
    fn push(&mut self, offset: usize, op: Op, field: Within) {
        if let (Some(Step { offset: start, op: Op::Numbers(len) }), Op::Numbers(more)) =
            (self.steps.last_mut(), op)
            && *start + *len == offset
        {
            return *len += more;
        }
        self.steps.push(Step { offset, op });
        self.fields.push(field);
    }

    /// How a value may hide an address, unless a `type` rule says what it really is.
    fn storage(&self, layout: &Layout, offset: usize, field: Within) -> Option<Storage> {
        let declared = field.and_then(|it| it.0.field);
        declared.is_none_or(|it| it.rules.ty.is_none()).then_some(())?;
        match layout.form() {
            Form::Number(_) if layout.rule == Rule::Address => Some(Storage::Declared),
            Form::Bytes(bytes) => bytes.storage,
            Form::Array { element, .. }
                if is_byte_array(layout) && self.is_aligned && offset.is_multiple_of(WORD) =>
            {
                let is_text = element.ty.scalar() == Some(Scalar::Char);
                Some(if is_text { Storage::PossibleText } else { Storage::Possible })
            }
            _ => None,
        }
    }

    fn add(&mut self, layout: &'static Layout, mut offset: usize, field: Within) {
        if let Some(storage) = self.storage(layout, offset, field) {
            self.push(offset, Op::Storage(layout.size, storage), field);
        }
        let op = match layout.form() {
            &(Form::Number(scalar) | Form::Duration { count: scalar, .. }) => {
                Op::Numbers(scalar.value_size())
            }
            Form::Enum(_) => Op::Numbers(layout.size),
            Form::Bytes(bytes) => {
                let mut done = 0;
                for &(start, end) in bytes.padding.iter().chain([&(layout.size, layout.size)]) {
                    (start > done)
                        .then(|| self.push(offset + done, Op::Numbers(start - done), field));
                    (end > start).then(|| self.push(offset + start, Op::Zeros(end - start), field));
                    done = end;
                }
                return;
            }
            Form::Array { element, .. } if element.is_dense() => Op::Numbers(layout.size),
            Form::Record(record) if record.stored().next().is_some() => {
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
            Form::Record(_) | Form::Fresh => Op::Zeros(1),
            Form::Text { text, character } if text.is_plain() => Op::PlainText(character),
            Form::Text { text, character } => Op::Text(text, character),
            Form::Container(it) if it.container.vector().is_some() => match it.element.form() {
                Form::Pointer(pointer) if it.element.size == WORD => {
                    Op::Pointers(it.element, pointer)
                }
                _ if it.element.is_dense() => Op::DenseVector(it.element),
                _ => Op::Value(layout),
            },
            Form::Pointer(pointer) => {
                offset += pointer.offset;
                Op::Pointer(pointer)
            }
            _ => Op::Value(layout),
        };
        self.push(offset, op, field);
    }
}
