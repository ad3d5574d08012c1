//! A class's layout and members.

use super::Builder;
use super::function::Site;
use crate::clang::{Cursor, Kind, Type};
use crate::classes::{anonymous_record, bare_name, is_inherited, is_polymorphic, virtual_bases};
use crate::headers::Origin;
use foldhash::HashSet;
use metart_model::{
    Access, Base, Bits, Class, ClassKey, ClassRules, Field, FieldRules, FunctionKind, Target,
    VirtualBase,
};

/// The declarations in a class's body and, if those are its template's, `true`.
fn written_members(class: Cursor) -> (Vec<Cursor>, bool) {
    let members = class.children();
    let has_body = members.iter().any(|it| {
        it.is_function()
            || matches!(
                it.kind(),
                Kind::Field | Kind::Variable | Kind::Using | Kind::Alias | Kind::FunctionTemplate
            )
    });
    let mut patterns = std::iter::successors(class.pattern(), |pattern| pattern.pattern());
    match patterns.find_map(Cursor::definition).filter(|_| !has_body) {
        Some(template) => (template.children(), true),
        None => (members, false),
    }
}

/// The functions that a `using` declaration brings into a class.
fn brought_in<'tu>(using: Cursor<'tu>, class: Cursor<'tu>) -> Vec<Cursor<'tu>> {
    fn look_up<'tu>(class: Type<'tu>, wanted: &dyn Fn(&Cursor) -> bool) -> Vec<Cursor<'tu>> {
        let in_base = |base: Cursor<'tu>| match base
            .ty()
            .methods()
            .into_iter()
            .filter(wanted)
            .collect::<Vec<_>>()
        {
            none if none.is_empty() => look_up(base.ty(), wanted),
            found => found,
        };
        class.bases().into_iter().flat_map(in_base).collect()
    }
    let (mut used, name) = (using.used(), using.name());
    // In a template, one that names a dependent base is not resolved.
    if !used.iter().any(|it| it.kind() != Kind::Using) {
        let mut classes = class
            .ty()
            .bases()
            .into_iter()
            .filter_map(|it| it.ty().canonical().declaration())
            .chain([class]);
        used = match classes.any(|it| it.name() == bare_name(using)) {
            true => look_up(class.ty(), &|method| method.kind() == Kind::Constructor),
            false => look_up(class.ty(), &|method| method.name() == name),
        };
    }
    let is_special = |it: &Cursor| {
        it.is_copy_constructor()
            || it.is_move_constructor()
            || it.is_implicit()
            || (it.kind() == Kind::Constructor && it.arguments().is_empty())
    };
    used.retain(|it| (it.is_function() || it.kind() == Kind::FunctionTemplate) && !is_special(it));
    used
}

impl<'tu> Builder<'_, 'tu> {
    pub(super) fn class(&mut self, ty: Type<'tu>, declaration: Cursor<'tu>) -> Class {
        let (name, is_instance) = (self.name(ty), declaration.pattern().is_some());
        let is_own = self.requested.contains(&ty)
            || (!declaration.is_unnamed()
                && self.is_own(declaration, &name)
                && (!is_instance || self.is_affordable(ty, &name)));
        if self.requested.contains(&ty) {
            let bases = ty.bases().into_iter().map(|base| base.ty().unqualified());
            self.requested.extend(
                bases.filter(|&base| base.declaration().and_then(Cursor::pattern).is_some()),
            );
        }
        let (members, is_template) =
            if is_own { written_members(declaration) } else { Default::default() };
        let mut class = Class {
            key: match declaration.kind() {
                Kind::Class => ClassKey::Class,
                Kind::Union => ClassKey::Union,
                _ => ClassKey::Struct,
            },
            is_own,
            layout_only: (!is_own).then(|| self.cure_for_layout_only(declaration, &name)).flatten(),
            is_polymorphic: is_polymorphic(ty),
            is_abstract: declaration.is_abstract(),
            is_final: self.traits(ty).is_final(),
            shallow_copy: None,
            has_destructor_body: super::copies::has_destructor_body(ty),
            bases: self.bases(ty, declaration),
            virtual_bases: Vec::new(),
            fields: Vec::new(),
            constructors: Vec::new(),
            methods: Vec::new(),
            statics: Vec::new(),
            vtable: None,
            rules: ClassRules::default(),
            source: self.source(declaration),
        };
        for base in virtual_bases(ty) {
            let offset = declaration.base_offset(base).map(|bits| bits / 8);
            let offset = offset.or_else(|| self.indirect_offset(ty, base.ty())).unwrap_or_default();
            class.virtual_bases.push(VirtualBase { ty: self.intern(base.ty()), offset });
        }
        let depth = self.depth + u8::from(is_instance);
        let depth_of = |access| depth + u8::from(access != Access::Public);
        for field in ty.fields() {
            self.depth = depth_of(field.access());
            class.fields.extend(self.field(ty, field));
        }
        if !self.is_sketch() {
            self.confirm_fields(ty, ty, 0);
        }

        self.holder = None;
        let mut sites = if is_own { sites(declaration, &members) } else { Vec::new() };
        self.drop_unchosen(&name, &mut sites);
        drop_hidden(&mut sites);
        let instances = self.instances.remove(&Some(ty)).unwrap_or_default();
        let instance = |(cursor, name)| Site { instance: Some(name), ..Site::of(cursor, Some(ty)) };
        sites.extend(instances.into_iter().map(instance));
        sites.extend(self.comparisons(ty, &members));
        for site in sites {
            self.depth = depth_of(site.access);
            if !self.keeps_member(&name, site.cursor) {
                continue;
            }
            if self.is_sketch() {
                self.sketch_function(&site);
            } else {
                let function = self.function(&site);
                match function.kind {
                    FunctionKind::Constructor => class.constructors.push(function),
                    _ => class.methods.push(function),
                }
            }
        }
        for friend in members.iter().filter(|member| is_template && member.kind() == Kind::Friend) {
            self.friend_of_instance(ty, *friend);
        }
        for member in members.into_iter().filter(|member| member.kind() == Kind::Variable) {
            let cursor =
                if is_template { self.static_of_instance(ty, member) } else { Some(member) };
            if let Some(cursor) = cursor.filter(|&cursor| self.keeps_member(&name, cursor)) {
                class.statics.push(self.variable(cursor, cursor.name()));
            }
        }
        class
    }

    /// How the user gets the methods of a class that is not the library's own. `None` for one that
    /// can have none to miss: a class with no name, or a struct of the C library.
    fn cure_for_layout_only(&mut self, class: Cursor<'tu>, name: &str) -> Option<String> {
        let header = self.header(class).filter(|_| !class.is_unnamed())?;
        Some(match header.origin {
            Origin::Standard if class.ty().methods().iter().all(|it| it.is_implicit()) => {
                return None;
            }
            Origin::Own if !self.is_own(class, name) => {
                "have `only` and `exclude` keep it".to_owned()
            }
            Origin::Foreign => format!("give metagen its header too, {}", header.name),
            _ => "name it in `instantiate`".to_owned(),
        })
    }

    fn keeps_member(&mut self, class: &str, member: Cursor) -> bool {
        self.context.config.exclude.is_empty()
            || !self.is_excluded(&format!("{class}::{}", member.name()))
    }

    /// libclang gives only the offsets of direct bases, but it can fold a cast of a known object.
    fn indirect_offset(&mut self, class: Type<'tu>, base: Type<'tu>) -> Option<usize> {
        class.declaration().filter(|declaration| !declaration.is_abstract())?;
        let (class, base) = (self.spell(class).ok()?, self.spell(base.unqualified()).ok()?);
        let object = self.declare("object", &format!("extern {class} @;")).ok()?;
        let distance = format!(
            "(char*)({base}*)__builtin_addressof({object}) - (char*)__builtin_addressof({object})"
        );
        self.ask(&format!("__builtin_constant_p({distance}) ? {distance} : -1"))?.try_into().ok()
    }

    fn bases(&mut self, ty: Type<'tu>, declaration: Cursor<'tu>) -> Vec<Base> {
        let bases = ty.bases();
        let describe = |base: &Cursor<'tu>| {
            let offset = declaration.base_offset(*base).unwrap_or_default() / 8;
            let is_virtual = base.is_virtual_base();
            let spelled = self.spell(ty).ok().zip(self.spell(base.ty().unqualified()).ok());
            let upcast = spelled.and_then(|(class, base)| {
                // An only base that comes first has nowhere else to be.
                if bases.len() == 1 && offset == 0 && !is_virtual {
                    self.confirm(&format!("__is_base_of({base}, {class})"));
                    return None;
                }
                self.plain_thunk(&format!("*(void**)result = ({base}*)({class}*)self;")).ok()
            });
            Base { ty: self.intern(base.ty()), access: base.access(), is_virtual, offset, upcast }
        };
        bases.iter().map(describe).collect()
    }

    fn field(&mut self, owner: Type<'tu>, field: Cursor<'tu>) -> Option<Field> {
        let name = if anonymous_record(field).is_some() { String::new() } else { field.name() };
        let (position, width) = (field.field_offset()?, field.bit_width());
        if name.is_empty() && width.is_some() {
            return None;
        }
        let bits = width.map(|width| {
            // No pointer to member reaches a bit-field, so a private one cannot be confirmed.
            let class = self.spell(owner).ok().filter(|_| field.access() == Access::Public);
            let read = |class| format!("*(MetaSize*)result = MetaSize((({class}*)self)->{name});");
            let probe = class.and_then(|class| self.plain_thunk(&read(class)).ok());
            let width = width.min(8 * field.ty().size().unwrap_or(1));
            Bits { shift: (position % 8) as u8, width: width as u8, probe }
        });
        Some(Field {
            name,
            ty: self.qualified(field.ty()),
            access: field.access(),
            is_mutable: field.is_mutable(),
            offset: position / 8,
            bits,
            target: Target::Unknown,
            is_storage: super::signs::is_storage(field),
            is_address: super::signs::is_address(field.ty()),
            rules: FieldRules::default(),
            source: self.source(field),
        })
    }

    /// `part` is `class` itself, or an anonymous member of it that lies at `start`.
    fn confirm_fields(&mut self, class: Type<'tu>, part: Type<'tu>, start: usize) {
        for field in part.fields().into_iter().filter(|field| field.bit_width().is_none()) {
            let offset = start + field.field_offset().unwrap_or_default() / 8;
            match anonymous_record(field) {
                Some(inner) => self.confirm_fields(class, inner.ty(), offset),
                None => self.confirm_field(class, field, offset),
            }
        }
    }
}

/// Every function that a class declares or republishes.
fn sites<'tu>(class: Cursor<'tu>, members: &[Cursor<'tu>]) -> Vec<Site<'tu>> {
    let ty = class.ty().unqualified();
    let is_listed = |method: &Cursor| match method.kind() {
        Kind::Destructor => false,
        // Overload resolution passes over a defaulted move that is deleted.
        _ if method.is_defaulted()
            && method.is_deleted()
            && (method.is_move_constructor() || method.is_move_assignment()) =>
        {
            false
        }
        Kind::Constructor => !is_inherited(*method),
        _ => !method.is_implicit(),
    };
    let templates = members.iter().copied().filter(|it| it.kind() == Kind::FunctionTemplate);
    let declared = ty.methods().into_iter().filter(is_listed).chain(templates);
    let mut sites: Vec<_> = declared.map(|method| Site::of(method, Some(ty))).collect();
    for using in members.iter().filter(|member| member.kind() == Kind::Using) {
        for function in brought_in(*using, class) {
            let site = Site::of(function, Some(ty));
            let access = if site.is_constructor() { site.access } else { using.access() };
            sites.push(Site { access, ..site });
        }
    }
    sites
}

/// A member hides what `using` brings in.
fn drop_hidden(sites: &mut Vec<Site>) {
    let mut seen = HashSet::default();
    sites.retain(|site| {
        let (name, ty) = (site.cursor.name(), site.cursor.ty().canonical());
        let name = if site.is_constructor() { String::new() } else { name };
        site.cursor.kind() == Kind::FunctionTemplate
            || seen.insert((
                name,
                ty.parameters(),
                super::names::function_qualifiers(ty),
                (site.cursor.kind() == Kind::Conversion).then_some(ty),
            ))
    });
}
