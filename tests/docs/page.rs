//! Finds the steps and the links in a page of Markdown.

use crate::programs::Language;

pub enum Step {
    Script(String),
    Session { text: String, may_fail: bool },
    File { name: String, text: String },
    Code(Language, String),
    Link(String),
    Module(String),
}

/// Line by line, because a Markdown parser would not look inside comments.
pub fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        let (indent, line) = line.split_at(line.len() - line.trim_start().len());
        if line.starts_with("```") {
            let (fence, words) = line.split_at(line.len() - line.trim_start_matches('`').len());
            let block = lines.by_ref().take_while(|line| line.trim() != fence);
            let text = block.flat_map(|line| [line.strip_prefix(indent).unwrap_or(line), "\n"]);
            steps.extend(fenced(words, text.collect()));
        } else if let Some(comment) = line.strip_prefix("<!--").and_then(|c| c.strip_suffix("-->"))
        {
            steps.extend(hidden(comment.trim()));
        }
    }
    steps
}

fn fenced(words: &str, text: String) -> Option<Step> {
    Some(match *words.split([' ', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>() {
        ["sh" | "bash"] => Step::Script(text),
        ["console"] => Step::Session { text, may_fail: false },
        ["console", "fails"] => Step::Session { text, may_fail: true },
        ["cpp"] => Step::Code(Language::Cpp, text),
        ["cpp", "top"] => Step::Code(Language::CppFileScope, text),
        ["rust"] => Step::Code(Language::Rust, text),
        ["python"] => Step::Code(Language::Python, text),
        [_, word] if word.starts_with("file=") => {
            Step::File { name: word["file=".len()..].to_owned(), text }
        }
        [] | [_] | [_, "ignore"] => return None,
        _ => panic!("cannot understand the fence ```{words}"),
    })
}

fn hidden(comment: &str) -> Vec<Step> {
    match comment.split_once(": ") {
        Some(("run", command)) => vec![Step::Script(command.to_owned())],
        Some(("link", inputs)) => vec![Step::Link(inputs.to_owned())],
        Some(("modules", names)) => {
            names.split_whitespace().map(|name| Step::Module(name.to_owned())).collect()
        }
        _ => Vec::new(),
    }
}

/// Where links and pictures lead: `FILE`, `FILE#ANCHOR` or `#ANCHOR`.
pub fn local_links(page: &str) -> impl Iterator<Item = &str> {
    let prose = page.split("```").step_by(2).flat_map(|text| text.split('`').step_by(2));
    let targets = prose.flat_map(|text| text.split("](").skip(1));
    let links = targets.filter_map(|target| target.split([')', ' ']).next());
    links.filter(|link| !link.contains("://"))
}

/// The anchors that GitHub gives to a page's headings.
pub fn anchors(page: &str) -> impl Iterator<Item = String> {
    page.lines().filter(|line| line.starts_with('#')).map(|heading| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    })
}
