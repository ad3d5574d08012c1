//! Follows the steps of a path from one handle to another.

use super::format::Step;
use super::values::Arguments;
use metart::managed::{Call, Handle, Operand};
use metart::model::PointerKind;
use metart::{Error, ErrorKind, Form, Klass, Result, container};

/// The object that a value is or holds, and whether a pointer led to it. A null pointer stays as it is.
pub fn settle(mut handle: Handle) -> Result<(Handle, bool)> {
    let mut is_pointed_to = false;
    loop {
        let arg = handle.arg()?;
        let smart = container::SmartPointer::of(arg.ty()).filter(|_| arg.shape().is_place());
        let is_followed = match smart {
            Some(it) => {
                it.kind != PointerKind::Weak
                    && !it.is_array
                    && container::smart_pointer(arg).is_some_and(|it| !it.is_null())
            }
            None => {
                arg.loaded().form() == Form::Pointer
                    && arg.loaded().ty().is_class()
                    && !arg.is_null()
            }
        };
        if is_followed {
            (handle, is_pointed_to) = (handle.object()?, true);
        } else if !container::is_expected(arg.ty()) && container::optional(arg).is_some() {
            let Some(held) = handle.held()? else { return Ok((handle, is_pointed_to)) };
            handle = held;
        } else if arg.shape().is_place() && arg.most_derived().ty() != arg.ty() {
            return Ok((handle.cast(arg.most_derived().ty())?, is_pointed_to));
        } else {
            return Ok((handle, is_pointed_to));
        }
    }
}

/// `container[key]`, where that adds no element.
pub fn item(container: &Handle, key: &Operand) -> Result<Handle> {
    let object = container.arg()?;
    if container::is_map(object) == Some(true)
        && container::find(container.permit(), object, key.arg())?.is_none()
    {
        let key = key.arg().print_with(container.permit(), Default::default());
        return Err(Error::new(
            ErrorKind::Index,
            format!("the `{}` has no key {key}", object.ty()),
        ));
    }
    container.at(key)
}

/// The element of a container, or the part of a pair or a tuple.
pub fn element(whole: &Handle, index: usize) -> Result<Handle> {
    whole.parts()?.into_iter().nth(index).map_or_else(|| whole.nth(index), Ok)
}

fn step(from: &Handle, step: &Step) -> Result<Handle> {
    let permit = from.permit();
    match step {
        Step::Field(name) => {
            let field = from.arg()?.field_named(name)?;
            match field.ty().storage_scalar() {
                Some(_) => from.field_place(field),
                None => from.field(field),
            }
        }
        &Step::Element(index) => element(from, index as usize),
        Step::Item(key) => {
            item(from, &Arguments::load(permit, std::slice::from_ref(key), &[])?.operands()?[0])
        }
        &Step::Iteration(index) => from.iterate()?.nth(index as usize).unwrap_or_else(|| {
            Err(Error::new(ErrorKind::Index, format!("the `{}` has no element {index}", from.ty())))
        }),
        Step::Call { name, arguments, keywords } => {
            let (this, arguments) = (from.to_const()?, Arguments::load(permit, arguments, &[])?);
            let (method, operands) = (Klass::of(this.ty())?.method(name)?, arguments.operands()?);
            let keywords = Vec::from_iter(keywords.iter().map(String::as_str));
            Call::select(permit, method, Some(&this), &operands, &keywords)?.run(&|run| run())
        }
        Step::Cast(class) => from.cast(metart::get_type(class)?),
    }
}

pub fn follow(base: &Handle, steps: &[Step]) -> Result<Handle> {
    steps.iter().try_fold(base.clone(), |from, next| {
        let reached = step(&from, next)?;
        if matches!(next, Step::Cast(_)) { Ok(reached) } else { Ok(settle(reached)?.0) }
    })
}

/// Whether two handles are for one object, or are copies that point to the same things.
pub fn is_same(ours: &Handle, found: &Handle) -> bool {
    let (Ok(left), Ok(right)) = (ours.arg(), found.arg()) else { return false };
    let bytes = |it| ours.permit().bytes(it);
    left.ty() == right.ty()
        && left.form() == right.form()
        && (left.address() == right.address() || ours.is_owner() && bytes(left) == bytes(right))
}
