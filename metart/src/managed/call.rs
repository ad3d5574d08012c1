//! Makes a call, and applies the lifetime rules to its arguments and its result.

use super::custody::{Holder, Retention, Treatment};
use super::keeper::{Keeper, Tie};
use super::loans::{Extents, Loan};
use super::parameters::decayed;
use super::profile::Profile;
use super::raw::{Selection, layout};
use super::results::Sources;
use super::rules::{Rule, Rules, Storer, TextUser};
use super::{Handle, Operand, Permit};
use crate::model::FunctionKind;
use crate::{Arg, ErrorKind, Form, Method, Result, Selected, Value};
use smallvec::SmallVec;
use std::rc::Rc;

/// Calls a method on `this`, or with none a constructor or a static or free function.
pub fn call(
    permit: Permit,
    method: Method,
    this: Option<&Handle>,
    operands: &[Operand],
) -> Result<Handle> {
    Call::select(permit, method, this, operands, &[])?.run(&|run| run())
}

/// A call whose overload has been chosen, and that has not run yet.
pub struct Call<'a> {
    permit: Permit,
    selection: Selection<'a>,
    this: Option<&'a Handle>,
    operands: &'a [Operand<'a>],
    names: &'a [&'a str],
}

/// What the callee gets in place of an argument that would not outlive the call.
enum Substitute {
    Text(Rc<[u8]>),
    Object(Rc<Handle>),
}

/// Each with the index of its argument.
type Substitutes = SmallVec<[(usize, Substitute); 2]>;

/// Runs what it is given once.
type Around<'a> = &'a dyn Fn(&mut dyn FnMut());

impl<'a> Call<'a> {
    /// `names` name the last of the operands.
    #[inline]
    pub fn select(
        permit: Permit,
        method: Method,
        this: Option<&'a Handle>,
        operands: &'a [Operand<'a>],
        names: &'a [&'a str],
    ) -> Result<Call<'a>> {
        let receiver = this.map_or(Ok(Arg::VOID), Handle::arg)?;
        let selection = Selection::new(method, receiver, operands.iter().map(Operand::arg), names)?;
        Ok(Call { permit, selection, this, operands, names })
    }

    pub fn plan(&self) -> &Selected {
        self.selection.plan()
    }

    /// `around` is given the library's code to run, which touches no handle.
    pub fn run(&self, around: Around) -> Result<Handle> {
        let (rules, receiver) = (Rules::of(self.plan()), self.selection.receiver());
        let this = self.this.filter(|_| rules.storer == Storer::Receiver);
        let sources = Sources {
            permit: self.permit,
            this: this.map(|it| (it, receiver)),
            operands: self.operands,
        };
        if rules.leaves_arguments {
            return Ok(self.result(self.enter(&self.selection, around)?, &sources));
        }
        if rules.resizes {
            super::pin::check_unpinned(&receiver)?;
            super::anchor::note_removal(receiver.ty());
            if ["clear", "reset", "operator="].contains(&self.plan().function().name.as_str()) {
                super::watch::Doomed::condemn_contents(receiver);
            }
        }
        let first = self.operands.first().filter(|_| rules.storer == Storer::FirstArgument);
        let holder = Holder(this.or(first.and_then(Operand::handle)));
        let mut texts = None;
        let substitutes = self.substitutes(rules, holder, &mut texts);
        let before = rules.watches_pointers.then(|| holder.pointers());

        let outcome = self.enter_with(&substitutes, around);

        let has_run = outcome.as_ref().err().is_none_or(|it| it.kind() == ErrorKind::Exception);
        let result = outcome.map(|value| self.result(value, &sources));
        let made = result.as_ref().ok().filter(|_| rules.storer == Storer::Result);
        let holder = Holder(holder.0.or(made));
        let mut changed = before.as_ref().map(|_| holder.pointers()).unwrap_or_default();
        changed.retain(|it| !before.iter().flatten().any(|known| known == it));
        if has_run {
            self.lend(rules, holder, &substitutes, &changed);
        }
        let is_stored = has_run && (rules.storer != Storer::Result || made.is_some());
        self.hand_over(rules, holder, &changed, |it| {
            is_stored || (has_run && it == Treatment::GiveUp)
        });
        for &index in rules.filled.iter().filter(|_| has_run) {
            let this = sources.this.or(made.and_then(|it| Some((it, it.fixed()?))));
            let sources = Sources { this, ..sources };
            self.operands[index].each_handle(&mut |given, value| sources.tie_filled(given, value));
        }
        if let (Some(texts), Ok(result)) = (texts, &result) {
            result.keep_texts(texts);
        }
        result
    }

    fn result(&self, value: Value<'static>, sources: &Sources) -> Handle {
        match self.plan().function().kind {
            FunctionKind::Constructor => Handle::new(self.permit, value),
            _ => sources.result(value),
        }
    }

    /// `texts` gets those that the result is to keep.
    fn substitutes(
        &self,
        rules: &Rules,
        holder: Holder,
        texts: &mut Option<Keeper>,
    ) -> Substitutes {
        let each = |(index, (operand, rule)): (usize, (&Operand, &Rule))| {
            if rule.needs_storage {
                // If it cannot be made, the call itself will say why.
                let ty = decayed(self.plan().parameter(index).ty);
                let made = Handle::new(self.permit, operand.arg().converted(self.permit, ty).ok()?);
                return Some((index, Substitute::Object(made.into())));
            }
            let text = operand.arg().literal_text()?;
            let kept = match (rule.text_user, rules.storer) {
                (TextUser::Nobody, _) => return None,
                (TextUser::Borrower, _) if operand.guest().is_some() => return None,
                (TextUser::Result, _) | (_, Storer::Result) => {
                    texts.get_or_insert_with(Keeper::empty).intern(text)
                }
                _ => holder.homes()[0].intern(text),
            };
            Some((index, Substitute::Text(kept)))
        };
        self.operands.iter().zip(&rules.arguments).enumerate().filter_map(each).collect()
    }

    fn enter(&self, selection: &Selection, around: Around) -> Result<Value<'static>> {
        let mut outcome = Ok(Value::VOID);
        around(&mut || outcome = selection.run(self.permit));
        outcome
    }

    /// Calls the overload that was chosen, whichever the substitutes would pick.
    fn enter_with(&self, substitutes: &Substitutes, around: Around) -> Result<Value<'static>> {
        if substitutes.is_empty() {
            return self.enter(&self.selection, around);
        }
        let (method, function) = (self.plan().method(), self.plan().function());
        let is_chosen = |it: &&Method| it.functions().all(|it| std::ptr::eq(it, function));
        let chosen = *method.overloads().iter().find(is_chosen).unwrap_or(&method);
        let args = self.operands.iter().enumerate().map(|(index, operand)| {
            match substitutes.iter().find(|it| it.0 == index) {
                Some((_, Substitute::Text(text))) => Arg::terminated_text(text),
                Some((_, Substitute::Object(made))) => made.fixed().unwrap_or(operand.arg()),
                None => operand.arg(),
            }
        });
        self.enter(&Selection::new(chosen, self.selection.receiver(), args, self.names)?, around)
    }

    /// Has the holder keep the temporaries that it may point into. `changed` are its new pointers.
    fn lend(&self, rules: &Rules, holder: Holder, substitutes: &Substitutes, changed: &[usize]) {
        for (index, (operand, rule)) in self.operands.iter().zip(&rules.arguments).enumerate() {
            let loan = match (substitutes.iter().find(|it| it.0 == index), operand.guest()) {
                (Some((_, Substitute::Object(made))), _) => made
                    .fixed()
                    .map(|it| Loan { extents: Extents::of(it), _guest: made.clone() })
                    .filter(|it| {
                        rule.retention == Retention::Unseen || it.extents.are_reached_by(changed)
                    }),
                (_, Some(guest)) if rule.text_user == TextUser::Borrower => {
                    Some(Loan { extents: Extents::of(operand.arg()), _guest: guest.clone() })
                }
                _ => None,
            };
            if let Some((loan, borrower)) = loan.and_then(|it| Some((it, holder.object()?))) {
                let param = std::ptr::from_ref(self.plan().parameter(index)).addr();
                holder.homes()[0].lend((borrower.address().addr(), param), loan, borrower);
            }
        }
    }

    /// Applies to each handle among the arguments its treatment, if that is one that `applies`.
    fn hand_over(
        &self,
        rules: &Rules,
        holder: Holder,
        changed: &[usize],
        applies: impl Fn(Treatment) -> bool,
    ) {
        for (index, (operand, rule)) in self.operands.iter().zip(&rules.arguments).enumerate() {
            let param = self.plan().parameter(index);
            operand.each_handle(&mut |given, value| {
                let treatment = match rule.treatment {
                    _ if operand.arg().form() == Form::List => {
                        rules.recipient.treatment(param.ty, param.custody, value.shape())
                    }
                    Treatment::Nothing | Treatment::Copy if is_retained(rule, given, changed) => {
                        Treatment::Keep
                    }
                    treatment => treatment,
                };
                let treatment = if applies(treatment) { treatment } else { Treatment::Nothing };
                holder.receive(given, value, treatment);
            });
        }
    }
}

/// Whether the holder, whose new pointers are `changed`, may now point into an argument.
fn is_retained(rule: &Rule, given: &Handle, changed: &[usize]) -> bool {
    let object = || given.arg().and_then(|it| it.object(given.permit()));
    match rule.retention {
        _ if rule.needs_storage => false,
        Retention::Never => false,
        Retention::Unseen => true,
        _ if changed.is_empty() => false,
        Retention::Seen => object().is_ok_and(|it| Extents::of(it).are_reached_by(changed)),
        Retention::SeenOrBuffer => object().is_ok_and(|it| {
            let is_its_own = |own| own != 0 && changed.contains(&own);
            Extents::of(it).are_reached_by(changed)
                || layout::pointers(it).any(is_its_own)
                || Profile::of(it.ty()).has_buffer
        }),
    }
}

impl Handle {
    /// Ties this result to the texts that it may point into.
    fn keep_texts(&self, texts: Keeper) {
        match (self.keeper(), self.is_owner()) {
            (Some(keeper), true) => keeper.hold(&texts, Tie::Uses),
            (keeper, _) => {
                keeper.inspect(|it| texts.hold(it, Tie::Uses));
                self.set_keeper(Some(texts));
            }
        }
    }
}
