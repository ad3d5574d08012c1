//! The adapters of containers, optionals and variants: C++ that lists elements, and that takes them in.

use super::keys::{Body, Keys};
use super::{Halt, Outcome};
use metart_model::{
    ChoiceAdapter, ContainerAdapter, ContainerKind, ContainerState, ElementAccess, EntryId,
};

const BEST: &str = "MetaAdapter::Best()";
/// Declares `count` in a thunk that is given one.
const COUNT: &str = "MetaSize& count = *(MetaSize*)argv[0];";

/// The C++ that reads a container: the names of functions, and the spellings of types.
struct Reading {
    begin: String,
    end: String,
    iterator: String,
    /// For a set, the same as `value`.
    key: String,
    value: String,
    key_type: String,
    /// For a map, that of its values.
    value_type: String,
    element: String,
}

/// The parameters that tell a new container its size and state, and the arguments for them.
struct Sizing {
    parameters: String,
    arguments: String,
    /// What its constructor gets if the table has no `construct`.
    default_construct: &'static str,
}

/// Whether the name of a class or its template says that keys may repeat, as `QMultiMap` does.
fn is_named_multi(class: &str) -> bool {
    let template = class.split('<').next().unwrap_or(class);
    metart_model::unqualified(template).to_lowercase().contains("multi")
}

impl Keys<'_, '_, '_> {
    pub(super) fn container(&mut self, kind: ContainerKind) -> Outcome<ContainerAdapter> {
        let (class, reading) = (self.class.clone(), self.reading(kind)?);
        let Reading { element, value_type, .. } = &reading;
        let has_plain_order =
            self.ask_bool("as", &format!("MetaAdapter::has_plain_order<{class}>({BEST})"))?;
        let has_functors = has_plain_order == Some(false) && !self.has("state");
        let state_function = (has_functors || self.has("state")).then(|| {
            let default = format!("MetaAdapter::functors(self, {BEST})");
            self.function("state", &default, Body::Value, &format!("{class} const& self"))
        });
        let state_function = state_function.transpose()?;
        let state_type =
            state_function.as_ref().map(|it| format!("decltype({it}({}))", self.sample()));
        let state_type = state_type.map(|it| self.alias("state", &it)).transpose()?;

        let questions = (
            self.ask_type("value", element)?,
            self.ask_type("state", state_type.as_deref().unwrap_or("void"))?,
            self.ask_bool("value", &format!("::std::is_move_constructible<{value_type}>::value"))?,
            self.ask_bool(
                "value",
                &format!("::std::is_default_constructible<{value_type}>::value"),
            )?,
            self.ask_bool("as", &format!("MetaAdapter::is_hashed<{class}>(nullptr)"))?,
            self.ask_bool("as", &format!("MetaAdapter::has_plain_allocator<{class}>({BEST})"))?,
        );
        let (
            Some(element),
            Some(state),
            Some(is_movable),
            Some(has_default),
            Some(has_hasher),
            Some(has_plain_allocator),
        ) = questions
        else {
            return Err(Halt::Pending);
        };
        // A user's own `construct` may supply the allocator.
        if !has_plain_allocator && self.table.get("construct").is_none_or(|it| it.is_shipped()) {
            let reason = "its allocator has state, which a copy would lose";
            return Err(self.fault("construct", reason.to_owned()));
        }

        let mut sizing = Sizing {
            parameters: "MetaSize count".into(),
            arguments: "count".into(),
            default_construct: match (has_functors, has_hasher) {
                (false, _) => "",
                (true, false) => "state",
                (true, true) => "count, state.first, state.second",
            },
        };
        if let Some(state) = &state_type {
            sizing.parameters += &format!(", {state} const& state");
            sizing.arguments += &format!(", *({state} const*)argv[1]");
        }
        let list = self.listing(kind, &reading, "argv[0]");
        let list = self.entry("begin", &format!("auto& object = *({class} const*)self; {list}"))?;
        let resize = match (self.has("resize") && has_default)
            .then(|| self.resize(kind, &reading, &sizing))
        {
            // A library's `resize` may ask more of the elements than its `push_back` does.
            Some(Err(Halt::Fault(_, written, _))) if written.is_shipped() => None,
            resize => resize.transpose()?,
        };
        let fill = resize.is_none().then(|| self.fill(kind, &reading, &sizing, is_movable));
        let has_keys = matches!(kind, ContainerKind::Set | ContainerKind::Map);
        let find = match has_keys.then(|| self.find(kind, &reading)) {
            Some(Err(_)) if self.table.get("find").is_none_or(|it| it.is_shipped()) => None,
            find => find.transpose()?,
        };
        // Where the load has no use for `add`, only the table can say that the class has one.
        let has_add = self.has("add") || (resize.is_none() && !self.loads_whole(kind));
        let add = match (has_add && is_movable).then(|| self.add_entry(kind, &reading, &sizing)) {
            Some(Err(Halt::Fault(_, written, _))) if written.is_shipped() => None,
            add => add.transpose()?,
        };
        let detach = self.has("detach").then(|| self.detach()).transpose()?;
        let state = match state_function.zip(state_type) {
            Some((function, spelled)) => {
                let (get, default) = self.state_entries(&function, &spelled)?;
                Some(ContainerState { ty: self.types.intern(state), get, default })
            }
            None => None,
        };
        let (element, fill) = (self.types.intern(element), fill.transpose()?);
        let elements = ElementAccess { element, is_movable, list, fill, resize, add, find };
        let is_hashed = has_keys && self.table.hashed.unwrap_or(has_hasher);
        let is_multi = has_keys && self.table.multi.unwrap_or_else(|| is_named_multi(&class));
        Ok(ContainerAdapter { kind, is_hashed, is_multi, elements, state, detach })
    }

    fn reading(&mut self, kind: ContainerKind) -> Outcome<Reading> {
        let (class, sample) = (self.class.clone(), self.sample());
        let object = format!("{class} const& self");
        let [first, last] = match kind {
            ContainerKind::String => ["characters", "characters_end"],
            _ => ["begin", "end"],
        };
        let default = |name| format!("MetaAdapter::{name}(self, {BEST})");
        let begin = self.function("begin", &default(first), Body::Value, &object)?;
        let end = self.function("end", &default(last), Body::Value, &object)?;
        let iterator = self.alias("begin", &format!("decltype({begin}({sample}))"))?;

        let parameters = format!("{object}, {iterator}& it");
        let result = |function: &str| {
            format!("decltype({function}({sample}, ::std::declval<{iterator}&>()))")
        };
        if kind != ContainerKind::Map {
            let value = self.function("value", "*it", Body::Reference, &parameters)?;
            let element = match self.has("element") {
                true => self.named_type("element")?,
                false if self.has("value") => self.alias("value", &plain(&result(&value)))?,
                false => {
                    let result = result(&value);
                    self.alias(
                        "value",
                        &format!("decltype(MetaAdapter::element<{class}, {result}>({BEST}))::Type"),
                    )?
                }
            };
            let (key, key_type, value_type) = (value.clone(), element.clone(), element.clone());
            return Ok(Reading { begin, end, iterator, key, value, key_type, value_type, element });
        }
        let key = self.function("key", "MetaAdapter::first(*it)", Body::Reference, &parameters)?;
        let value =
            self.function("value", "MetaAdapter::second(*it)", Body::Reference, &parameters)?;
        let key_type = self.alias("key", &plain(&result(&key)))?;
        let value_type = match self.has("element") {
            true => self.named_type("element")?,
            false => self.alias("value", &plain(&result(&value)))?,
        };
        let element =
            self.alias("value", &format!("::std::pair<{key_type} const, {value_type}>"))?;
        Ok(Reading { begin, end, iterator, key, value, key_type, value_type, element })
    }

    /// Statements that report the elements of `object` to the listing at `address`.
    fn listing(&self, kind: ContainerKind, reading: &Reading, address: &str) -> String {
        let Reading { begin, end, iterator, key, value, element, .. } = reading;
        let range = format!("*(MetaListing*){address}, {begin}(object), {end}(object)");
        let read = |function| {
            format!("[&]({iterator}& it) -> decltype(auto) {{ return {function}(object, it); }}")
        };
        match kind {
            ContainerKind::Map => {
                // Entries with `first` and `second` are pairs, so a map of those never needs copies.
                let may_copy = self.has("key") || self.has("value");
                let (key, value) = (read(key), read(value));
                format!("MetaAdapter::list_map<{element}, {may_copy}>({range}, {key}, {value});")
            }
            _ if self.has("value") => {
                format!("MetaAdapter::list<{element}>({range}, {});", read(value))
            }
            _ => format!("MetaAdapter::list<{element}>({range}, MetaAdapter::Dereference());"),
        }
    }

    /// Statements that construct `object`, which is destroyed again unless `made.object` is cleared.
    fn construction(&mut self, reading: &Reading, sizing: &Sizing, first: &str) -> Outcome<String> {
        let (Sizing { parameters, arguments, default_construct }, class) =
            (sizing, self.class.clone());
        let element = &reading.element;
        let construct =
            self.constructor(default_construct, &format!("{element}* first, {parameters}"))?;
        Ok(format!(
            "{COUNT} auto* first = ({element}*){first}; \
             MetaAdapter::Guard<{class}> made{{{construct}(result, first, {arguments})}}; \
             auto& object = *made.object;"
        ))
    }

    fn resize(
        &mut self,
        kind: ContainerKind,
        reading: &Reading,
        sizing: &Sizing,
    ) -> Outcome<EntryId> {
        let construction = self.construction(reading, sizing, "nullptr")?;
        let parameters = format!("{}& self, {}", self.class, sizing.parameters);
        let resize = self.function("resize", "", Body::Statements, &parameters)?;
        let (arguments, list) = (&sizing.arguments, self.listing(kind, reading, "argv[2]"));
        let statements =
            format!("{construction} {resize}(object, {arguments}); {list} made.object = nullptr;");
        self.entry("resize", &statements)
    }

    fn fill(
        &mut self,
        kind: ContainerKind,
        reading: &Reading,
        sizing: &Sizing,
        is_movable: bool,
    ) -> Outcome<EntryId> {
        let Reading { begin, end, element, .. } = reading;
        let construction = self.construction(reading, sizing, "argv[2]")?;
        let object = format!("{}& self, {}", self.class, sizing.parameters);
        let arguments = format!("object, {}", sizing.arguments);
        let is_whole = self.loads_whole(kind);
        let loading = if is_whole {
            let default = format!("MetaAdapter::assign(self, first, count, {BEST})");
            let load = self.function(
                "load",
                &default,
                Body::Statements,
                &format!("{object}, {element}* first"),
            )?;
            format!("{load}({arguments}, first);")
        } else {
            let default = format!("MetaAdapter::reserve(self, count, {BEST})");
            let reserve = self.function("reserve", &default, Body::Statements, &object)?;
            let add = self.add_function(kind, reading, sizing, is_movable)?;
            let parts = match kind {
                ContainerKind::Map => "MetaAdapter::mutate(first[i].first), first[i].second",
                _ => "first[i]",
            };
            format!(
                "{reserve}({arguments}); for (MetaSize i = 0; i < count; ++i) {add}({arguments}, {parts});"
            )
        };
        let statements = format!(
            "{construction} {loading} \
             count = MetaAdapter::size(object, count, {begin}(object), {end}(object), {BEST}); \
             made.object = nullptr;"
        );
        self.entry(if is_whole { "load" } else { "add" }, &statements)
    }

    /// Whether all elements go in at once, by `load`.
    fn loads_whole(&self, kind: ContainerKind) -> bool {
        self.has("load") || (kind == ContainerKind::String && !self.has("add"))
    }

    fn add_function(
        &mut self,
        kind: ContainerKind,
        reading: &Reading,
        sizing: &Sizing,
        is_movable: bool,
    ) -> Outcome<String> {
        let Reading { key_type, value_type, .. } = reading;
        let default = match (kind, is_movable) {
            (ContainerKind::Map, true) => format!("MetaAdapter::put(self, key, value, {BEST})"),
            (ContainerKind::Map, false) => "(void)self[::std::move(key)]".to_owned(),
            (ContainerKind::Set, _) => format!("MetaAdapter::insert(self, value, {BEST})"),
            (_, true) => format!("MetaAdapter::append(self, value, {BEST})"),
            (_, false) => "self.emplace_back()".to_owned(),
        };
        let key =
            if kind == ContainerKind::Map { format!("{key_type}& key, ") } else { String::new() };
        let parameters =
            format!("{}& self, {}, {key}{value_type}& value", self.class, sizing.parameters);
        self.function("add", &default, Body::Statements, &parameters)
    }

    fn add_entry(
        &mut self,
        kind: ContainerKind,
        reading: &Reading,
        sizing: &Sizing,
    ) -> Outcome<EntryId> {
        let (Reading { key_type, value_type, .. }, class) = (reading, self.class.clone());
        let add = self.add_function(kind, reading, sizing, true)?;
        let parts = match kind {
            ContainerKind::Map => format!("*({key_type}*)argv[2], *({value_type}*)argv[3]"),
            _ => format!("*({value_type}*)argv[2]"),
        };
        self.entry(
            "add",
            &format!("{COUNT} {add}(*({class}*)self, {}, {parts});", sizing.arguments),
        )
    }

    fn detach(&mut self) -> Outcome<EntryId> {
        let class = self.class.clone();
        let detach = self.function("detach", "", Body::Statements, &format!("{class}& self"))?;
        self.entry("detach", &format!("{detach}(*({class}*)self);"))
    }

    fn find(&mut self, kind: ContainerKind, reading: &Reading) -> Outcome<EntryId> {
        let (Reading { end, iterator, key, value, key_type, element, .. }, class) =
            (reading, self.class.clone());
        let default = format!("MetaAdapter::find(self, key, {BEST})");
        let parameters = format!("{class} const& self, {key_type} const& key");
        let find = self.function("find", &default, Body::Value, &parameters)?;
        let address = match kind {
            ContainerKind::Map => format!(
                "MetaAdapter::pair_at<{element}>(__builtin_addressof({key}(object, it)), {value}(object, it))"
            ),
            _ => format!("__builtin_addressof({key}(object, it))"),
        };
        let statements = format!(
            "auto& object = *({class} const*)self; {iterator} it = {find}(object, *({key_type}*)argv[0]); \
             *(const void**)result = it != {end}(object) ? {address} : nullptr;"
        );
        self.entry("find", &statements)
    }

    fn state_entries(
        &mut self,
        function: &str,
        state: &str,
    ) -> Outcome<(EntryId, Option<EntryId>)> {
        let class = self.class.clone();
        let get =
            self.entry("state", &format!("::new (result) {state}({function}(*({class}*)self));"))?;
        if !self.has("default_state") {
            return Ok((get, None));
        }
        let default = self.function("default_state", "", Body::Value, "MetaSize count")?;
        let statements = format!("{COUNT} ::new (result) {state}({default}(count));");
        Ok((get, Some(self.entry("default_state", &statements)?)))
    }

    pub(super) fn optional(&mut self) -> Outcome<ChoiceAdapter> {
        let class = self.class.clone();
        let default = format!("MetaAdapter::has_value(self, {BEST})");
        let has_value =
            self.function("has_value", &default, Body::Value, &format!("{class} const& self"))?;
        let value = self.alternative(true)?;
        let index = self
            .entry("has_value", &format!("*(MetaSize*)result = !{has_value}(*({class}*)self);"))?;
        Ok(ChoiceAdapter { is_optional: true, index, alternatives: vec![value] })
    }

    pub(super) fn variant(&mut self) -> Outcome<ChoiceAdapter> {
        let class = self.class.clone();
        let index =
            self.function("index", "self.index()", Body::Value, &format!("{class} const& self"))?;
        let (prologue, mut alternatives) = (self.prologue.clone(), Vec::new());
        for argument in self.ty.template_arguments().into_iter().flatten() {
            let spelled =
                self.tools.speller.spell(argument).map_err(|reason| self.fault("as", reason))?;
            self.prologue = format!("{prologue}using ::std::get; using Alternative = {spelled}; ");
            alternatives.push(self.alternative(false));
        }
        if alternatives.is_empty() {
            return Err(
                self.fault("as", "it has no template arguments to be its alternatives".into())
            );
        }
        let alternatives = alternatives.into_iter().collect::<Outcome<_>>()?;
        let index = self
            .entry("index", &format!("*(MetaSize*)result = MetaSize({index}(*({class}*)self));"))?;
        Ok(ChoiceAdapter { is_optional: false, index, alternatives })
    }

    /// The value of an optional, or the variant's alternative that the prologue names.
    fn alternative(&mut self, is_optional: bool) -> Outcome<ElementAccess> {
        let class = self.class.clone();
        let default = match is_optional {
            true => format!("MetaAdapter::value(self, {BEST})"),
            false => "get<Alternative>(self)".to_owned(),
        };
        let value =
            self.function("value", &default, Body::Reference, &format!("{class} const& self"))?;
        let spelled =
            self.alias("value", &plain(&format!("decltype({value}({}))", self.sample())))?;
        // A stream describes an alternative before its variant, so the two may not hold each other.
        let lies_inside = format!(
            "sizeof({spelled}) < sizeof({class}) || ::std::is_trivially_copyable<{spelled}>::value"
        );
        let questions = (
            self.ask_type("value", &spelled)?,
            self.ask_bool("value", &format!("::std::is_move_constructible<{spelled}>::value"))?,
            self.ask_bool("value", &lies_inside)?,
        );
        let (Some(element), Some(is_movable), Some(lies_inside)) = questions else {
            return Err(Halt::Pending);
        };
        if !lies_inside {
            return Err(self.fault("value", "its value does not lie inside it".to_owned()));
        }
        let (arguments, add) = match (is_optional, is_movable) {
            (false, _) => ("::std::move(value)", String::new()),
            (true, _) if self.has("construct") => ("", String::new()),
            (true, true) => ("", format!("MetaAdapter::emplace(self, value, {BEST})")),
            (true, false) => ("", "self.emplace()".to_owned()),
        };
        let arguments = if self.has("add") { "" } else { arguments };
        let construct = self.constructor(arguments, &format!("{spelled}& value"))?;
        let add = self.function(
            "add",
            &add,
            Body::Statements,
            &format!("{class}& self, {spelled}& value"),
        )?;
        let list = format!(
            "MetaAdapter::list<{spelled}>(*(MetaListing*)argv[0], 0, 1, \
             [&](int) -> decltype(auto) {{ return {value}(*({class} const*)self); }});"
        );
        let fill = format!(
            "auto& value = *({spelled}*)argv[2]; MetaAdapter::Guard<{class}> made{{{construct}(result, value)}}; \
             {add}(*made.object, value); made.object = nullptr;"
        );
        let (list, fill) = (self.entry("value", &list)?, Some(self.entry("add", &fill)?));
        let element = self.types.intern(element);
        Ok(ElementAccess { element, is_movable, list, fill, resize: None, add: None, find: None })
    }
}

/// A type less its reference and its qualifiers.
fn plain(ty: &str) -> String {
    format!("::std::remove_cv_t<::std::remove_reference_t<{ty}>>")
}
