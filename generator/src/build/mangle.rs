//! Asks the user's compiler for the mangled names of types, on a few of which compilers differ.

use crate::code::FragmentId;
use crate::compiler::Compiler;
use crate::emit::cpp::Module;
use crate::error::Result;
use std::path::Path;

/// For each of these aliases, what `typeid(T).name()` gives; `None` if the compiler refuses them.
pub fn mangle(
    module: Module,
    aliases: &[FragmentId],
    compiler: &Compiler,
    scratch: &Path,
) -> Result<Vec<(FragmentId, Option<String>)>> {
    let mut source = Module { entries: aliases, ..module }.one_per_line();
    let probe = |id: FragmentId| format!("metart_{}_of", module.code[id].name);
    for &id in aliases {
        let (scope, alias) = (&module.library.name, &module.code[id].name);
        source.add(&format!(
            "__attribute__((used)) void {}(metart_{scope}::{alias}*) {{}}",
            probe(id)
        ));
    }
    let mut command = compiler.command_after(module.precompiled);
    command.args(["-S", "-O0", "-g0", "-fno-lto", "-o", "-"]);
    let assembly =
        compiler.compile(&mut command, &source.text, &scratch.join("mangle.cpp"))?.stdout;
    let assembly = String::from_utf8_lossy(&assembly);
    let labels: Vec<_> = assembly
        .lines()
        .filter(|it| it.starts_with("_Z"))
        .filter_map(|it| it.split_once(':'))
        .collect();
    let answer = |&id: &FragmentId| {
        let before = probe(id) + "P";
        (id, labels.iter().find_map(|(label, _)| Some(label.split_once(&before)?.1.to_owned())))
    };
    Ok(aliases.iter().map(answer).collect())
}
