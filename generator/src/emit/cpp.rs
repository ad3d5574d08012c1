//! The C++ file: tables, small thunks, and the model as one constant.
//!
//! Invariant: all but two weak symbols are internal, so any number of these files link together.

use crate::code::{FragmentId, FragmentKind, Fragments, Macros, SourceFile, string_literal};
use crate::codegen::Check;
use metart_model::abi;
use metart_model::{Library, blob};

/// With its number, the name of a chunk of the table.
pub const CHUNK_PREFIX: &str = "metart_chunk_";
const BLOB_BYTES_PER_LINE: usize = 64;
const HEADING: &str = "// The meta objects of module `";

/// Whether a file that begins so was written here. A licence may have been put above the heading.
pub fn is_output(head: &str) -> bool {
    head.lines().any(|line| line.starts_with(HEADING))
}

/// A module's C++, whole or in parts that compile separately.
#[derive(Clone, Copy)]
pub struct Module<'a> {
    pub library: &'a Library,
    pub entries: &'a [FragmentId],
    pub checks: &'a [Check],
    pub code: &'a Fragments,
    pub directives: &'a str,
    /// A header that the compiler is given in place of the directives.
    pub precompiled: Option<&'a std::path::Path>,
    pub macros: &'a Macros,
}

impl Module<'_> {
    /// Part `part` of `parts`. The first holds all that is not an entry.
    pub fn part(&self, part: usize, parts: usize) -> SourceFile {
        let Module { library, entries, checks, .. } = *self;
        let is_here = |chunk: usize| chunk % parts == part;
        let chunks: Vec<_> = entries.chunks(abi::CHUNK_LEN).enumerate().collect();
        let mut roots: Vec<_> = checks.iter().filter(|_| part == 0).map(|it| it.fragment).collect();
        roots.extend(chunks.iter().filter(|it| is_here(it.0)).flat_map(|it| it.1));

        let mut source = self.opening();
        for id in self.code.closure(&roots) {
            if !matches!(self.code[id].kind, FragmentKind::Entry(_)) {
                source.add_for(id, &self.code[id].text);
            }
        }
        let linkage = match parts {
            1 => "",
            _ => "extern \"C\" __attribute__((visibility(\"hidden\"))) ",
        };
        for (chunk, entries) in chunks {
            if is_here(chunk) {
                self.chunk(&mut source, chunk, entries, linkage);
            } else if part == 0 {
                source.add(&format!("{linkage}const MetaEntry {CHUNK_PREFIX}{chunk};"));
            }
        }
        if part == 0 {
            self.descriptor(&mut source);
        }
        source.add("\n}\n}");
        if part == 0 {
            source.add("");
            weak_function(&mut source, abi::ANCHOR_SYMBOL);
            weak_function(&mut source, &format!("{}{}", abi::KEEP_SYMBOL_PREFIX, library.name));
        }
        self.after_headers(source)
    }

    /// Every fragment on a line of its own, and no table: for a compiler to point at its errors.
    pub fn one_per_line(&self) -> SourceFile {
        let mut source = self.opening();
        for id in self.code.closure(self.entries) {
            source.add_for(id, &self.code[id].text);
        }
        source.add("\n}\n}");
        self.after_headers(source)
    }

    /// The whole file, of which `code` is all that follows the headers.
    fn after_headers(&self, code: SourceFile) -> SourceFile {
        let mut source = SourceFile::default();
        source.add(&format!(
            "{HEADING}{}`, written by metagen. Do not edit: run metagen again.\n\n",
            self.library.name
        ));
        if self.precompiled.is_none() {
            source.add(SourceFile::PREAMBLE);
            source.add(self.directives);
        }
        source.add_without_macros(code, self.macros);
        source
    }

    /// What lies between the headers and the first fragment. It leaves two namespaces open.
    fn opening(&self) -> SourceFile {
        let mut source = SourceFile::default();
        source.add(&self.code.includes(&self.code.closure(self.entries)));
        source.add(&format!("namespace {{\nnamespace metart_{} {{\n\n", self.library.name));
        source.add(SourceFile::PRELUDE);
        source
    }

    /// An array of entries, as a struct whose members have their true types: no constant
    /// expression may cast a pointer to member.
    fn chunk(&self, source: &mut SourceFile, chunk: usize, entries: &[FragmentId], linkage: &str) {
        let fields = |id: FragmentId| match &self.code[id].kind {
            FragmentKind::Entry(fields) => fields.as_slice(),
            _ => &[],
        };
        source.add(&format!("\nstruct MetaChunk{chunk} {{"));
        for (row, &id) in entries.iter().enumerate() {
            let members = fields(id).iter().zip('a'..);
            let members = members
                .map(|(field, column)| field.declaration.replace('@', &format!("{column}{row}_")));
            source.add_for(id, &format!("    {};", members.collect::<Vec<_>>().join("; ")));
        }
        source.add(&format!("}};\n{linkage}constexpr MetaChunk{chunk} {CHUNK_PREFIX}{chunk} = {{"));
        for &id in entries {
            let values: Vec<_> = fields(id).iter().map(|field| field.value.as_str()).collect();
            source.add_for(id, &format!("    {},", values.join(", ")));
        }
        source.add("};");
    }

    fn descriptor(&self, source: &mut SourceFile) {
        source.add("\nconst void* const meta_chunks[] = {");
        (0..self.entries.len().div_ceil(abi::CHUNK_LEN))
            .for_each(|chunk| source.add(&format!("    &{CHUNK_PREFIX}{chunk},")));
        source.add("    nullptr,\n};\n\n");
        source.add(&format!(
            "__attribute__((used, section(\"{}\"))) const char meta_blob[] =",
            abi::BLOB_SECTION
        ));
        for line in blob::encode(self.library).chunks(BLOB_BYTES_PER_LINE) {
            source.add(&string_literal(line));
        }
        source.add(";\n\n");
        source.add(
            &include_str!("descriptor.inc")
                .replace("@VERSION@", &abi::VERSION.to_string())
                .replace("@ENTRY_COUNT@", &self.entries.len().to_string())
                .replace("@NOTE_NAME_SIZE@", &(abi::NOTE_NAME.len() + 1).to_string())
                .replace("@NOTE_NAME@", abi::NOTE_NAME)
                .replace("@MARK@", &format!("{:#x}", abi::MARK))
                .replace("@DESCRIPTOR_SECTION@", abi::DESCRIPTOR_SECTION),
        );
    }
}

/// Guarded, since a unity build may join two modules in one file.
fn weak_function(source: &mut SourceFile, name: &str) {
    source.add(&format!(
        "#ifndef {name}_defined\n#define {name}_defined\n\
         extern \"C\" __attribute__((weak, visibility(\"default\"))) void {name}() {{}}\n#endif"
    ));
}
