//! Smart pointers.

use super::class::{StandardClass, unfamiliar};
use super::containers::WORD;
use super::context::Context;
use crate::ast::is_standard;
use crate::clang::{Type, TypeClass};
use crate::code::Attempt;
use metart_model::{EntryId, Part, Qualified, StandardKind};

/// What the pointer leads to, and whether that is the first of an array.
fn target<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
) -> Attempt<(Type<'tu>, Qualified, bool)> {
    let owned = class.argument(0)?;
    let element = owned.element().filter(|_| owned.kind() == TypeClass::Array);
    let ty = element.unwrap_or(owned);
    let qualified = Qualified { is_const: owned.is_const(), ..cx.types.qualified(ty) };
    Ok((ty.unqualified(), qualified, element.is_some()))
}

pub fn unique<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    let (ty, target, is_array) = target(class, cx)?;
    let is_default = |ty: &Type| is_standard(*ty, "default_delete", cx.headers);
    let deleter = class.argument(1).ok().filter(|deleter| !is_default(deleter));
    let mut pointers = class.members.iter().filter(|it| it.ty.kind() == TypeClass::Pointer);
    let pointer = pointers
        .find(|member| member.ty.pointee().is_some_and(|it| it.unqualified() == ty))
        .ok_or("its deleter gives it a handle in place of a pointer")?;
    let deleter = deleter.map(|deleter| -> Attempt<Part> {
        Ok(class.all_of(deleter).next().ok_or_else(unfamiliar)?.part(cx))
    });
    Ok(StandardKind::UniquePtr {
        target,
        is_array,
        pointer: pointer.offset,
        deleter: deleter.transpose()?,
    })
}

pub fn shared<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    let (_, target, is_array) = target(class, cx)?;
    class.expect("_M_ptr|__ptr_", 0)?;
    class.expect("_M_pi|__cntrl_", WORD)?;
    let make_block = control_block(class, cx)?;
    Ok(StandardKind::SharedPtr { target, is_array, is_weak: class.name == "weak_ptr", make_block })
}

/// The first members of the runtime's `ControlBlockType`.
const BLOCK_TYPE: &str = "\
struct SharedBlockType {
  void (*dispose)(const void*, void*, void* const*, void*);
  const void* target;
  std::size_t offset;

  void run(void* block) const noexcept {
    if (dispose) dispose(target, static_cast<char*>(block) + offset, nullptr, nullptr);
  }
};";

/// One class of control block serves every type, since its `type` says how to destroy what it owns.
fn control_block<'tu>(class: &StandardClass<'tu>, cx: &Context<'_, 'tu>) -> Attempt<EntryId> {
    let gnu = ["_M_dispose", "_M_destroy"];
    let (name, base, [dispose, destroy], header) = match (class.is_gnu(), class.is_tr1()) {
        (true, false) => ("SharedBlock", "std::_Sp_counted_base<>", gnu, 2 * WORD),
        (true, true) => ("Tr1SharedBlock", "std::tr1::_Sp_counted_base<>", gnu, 2 * WORD),
        (false, _) => {
            let llvm = ["__on_zero_shared", "__on_zero_shared_weak"];
            ("SharedBlock", "std::__shared_weak_count", llvm, 3 * WORD)
        }
    };
    let get_deleter = match class.is_gnu() {
        true => {
            "  void* _M_get_deleter(const std::type_info&) noexcept override { return nullptr; }\n"
        }
        false => "",
    };
    cx.code.support("SharedBlockType", BLOCK_TYPE);
    cx.code.support(
        name,
        &format!(
            "struct {name} final : {base} {{\n  \
               const SharedBlockType* type = nullptr;\n\n  \
               void {dispose}() noexcept override {{ type->run(this); }}\n  \
               void {destroy}() noexcept override {{ __builtin_free(this); }}\n\
             {get_deleter}}};"
        ),
    );
    cx.checks.confirm(class.ty, &format!("sizeof({name}) == {}", header + WORD));
    cx.entries.thunk(&format!("::new (result) {name};"))
}
