//! Compiles a shape into the flat list of steps that writes its values.

use super::targets::claim;
use crate::format::schema::stored_size;
use crate::memory::WORD;
use crate::shape::{Aim, Form, Hold, Pointer, Shape};
use metart::model::Scalar;
use metart::number::BitField;
use metart::standard::Text;

/// More would only queue behind one another.
const MOST_LEADS: usize = 8;

#[derive(Clone, Copy)]
pub struct Op {
    pub offset: usize,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub enum Action {
    Copy(usize),
    /// A string that [`Text::is_plain`], with its character.
    PlainText(&'static Shape),
    Text(&'static Text, &'static Shape),
    /// A plain vector of these elements, which are stored as they lie.
    DenseVector(&'static Shape),
    /// A plain vector of these pointers, with their aim and claim.
    Pointers(&'static Shape, &'static Aim, u16),
    /// With the claim that it makes.
    Pointer(&'static Aim, u16),
    BitField(BitField, Scalar),
    /// The byte that stands for a value with nothing in it.
    Filler,
    /// Anything else, by its form.
    Value(&'static Shape),
}

pub struct Plan {
    pub ops: Box<[Op]>,
    /// The offsets of pointers to memory that writing a value reads.
    pub leads: Box<[usize]>,
    /// Those of pointers that it looks up the id of.
    pub links: Box<[usize]>,
    /// The offsets of its plain vectors of pointers.
    pub rows: Box<[usize]>,
    /// A value is stored as it lies.
    pub is_dense: bool,
    pub is_plain: bool,
    /// The elements of the arrays that end where a value does.
    pub tails: Vec<&'static Shape>,
}

impl Shape {
    #[inline(always)]
    pub(super) fn write_plan(&'static self) -> &'static Plan {
        self.plan.get_or_init(|| {
            let mut ops = Vec::new();
            compile(self, 0, &mut ops);
            let is_dense =
                matches!(ops[..], [Op { action: Action::Copy(len), .. }] if len == self.size);
            let leads = ops.iter().filter_map(Op::lead).take(MOST_LEADS).collect();
            let links = ops.iter().filter_map(Op::link).take(MOST_LEADS).collect();
            let rows = ops
                .iter()
                .filter(|op| matches!(op.action, Action::Pointers(..)))
                .take(MOST_LEADS)
                .map(|op| op.offset)
                .collect();
            Plan {
                ops: ops.into(),
                leads,
                links,
                rows,
                is_dense,
                is_plain: self.is_plain(),
                tails: tails(self),
            }
        })
    }
}

impl Op {
    fn lead(&self) -> Option<usize> {
        let within = match self.action {
            Action::PlainText(_) | Action::DenseVector(_) | Action::Pointers(..) => 0,
            Action::Value(shape) => match shape.form() {
                Form::Container(it) => it.container.lead(),
                Form::Bits(bits) if bits.fixed_len().is_none() => 0,
                // Its control block.
                Form::Shared { .. } => WORD,
                _ => return None,
            },
            Action::Text(text, _) => text.lead(),
            _ => return None,
        };
        Some(self.offset + within)
    }

    fn link(&self) -> Option<usize> {
        match self.action {
            Action::Pointer(..) => Some(self.offset),
            Action::Value(shape) if matches!(shape.form(), Form::Shared { .. }) => {
                Some(self.offset)
            }
            _ => None,
        }
    }
}

fn claim_of(pointer: &Pointer) -> u16 {
    match pointer.hold {
        Hold::Raw => claim::RAW,
        Hold::Settled => claim::SETTLED,
        Hold::Unique => claim::UNIQUE_OWNER,
    }
}

fn is_dense(shape: &'static Shape) -> bool {
    shape.is_plain() && shape.write_plan().is_dense
}

fn compile(shape: &'static Shape, mut offset: usize, ops: &mut Vec<Op>) {
    let action = match shape.form() {
        &(Form::Number(scalar) | Form::Duration { count: scalar, .. }) => {
            Action::Copy(stored_size(scalar))
        }
        Form::Enum(_) | Form::Bytes(_) => Action::Copy(shape.size),
        Form::Array { element, .. } if is_dense(element) => Action::Copy(shape.size),
        Form::Record(record) if record.stored().next().is_some() => {
            for member in record.stored() {
                let offset = offset + member.offset;
                match member.bits.zip(member.shape.ty.storage_scalar()) {
                    Some((bits, scalar)) => {
                        ops.push(Op { offset, action: Action::BitField(bits, scalar) })
                    }
                    None => compile(member.shape, offset, ops),
                }
            }
            return;
        }
        Form::Record(_) | Form::Fresh => Action::Filler,
        Form::Text { text, character } if text.is_plain() => Action::PlainText(character),
        Form::Text { text, character } => Action::Text(text, character),
        Form::Container(it) if it.container.vector().is_some() && is_dense(it.element) => {
            Action::DenseVector(it.element)
        }
        Form::Container(it) if it.container.vector().is_some() => match it.element.form() {
            Form::Pointer(pointer) if it.element.size == WORD => {
                Action::Pointers(it.element, pointer.aim, claim_of(pointer))
            }
            _ => Action::Value(shape),
        },
        Form::Pointer(pointer) => {
            offset += pointer.offset;
            Action::Pointer(pointer.aim, claim_of(pointer))
        }
        _ => Action::Value(shape),
    };
    match (ops.last_mut(), action) {
        (Some(Op { offset: start, action: Action::Copy(len) }), Action::Copy(more))
            if *start + *len == offset =>
        {
            *len += more;
        }
        _ => ops.push(Op { offset, action }),
    }
}

fn tails(shape: &'static Shape) -> Vec<&'static Shape> {
    match shape.form() {
        &Form::Array { element, .. } => [vec![element], tails(element)].concat(),
        Form::Record(record) => {
            let last =
                record.stored().filter(|member| member.offset + member.shape.size == shape.size);
            last.flat_map(|member| tails(member.shape)).collect()
        }
        _ => Vec::new(),
    }
}
