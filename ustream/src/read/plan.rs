//! The steps that build a C++ type's values from those of one of a stream's types.

use super::build::defaults::Defaults;
pub use super::build::{PlanRef, Plans};
use super::convert::Conversion;
use metart::abi::Descriptor;
use metart::layout::{Layout, Member, Pointer};
use metart::standard::{ControlBlockType, Text, Vector};
use metart::{Entry, Error, ErrorKind};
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
        match &self.field {
            Some(field) if error.kind() != ErrorKind::Damaged => {
                error.context(format_args!("`{field}`"))
            }
            _ => error,
        }
    }
}

#[derive(Clone)]
pub enum Action {
    Copy(usize),
    /// A string that [`Text::is_plain`].
    PlainText(&'static Text, PlanRef),
    Text(&'static Text, PlanRef),
    /// A plain vector whose elements, of this size, are stored as they lie.
    DenseVector(Vector, usize, PlanRef),
    /// With its list in [`Plans::casts`].
    Pointer(&'static Pointer, usize),
    Vtable(usize),
    /// Whatever the plan's [`Job`] says.
    Job(PlanRef),
    Convert(Rc<Conversion>),
    /// Steps over a value of the stream's type with this number.
    Skip(usize),
    /// A default value that never varies.
    Fill(Rc<[u8]>),
    FillText(&'static Text, Rc<[u8]>),
    Defaults(Rc<Defaults>),
    /// Runs the default constructor of a lock or the like.
    Construct(metart::Type),
    /// Makes a choice hold its first alternative.
    Engage(metart::standard::Choice),
    AfterLoad(Entry),
    Fail(Error),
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
    /// They run on the container itself.
    pub functors: Vec<Op>,
    pub vector: Option<Vector>,
    /// Keys must wait until the whole graph is there.
    pub has_pointer_keys: bool,
}

/// How the parts of a stored value match those of the C++ one.
#[derive(Default)]
pub enum Job {
    #[default]
    Nothing,
    /// By the stored field's index. A dropped one has no part.
    Fields(Vec<Option<Part>>),
    /// The stored value is the content of a wrapper or an `optional`.
    Inner(Part),
    Elements(Elements),
    /// By the stored alternative's index: the one that it has become.
    Alternatives(Vec<(usize, PlanRef)>),
    /// With its list in [`Plans::casts`].
    Pointer(usize),
    /// A buffer's elements, which are an entry, become a container.
    Adopt,
    StandIn(PlanRef),
}

#[derive(Default)]
pub struct Body {
    pub ops: Vec<Op>,
    pub job: Job,
    /// A value is stored as it lies.
    pub is_dense: bool,
    pub changes: Vec<Change>,
    /// A record's members that the stream lacks, with those of the records in it.
    pub lacking: Vec<Member>,
    /// The largest members that lack nothing.
    pub whole: Vec<Member>,
}

pub struct LoadPlan {
    /// Its place in [`Plans`], from 1.
    pub index: u32,
    pub layout: &'static Layout,
    /// The fewest bytes that a stored value takes.
    pub min_size: usize,
    pub align: usize,
    /// For a type that the global `operator new` allocates.
    pub heap: Option<&'static Descriptor>,
    pub block_type: Cell<Option<&'static ControlBlockType>>,
    /// The last stream that had an entry of it.
    pub used_by: Cell<u64>,
    pub body: OnceCell<Body>,
}

impl LoadPlan {
    #[inline(always)]
    pub fn body(&self) -> &Body {
        self.body.get().expect("a plan is compiled before it is handed out")
    }

    /// The plans that this one leads to, pointers aside.
    pub fn children(&self) -> Vec<PlanRef> {
        match &self.body().job {
            Job::Fields(parts) => parts.iter().flatten().map(|part| part.plan).collect(),
            Job::Alternatives(plans) => plans.iter().map(|it| it.1).collect(),
            &(Job::Inner(Part { plan, .. })
            | Job::Elements(Elements { element: plan, .. })
            | Job::StandIn(plan)) => {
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
