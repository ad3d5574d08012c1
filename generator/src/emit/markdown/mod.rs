//! A library's reference page: its classes with their layouts, then its other declarations.

mod layout;
mod text;

use metart_model::{
    Access, Class, ClassKey, Constant, Enum, Function, Library, Qualified, Source, TypeDef, TypeId,
    TypeKind, Variable,
};

use layout::{Content, Part};
use text::{anchor, code, code_cell, paragraphs, prose, table};

const NOTICE: &str = "<!-- Written by metagen. Do not edit: run metagen again. -->";

/// Whether a file that begins so was written here. Pages of release 0.1 lack the notice, and are
/// known by the anchor, the heading and the place that open a section.
pub fn is_output(head: &str) -> bool {
    let has_section = head.contains("\"></a>\n\n## ") && head.contains("\n\nDeclared at `");
    head.lines().nth(2) == Some(NOTICE) || (head.starts_with("# ") && has_section)
}

pub fn render(library: &Library) -> String {
    let mut types: Vec<_> = library.types.iter().filter(|ty| has_section(ty)).collect();
    types.sort_by_key(|ty| &ty.name);

    let mut page = Page { library, blocks: Vec::new() };
    page.blocks.push(format!("# {} {}", prose(&library.name), library.version));
    page.blocks.push(NOTICE.to_owned());
    page.index(&types);
    for ty in types {
        match &ty.kind {
            TypeKind::Class(class) => page.class(ty, class),
            TypeKind::Enum(def) => page.enumeration(ty, def),
            _ => {}
        }
    }
    page.functions("## Functions", &library.functions);
    page.variables("## Variables", &library.variables);
    page.aliases();
    page.blocks.join("\n\n") + "\n"
}

fn has_section(ty: &TypeDef) -> bool {
    match &ty.kind {
        TypeKind::Class(class) => class.is_own,
        TypeKind::Enum(def) => def.is_own,
        _ => false,
    }
}

struct Page<'a> {
    library: &'a Library,
    blocks: Vec<String>,
}

impl Page<'_> {
    fn index(&mut self, types: &[&TypeDef]) {
        if !types.is_empty() {
            let links: Vec<_> = types.iter().map(|ty| link(code(&ty.name), ty)).collect();
            self.blocks.push(links.join(" ·\n"));
        }
    }

    fn heading(&mut self, keyword: &str, ty: &TypeDef, source: &Source, facts: &str) {
        self.blocks.push(format!("<a id=\"{}\"></a>", anchor(&ty.name)));
        self.blocks.push(format!("## {keyword} {}", code(&ty.name)));
        self.blocks.extend(paragraphs(&source.doc));
        let place = code(&format!("{}:{}", source.file, source.line));
        self.blocks.push(format!("Declared at {place}. {facts}"));
    }

    fn class(&mut self, ty: &TypeDef, class: &Class) {
        let keyword = match class.key {
            ClassKey::Class => "class",
            ClassKey::Struct => "struct",
            ClassKey::Union => "union",
        };
        let mut facts = format!("Size {}, alignment {}.", ty.size, ty.align);
        if class.is_abstract {
            facts += " Abstract.";
        }
        self.heading(keyword, ty, &class.source, &facts);

        if !class.bases.is_empty() {
            let bases = class.bases.iter().map(|base| {
                let shared = if base.is_virtual { " virtual" } else { "" };
                let base_type = &self.library[base.ty];
                format!("{}{shared} {}", base.access, link(code(&base_type.name), base_type))
            });
            self.blocks.push(format!("Bases: {}.", bases.collect::<Vec<_>>().join(", ")));
        }

        let parts = layout::parts(self.library, ty, class);
        if parts.iter().any(|part| !matches!(part.content, Content::Padding)) {
            let header = ["Offset:", "Size:", "Member", "Type", "Access", "Description"];
            let layout = table(header, parts.iter().map(|part| self.layout_row(part)));
            self.blocks.extend(["### Layout".to_owned(), layout]);
        }
        self.functions("### Constructors", &class.constructors);
        self.functions("### Methods", &class.methods);
        self.variables("### Static members", &class.statics);
    }

    fn layout_row(&self, part: &Part) -> [String; 6] {
        let (offset, size) = (part.offset.to_string(), part.size.to_string());
        let (member, ty) = match part.content {
            Content::VtablePointer => ("*vtable pointer*", None),
            Content::Padding => ("*padding*", None),
            Content::Base(ty) => ("*base*", Some(ty)),
            Content::VirtualBase(ty) => ("*virtual base*", Some(ty)),
            Content::Field(field) => {
                let (offset, size) = field.bits.map_or((offset, size), |bits| {
                    (format!("{}, bit {}", part.offset, bits.shift), format!("{} bits", bits.width))
                });
                let (name, ty) = (code_cell(&field.name), self.type_cell(field.ty));
                return [
                    offset,
                    size,
                    name,
                    ty,
                    field.access.to_string(),
                    prose(&field.source.doc),
                ];
            }
        };
        let ty = ty.map(|ty| self.type_cell(Qualified::plain(ty))).unwrap_or_default();
        [offset, size, member.to_owned(), ty, String::new(), String::new()]
    }

    fn enumeration(&mut self, ty: &TypeDef, def: &Enum) {
        let keyword = if def.is_scoped { "enum class" } else { "enum" };
        self.heading(
            keyword,
            ty,
            &def.source,
            &format!("Held as {}.", code(def.underlying.name())),
        );
        if !def.enumerators.is_empty() {
            let rows = def.enumerators.iter();
            let rows = rows.map(|e| [code_cell(&e.name), e.value.to_string(), prose(&e.doc)]);
            self.blocks.push(table(["Name", "Value:", "Description"], rows));
        }
    }

    fn functions(&mut self, heading: &str, functions: &[Function]) {
        let items: Vec<_> = functions.iter().map(function_item).collect();
        if !items.is_empty() {
            self.blocks.extend([heading.to_owned(), items.join("\n")]);
        }
    }

    fn variables(&mut self, heading: &str, variables: &[Variable]) {
        if !variables.is_empty() {
            let rows = variables.iter().map(|variable| {
                let value = variable.constant.as_ref().map(|value| code_cell(&literal(value)));
                let (name, ty) = (code_cell(&variable.name), self.type_cell(variable.ty));
                let access = variable.access.to_string();
                [name, ty, value.unwrap_or_default(), access, prose(&variable.source.doc)]
            });
            let variables = table(["Name", "Type", "Value", "Access", "Description"], rows);
            self.blocks.extend([heading.to_owned(), variables]);
        }
    }

    fn aliases(&mut self) {
        if !self.library.aliases.is_empty() {
            let rows = self.library.aliases.iter();
            let rows = rows.map(|a| [code_cell(&a.name), self.type_cell(Qualified::plain(a.ty))]);
            let aliases = table(["Name", "Type"], rows);
            self.blocks.extend(["## Aliases".to_owned(), aliases]);
        }
    }

    /// Leads to the section of the type, or of what it points to or holds.
    fn type_cell(&self, qualified: Qualified) -> String {
        let ty = &self.library[qualified.ty];
        let words = [(qualified.is_const, "const"), (qualified.is_volatile, "volatile")];
        let words = words.into_iter().filter_map(|(applies, word)| applies.then_some(word));
        let spelling = words.fold(ty.name.clone(), |name, word| match ty.kind {
            TypeKind::Pointer(_) | TypeKind::MemberPointer { .. } => format!("{name} {word}"),
            _ => format!("{word} {name}"),
        });
        link(code_cell(&spelling), self.innermost(qualified.ty))
    }

    fn innermost(&self, id: TypeId) -> &TypeDef {
        match self.library[id].kind {
            TypeKind::Pointer(to)
            | TypeKind::LvalueReference(to)
            | TypeKind::RvalueReference(to) => self.innermost(to.ty),
            TypeKind::Array { element, .. } => self.innermost(element),
            _ => &self.library[id],
        }
    }
}

fn link(label: String, ty: &TypeDef) -> String {
    if has_section(ty) { format!("[{label}](#{})", anchor(&ty.name)) } else { label }
}

fn function_item(function: &Function) -> String {
    let mut notes = Vec::new();
    if function.access != Access::Public {
        notes.push(function.access.to_string());
    }
    if function.is_virtual {
        notes.push(if function.is_pure { "pure virtual" } else { "virtual" }.to_owned());
    }
    if function.is_implicit {
        notes.push("implicit".to_owned());
    }
    if let Err(reason) = &function.call {
        notes.push(format!("not callable, because {}", prose(reason)));
    }
    let mut item = format!("- {}", code(&function.signature));
    if !notes.is_empty() {
        item += &format!(" ({})", notes.join("; "));
    }
    paragraphs(&function.source.doc).iter().fold(item, |item, text| item + "\\\n  " + text)
}

fn literal(constant: &Constant) -> String {
    match constant {
        Constant::Integer(value) => value.to_string(),
        Constant::Float(value) => format!("{value:?}"),
        Constant::Text(text) => format!("{text:?}"),
        Constant::Null => "nullptr".to_owned(),
    }
}
