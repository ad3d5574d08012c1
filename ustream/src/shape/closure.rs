//! What the types that a shape can reach say about the graphs that begin with it.

use super::{Form, Hold, Pointer, Role, Shape};

/// A set of shapes, as one bit for each.
#[derive(Clone, Default)]
pub struct ShapeSet(Vec<u64>);

impl ShapeSet {
    #[inline]
    pub fn contains(&self, shape: &Shape) -> bool {
        self.0.get(shape.index / 64).is_some_and(|word| word >> (shape.index % 64) & 1 == 1)
    }

    /// Returns whether the shape is new.
    pub fn insert(&mut self, shape: &Shape) -> bool {
        let is_new = !self.contains(shape);
        self.0.resize(self.0.len().max(shape.index / 64 + 1), 0);
        self.0[shape.index / 64] |= 1 << (shape.index % 64);
        is_new
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn add_all(&mut self, other: &ShapeSet) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
    }

    /// Whether a shape is in both this and `also`, and not in `except`.
    pub fn meets(&self, also: &ShapeSet, except: &ShapeSet) -> bool {
        let except = except.0.iter().chain(std::iter::repeat(&0));
        self.0.iter().zip(&also.0).zip(except).any(|((a, b), c)| a & b & !c != 0)
    }
}

/// It follows pointers to their declared types, so a derived class may add to it.
#[derive(Default)]
pub struct Closure {
    /// Something in it points. Otherwise no identity needs tracking.
    pub has_links: bool,
    /// Something in it points and does not own.
    pub has_borrowers: bool,
    /// The classes that lie by value inside other things, and their bases.
    pub embedded: ShapeSet,
    /// The classes that raw pointers may lead to one of.
    pub pointed: ShapeSet,
}

impl Shape {
    #[inline]
    pub fn closure(&'static self) -> &'static Closure {
        self.closure.get_or_init(|| {
            let (mut closure, mut seen, mut work) =
                (Closure::default(), ShapeSet::default(), vec![self]);
            while let Some(shape) = work.pop() {
                if seen.insert(shape) {
                    closure.add(shape, &mut work);
                }
            }
            closure
        })
    }

    /// The shapes of what a value holds by value or in its containers.
    pub fn parts(&'static self) -> Vec<&'static Shape> {
        match self.form() {
            Form::Record(record) => record.stored().map(|member| member.shape).collect(),
            Form::Union(union) => union.members.iter().map(|member| member.shape).collect(),
            Form::Choice { alternatives, .. } => alternatives.clone(),
            Form::Container(it) => it.functors.iter().map(|it| it.1).chain([it.element]).collect(),
            &(Form::Array { element, .. }
            | Form::Run { element }
            | Form::Text { character: element, .. }
            | Form::Codec { stand_in: element, .. }) => vec![element],
            Form::Bits(_) => vec![Shape::of(metart::Type::of_scalar(metart::model::Scalar::Bool))],
            _ => Vec::new(),
        }
    }
}

impl Closure {
    fn add(&mut self, shape: &'static Shape, work: &mut Vec<&'static Shape>) {
        for part in shape.parts() {
            for base in part.ty.subobjects() {
                self.embedded.insert(Shape::of(base.ty));
            }
            work.push(part);
        }
        match shape.form() {
            Form::Pointer(pointer) if matches!(pointer.aim.role, Role::Object { .. }) => {
                self.pointed.insert(pointer.aim.pointee);
                work.push(pointer.aim.pointee);
            }
            Form::Shared { pointee, .. } => work.push(pointee),
            Form::Buffer(buffer) => work.push(buffer.run),
            Form::Pointer(_) | Form::View { .. } | Form::Iterator { .. } => {}
            _ => return,
        }
        self.has_links = true;
        self.has_borrowers |= !matches!(
            shape.form(),
            Form::Shared { .. } | Form::Pointer(Pointer { hold: Hold::Unique, .. })
        );
    }
}
