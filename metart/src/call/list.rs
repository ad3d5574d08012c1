//! Braced lists: whether one fits a type, and the value that it makes.

use super::choose::{CallArgs, Resolution};
use super::standard_list::adapted_element;
use super::{ArgInfo, CallPlan, Conversion, ConversionSearch, ConversionStep, Rank};
use crate::error::error;
use crate::model::{ClassAdapter, Function, StandardKind, ViewFamily};
use crate::value::Temporaries;
use crate::{Arg, Live, Result, Shape, Type};

/// Far deeper than any literal that is written, and far from the end of the stack.
const MAX_DEPTH: usize = 64;

fn is_initializer_list(ty: Type) -> bool {
    let ty = ty.without_reference();
    ty.standard().is_some_and(|it| {
        matches!(it.kind, StandardKind::View { family: ViewFamily::InitializerList, .. })
    })
}

fn takes_list(function: &Function<Live>) -> bool {
    function.params.first().is_some_and(|param| is_initializer_list(param.ty))
}

fn is_converting(constructor: &Function<Live>) -> bool {
    !constructor.is_explicit || constructor.is_implicit
}

impl ConversionSearch {
    pub(super) fn list_step(&self, ty: Type) -> ConversionStep {
        ConversionStep::List { ty, is_stored: self.is_stored, depth: self.depth }
    }

    fn inside<T>(&mut self, find: impl FnOnce(&mut ConversionSearch) -> Option<T>) -> Option<T> {
        self.depends_on_items = true;
        self.depth += 1;
        let found = if self.depth > MAX_DEPTH { None } else { self.allowing_user_conversion(find) };
        self.depth -= 1;
        found
    }

    /// Whether a list passes a test of its length, unless such checks are deferred.
    pub fn fits_count(&mut self, is_right: bool) -> bool {
        self.depends_on_items |= !self.defers_list_checks;
        self.defers_list_checks || is_right
    }

    /// A conversion to `target`, with no step yet, if item `i` converts to `type_of(i)` for each.
    pub fn check_items(
        &mut self,
        items: &[Arg],
        type_of: impl Fn(usize) -> Type,
        target: Type,
    ) -> Option<Conversion> {
        let mut whole = Conversion::new(Rank::User, target);
        if self.defers_list_checks {
            return Some(whole);
        }
        self.inside(|search| {
            for (index, item) in items.iter().enumerate() {
                let part = search.convert(&ArgInfo::of(item), type_of(index))?;
                whole.is_extension |= part.is_extension;
                whole.is_lossy |= part.is_lossy;
                whole.preference = whole.preference.max(part.weight());
            }
            Some(whole)
        })
    }

    /// From a list to a new `ty`.
    pub(super) fn list_conversion(&mut self, list: &ArgInfo, ty: Type) -> Option<Conversion> {
        let list = list.value?;
        let mut found = match ty.class().filter(|_| adapted_element(ty).is_none()) {
            None => self.list_to_standard(list, ty)?,
            // Its own constructors are not described, so nothing says what a list means to it.
            Some(class)
                if class.layout_only.is_some()
                    && matches!(class.adapter, Some(ClassAdapter::StandIn(_))) =>
            {
                return None;
            }
            Some(_) if self.defers_list_checks => Conversion::new(Rank::User, ty),
            Some(_) => self.inside(|search| match search.list_constructor(list, ty).1 {
                Resolution::None => None,
                Resolution::Ambiguous(_) => Some(Conversion::new(Rank::User, ty)),
                Resolution::One(chosen) => {
                    let parts = || chosen.conversions.iter();
                    Some(Conversion {
                        is_extension: parts().any(|it| it.is_extension),
                        is_lossy: parts().any(|it| it.is_lossy),
                        preference: parts().map(Conversion::weight).max().unwrap_or(0),
                        ..Conversion::new(Rank::User, ty)
                    })
                }
            })?,
        };
        if is_initializer_list(ty) {
            found.rank = Rank::List;
        }
        Some(found.then(self.list_step(ty)))
    }

    /// As in C++, a constructor that takes the whole list comes before those that take its items.
    fn list_constructor<'c, 'a>(
        &mut self,
        list: &'c Arg<'a>,
        ty: Type,
    ) -> (CallArgs<'c, 'a>, Resolution) {
        let constructors = ty.members().constructors();
        let items = list.items().unwrap_or_default();
        let call = |args| CallArgs { this: &Arg::VOID, args, names: &[] };
        if !items.is_empty() && constructors.functions().any(takes_list) {
            let whole = call(std::slice::from_ref(list));
            if let choice @ Resolution::One(_) =
                self.checking_lists_if(true, |it| it.choose(constructors, whole, takes_list))
            {
                return (whole, choice);
            }
        }
        // `{{...}}` would otherwise copy a `ty` made from the inner list, without end.
        let is_nested = matches!(items, [only] if only.items().is_some());
        let copies = |it: &Function<Live>| {
            it.params.first().and_then(|param| param.ty.referent()).is_some_and(|it| it.ty == ty)
        };
        let admits = |it: &Function<Live>| is_converting(it) && !(is_nested && copies(it));
        (call(items), self.choose(constructors, call(items), admits))
    }
}

/// Converts the items of a list, one by one, for whatever is built from them.
pub(crate) struct ItemConverter<'t> {
    pub temporaries: &'t Temporaries,
    search: ConversionSearch,
    /// Most items have the shape of an earlier one, so their conversions are cached.
    recent: Vec<(Shape, Type, Conversion)>,
}

impl<'t> ItemConverter<'t> {
    pub fn new(temporaries: &'t Temporaries, is_stored: bool, depth: usize) -> ItemConverter<'t> {
        let search = ConversionSearch {
            is_stored,
            depth,
            defers_list_checks: true,
            ..ConversionSearch::default()
        };
        ItemConverter { temporaries, search, recent: Vec::new() }
    }

    /// `item` as a `ty` that may be moved from.
    pub fn convert(&mut self, item: &Arg<'t>, ty: Type) -> Result<Arg<'t>> {
        if let Some(quick) = item.convert_without_search(ty, self.temporaries) {
            return quick;
        }
        let known = self.recent.iter().find(|it| it.0.same(&item.shape()) && it.1 == ty);
        if let Some((.., conversion)) = known {
            return ConversionStep::run(&conversion.steps, *item, self.temporaries);
        }
        self.search.depends_on_items = false;
        let conversion = self.search.convert(&ArgInfo::of(item), ty);
        let conversion =
            conversion.ok_or_else(|| super::explain::no_conversion(item.shape(), ty))?;
        let converted = ConversionStep::run(&conversion.steps, *item, self.temporaries);
        // A choice among constructors or alternatives may rest on this item's value.
        if self.recent.len() < 8
            && !self.search.depends_on_items
            && self.search.conditions.is_empty()
        {
            self.recent.push((item.shape(), ty, conversion));
        }
        converted
    }

    /// A new `ty` from `list`.
    pub(super) fn build(&mut self, list: &Arg<'t>, ty: Type) -> Result<Arg<'t>> {
        self.search.depth += 1;
        if self.search.depth > MAX_DEPTH {
            return Err(error!(
                Range,
                "lists may be nested {MAX_DEPTH} deep, and this one is deeper"
            ));
        }
        if ty.class().is_none() || adapted_element(ty).is_some() {
            return self.build_standard(list, ty);
        }
        let constructors = ty.members().constructors();
        let items = list.items().unwrap_or_default();
        let temporaries = self.temporaries;
        let construct = |plan: &CallPlan, args: &[Arg<'t>]| {
            Ok(temporaries.hold(plan.run_steps(temporaries.permit, &Arg::VOID, args, None)?))
        };
        // A flat list is a constructor's arguments, so it can use that constructor's cached plans.
        if !self.search.is_stored
            && items.iter().all(|it| it.items().is_none())
            && !constructors.functions().any(takes_list)
            && let Ok(plan) = constructors.select(&Arg::VOID, items, &[])
            && is_converting(plan.function())
        {
            return construct(&plan, items);
        }
        let (call, choice) = self.search.list_constructor(list, ty);
        let plan = CallPlan::new(constructors, call, choice.or_explain(constructors, call)?)?;
        construct(&plan, call.args)
    }
}
