//! A replay as a JUnit report: the log is a suite, and each statement a test.

use super::replay::explain;
use crate::failure::{Failure, Result};
use crate::log::Log;
use crate::record::Replay;
use metart_support::output;
use quick_xml::events::{BytesDecl, BytesText, Event};
use quick_xml::name::QName;
use quick_xml::{Reader, Writer};
use std::io;
use std::path::Path;

/// The attributes of a suite, which tell our reports from other tools'.
const TOTALS: [&str; 5] = ["name", "tests", "failures", "errors", "skipped"];

struct Case {
    name: String,
    seconds: f64,
    /// The element that says why it did not pass, with its message and its text.
    fault: Option<(&'static str, String, String)>,
}

/// Fails if writing `report` would destroy anything but an earlier report.
pub fn check_target(report: &Path, log_path: &Path) -> Result<()> {
    output::check_not_input(report, [log_path])
        .and_then(|()| output::check_kind(report, "a report of runclass", is_report))
        .map_err(|cause| Failure::cannot(format_args!("write {}", report.display()), cause))
}

fn is_report(head: &[u8]) -> bool {
    let mut reader = Reader::from_reader(head);
    loop {
        match reader.read_event() {
            Ok(Event::Decl(_) | Event::Text(_)) => {}
            Ok(Event::Start(root)) => {
                let names = root.attributes().flatten().map(|it| it.key);
                return root.name() == QName(b"testsuites")
                    && names.eq(TOTALS.map(|it| QName(it.as_bytes())));
            }
            _ => return false,
        }
    }
}

pub fn write(report: &Path, log_path: &Path, replayed: &Result<(Replay, Log)>) -> Result<()> {
    let cases = match replayed {
        Ok((replay, log)) => cases(log_path, replay, log),
        Err(failure) => {
            let fault = Some(("error", failure.message.clone(), String::new()));
            vec![Case { name: "replay".to_owned(), seconds: 0.0, fault }]
        }
    };
    xml(&log_path.to_string_lossy(), &cases)
        .and_then(|xml| metart_support::file::replace(report, &xml))
        .map_err(|cause| Failure::cannot(format_args!("write {}", report.display()), cause))
}

fn cases(path: &Path, replay: &Replay, log: &Log) -> Vec<Case> {
    let each = |(index, step): (usize, &crate::log::Step)| {
        let verdict = replay.verdicts.get(index);
        let fault = match verdict {
            None => Some(("skipped", "an earlier statement differs".to_owned(), String::new())),
            Some(verdict) => verdict.differences.first().map(|it| {
                let message = format!("{}: recorded {}, now {}", it.subject, it.recorded, it.now);
                ("failure", message, explain(path, verdict))
            }),
        };
        let name = format!("{}: {}", index + 1, step.statement);
        Case { name, seconds: verdict.map_or(0.0, |it| it.seconds), fault }
    };
    log.steps.iter().enumerate().map(each).collect()
}

fn xml(suite: &str, cases: &[Case]) -> io::Result<Vec<u8>> {
    let with = |element| {
        cases.iter().filter(|it| it.fault.as_ref().is_some_and(|it| it.0 == element)).count()
    };
    let totals = [
        legal(suite),
        cases.len().to_string(),
        with("failure").to_string(),
        with("error").to_string(),
        with("skipped").to_string(),
    ];
    let totals = || TOTALS.into_iter().zip(totals.iter().map(String::as_str));
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    writer.create_element("testsuites").with_attributes(totals()).write_inner_content(
        |writer| {
            let element = writer.create_element("testsuite").with_attributes(totals());
            element
                .write_inner_content(|writer| {
                    cases.iter().try_for_each(|it| case(writer, suite, it))
                })
                .map(drop)
        },
    )?;
    Ok([writer.into_inner(), b"\n".to_vec()].concat())
}

fn case(writer: &mut Writer<Vec<u8>>, suite: &str, case: &Case) -> io::Result<()> {
    let (class, name, time) = (legal(suite), legal(&case.name), format!("{:.6}", case.seconds));
    let element = writer.create_element("testcase");
    let element =
        element.with_attributes([("classname", &*class), ("name", &name), ("time", &time)]);
    let Some((fault, message, text)) = &case.fault else { return element.write_empty().map(drop) };
    let content = |writer: &mut Writer<Vec<u8>>| {
        let element = writer.create_element(*fault).with_attribute(("message", &*legal(message)));
        element.write_text_content(BytesText::new(&legal(text))).map(drop)
    };
    element.write_inner_content(content).map(drop)
}

/// XML has no way to write most control characters, nor the last two of the basic plane.
fn legal(text: &str) -> String {
    let is_control = |it: char| it.is_control() && !matches!(it, '\n' | '\t');
    text.replace(|it| is_control(it) || matches!(it, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}
