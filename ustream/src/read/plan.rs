//! Load plans: the steps that build a value of a C++ type from one of a stream's types.

use super::convert::Conversion;
use crate::error::blame;
use foldhash::HashMap;
use metart::abi::Descriptor;
use metart::layout::{Layout, Member, Pointer};
use metart::model::Allocator;
use metart::standard::{Choice, ControlBlockType, Text, Vector};
use metart::{Entry, Error, Type};
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

/// A difference between a stream's classes and the program's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// The stream has this field, as `Class::name`, and the class no longer does.
    Dropped(String),
    /// The class has this field and the stream does not, so it got its default value.
    Defaulted(String),
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Change::Dropped(field) => write!(f, "dropped {field}"),
            Change::Defaulted(field) => write!(f, "defaulted {field}"),
        }
    }
}

#[derive(Clone)]
pub struct Op {
    pub offset: usize,
    pub action: Action,
    /// The field that it loads, for errors.
    pub field: Option<Rc<str>>,
    /// It gives a value that the stream lacks, unless an enclosing class's constructor does.
    pub is_default: bool,
}

impl Op {
    pub fn new(offset: usize, action: Action) -> Op {
        Op { offset, action, field: None, is_default: false }
    }

    #[cold]
    pub fn blame(&self, error: Error) -> Error {
        self.field.iter().fold(error, |error, field| blame(error, format_args!("`{field}`")))
    }
}

#[derive(Clone)]
pub enum Action {
    Copy(usize),
    /// A string that [`Text::is_plain`].
    PlainText(&'static Text, PlanRef),
    Text(&'static Text, PlanRef),
    /// A plain vector whose elements, of this size, are stored as they lie in memory.
    DenseVector(Vector, usize, PlanRef),
    /// With its list in [`Plans::casts`].
    Pointer(&'static Pointer, usize),
    Vtable(usize),
    /// Whatever the plan's [`Mapping`] says.
    ByMapping(PlanRef),
    Convert(Rc<Conversion>),
    /// Steps over a value of the stream's type with this number.
    Skip(usize),
    /// A default value that never varies.
    Fill(Rc<[u8]>),
    FillText(&'static Text, Rc<[u8]>),
    Defaults(Rc<Defaults>),
    /// Runs the default constructor of a lock or the like.
    Construct(Type),
    /// Makes a choice hold its first alternative.
    Engage(Choice),
    AfterLoad(Entry),
    Fail(Error),
}

impl From<Conversion> for Action {
    fn from(it: Conversion) -> Action {
        it.copy_len().map_or_else(|| Action::Convert(Rc::new(it)), Action::Copy)
    }
}

/// How to make values that the stream lacks, when they are no constants.
pub enum Defaults {
    /// Takes the `missing` members from a default-constructed `class`. See [`PlanBody`].
    Constructor { class: Type, missing: Vec<Member>, complete: Vec<Member>, has_after_load: bool },
    /// Makes the emptiest value of a layout.
    Empty(&'static Layout),
}

/// A value inside another.
#[derive(Clone, Copy)]
pub struct Part {
    pub offset: usize,
    pub plan: PlanRef,
}

/// Where a sequence's length comes from.
#[derive(Clone, Copy)]
pub enum Head {
    Counted { is_hashed: bool },
    Fixed(usize),
}

pub struct Elements {
    pub head: Head,
    pub element: PlanRef,
    /// The steps for the comparator, hash and equality, at their offsets in the container.
    pub functors: Vec<Op>,
    pub vector: Option<Vector>,
    /// The elements can then be inserted only once the whole graph is loaded.
    pub has_pointer_keys: bool,
}

/// How the parts of a stored value match those of the C++ one.
#[derive(Default)]
pub enum Mapping {
    #[default]
    None,
    /// By the stored field's index. A dropped one has no part.
    Fields(Vec<Option<Part>>),
    /// The stored value is the content of a wrapper or an `optional`.
    Inner(Part),
    Elements(Elements),
    /// By the stored alternative's index: the one that it has become.
    Alternatives(Vec<(usize, PlanRef)>),
    /// A `shared_ptr`, or any smart pointer that has an adapter. With its list in [`Plans::casts`].
    Shared(usize),
    /// A buffer's elements, which are an entry, become a container.
    BufferAsContainer,
    StandIn(PlanRef),
    /// The stream has the fields of a class that now has an adapter.
    ByFields(PlanRef),
    /// The stored value becomes that of an optional that has an adapter.
    Present(PlanRef),
}

#[derive(Default)]
pub struct PlanBody {
    pub ops: Vec<Op>,
    pub mapping: Mapping,
    /// A value is stored as it lies in memory.
    pub is_dense: bool,
    pub changes: Vec<Change>,
    /// A record's members that the stream lacks, with those of the records in it.
    pub missing: Vec<Member>,
    /// Its largest members of which the stream lacks nothing.
    pub complete: Vec<Member>,
}

pub struct LoadPlan {
    /// Its position in [`Plans`], from 1.
    pub index: u32,
    /// That of the stream's type.
    pub number: usize,
    pub layout: &'static Layout,
    /// The fewest bytes that a stored value takes.
    pub min_size: usize,
    pub align: usize,
    /// For a type that the global `operator new` allocates.
    pub heap: Option<&'static Descriptor>,
    pub block_type: Cell<Option<&'static ControlBlockType>>,
    /// The last reader that had an entry of it.
    pub used_by: Cell<u64>,
    pub body: OnceCell<PlanBody>,
}

impl LoadPlan {
    #[inline(always)]
    pub fn body(&self) -> &PlanBody {
        self.body.get().expect("a plan is compiled before it is handed out")
    }

    /// The plans that this one leads to, pointers aside.
    fn children(&self) -> Vec<PlanRef> {
        match &self.body().mapping {
            Mapping::Fields(parts) => parts.iter().flatten().map(|part| part.plan).collect(),
            Mapping::Alternatives(plans) => plans.iter().map(|it| it.1).collect(),
            &(Mapping::Inner(Part { plan, .. })
            | Mapping::Elements(Elements { element: plan, .. })
            | Mapping::StandIn(plan)
            | Mapping::ByFields(plan)
            | Mapping::Present(plan)) => {
                vec![plan]
            }
            _ => Vec::new(),
        }
    }
}

/// What a pointer makes of an entry of one of the stream's types.
#[derive(Clone, Copy, Default)]
pub struct Cast {
    /// 0 until it is known.
    pub plan: u32,
    pub offset: u32,
}

/// What a root of one of the stream's types was last loaded as.
#[derive(Clone, Copy)]
pub struct RootPlan {
    /// The type that was wanted, and whether in place.
    pub request: (Option<Type>, bool),
    pub plan: PlanRef,
    /// Of that type in the plan's.
    pub offset: usize,
}

/// A plan that a [`Plans`] owns. Plans form cycles, and more are added while others run, which rules
/// out a plain borrow.
#[derive(Clone, Copy)]
pub struct PlanRef(*const LoadPlan);

impl std::ops::Deref for PlanRef {
    type Target = LoadPlan;

    #[inline(always)]
    #[allow(unsafe_code)]
    fn deref(&self) -> &LoadPlan {
        // SAFETY: plans are freed only all together, between two loads, and a `PlanRef` is kept only by
        // its `Plans` or during one load.
        unsafe { &*self.0 }
    }
}

/// The plans for one schema.
#[derive(Default)]
pub struct Plans {
    list: Vec<Rc<LoadPlan>>,
    /// By the stored type's number and the layout's index.
    known: HashMap<(usize, usize), PlanRef>,
    /// A list for each type that is pointed to, by the stored type's number.
    pub casts: Vec<Vec<Cast>>,
    cast_lists: HashMap<usize, usize>,
    /// By the stored type's number.
    pub roots: Vec<Option<RootPlan>>,
}

impl Plans {
    #[inline(always)]
    pub fn get(&self, index: u32) -> PlanRef {
        PlanRef(Rc::as_ptr(&self.list[index as usize - 1]))
    }

    #[inline]
    pub fn find(&self, number: usize, layout: &Layout) -> Option<PlanRef> {
        self.known.get(&(number, layout.index)).copied()
    }

    /// A plan with no body yet.
    pub fn add(&mut self, number: usize, min_size: usize, layout: &'static Layout) -> PlanRef {
        let (index, align) = (self.list.len() as u32 + 1, layout.ty.align());
        let heap = layout
            .ty
            .allocating_module()
            .ok()
            .filter(|_| layout.ty.def().lifecycle.allocator == Allocator::Global);
        let (block_type, used_by, body) = Default::default();
        self.list.push(Rc::new(LoadPlan {
            index,
            number,
            layout,
            min_size,
            align,
            heap,
            block_type,
            used_by,
            body,
        }));
        self.known.insert((number, layout.index), self.get(index));
        self.get(index)
    }

    /// The list in [`Plans::casts`] for pointers to this type.
    pub fn cast_list(&mut self, pointee: &Layout) -> usize {
        *self.cast_lists.entry(pointee.index).or_insert_with(|| {
            self.casts.push(Vec::new());
            self.casts.len() - 1
        })
    }

    /// The changes in the plans that a reader has used for entries, and in all that those lead to.
    pub fn changes(&self, reader: u64) -> Vec<Change> {
        let used = self.list.iter().filter(|plan| plan.used_by.get() == reader);
        let mut work: Vec<_> = used.map(|plan| self.get(plan.index)).collect();
        let (mut is_seen, mut changes) = (vec![false; self.list.len() + 1], Vec::new());
        while let Some(plan) = work.pop() {
            if !std::mem::replace(&mut is_seen[plan.index as usize], true) {
                changes.extend(plan.body().changes.iter().cloned());
                work.extend(plan.children());
            }
        }
        changes
    }
}
